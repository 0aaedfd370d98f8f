"""WhatsApp's "Export chat": text in which each message starts with the phone's own spelling of
the date and time."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise

from lucy.importers.contents import File, Json, UnreadableError, digest
from lucy.importers.documents import titled_items
from lucy.importers.foreign import message_items, person

EXPORT = re.compile(r"(.*/)?_chat\.txt|.*whatsapp.*\.txt", re.IGNORECASE)
_DIRECTION = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\u061c\ufeff]")
_WORDS = r"(?:[^\W\d]|[.,، \u0300-\u036f\u0900-\u0e7f]){,24}?"
_STAMP = re.compile(
    r"(?P<bracket>\[)?(?P<date>(\d{1,4})(?P<mark>[-./]) ?(\d\d?)[-./] ?(\d{1,4}))(?!\d)"
    rf"(?P<before>{_WORDS})(?P<hour>\d\d?)[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
    rf"(?P<after>{_WORDS})(?(bracket)\] ?|(?: [-–—]|:) )"
)
_SPEAKER = re.compile(r'((?:[^:"“”„«]|["“„«][^:"“”»]*["“”»]){1,60})(?::(?:\s|$)|：)')
_LOG_LEVEL = re.compile(r"\b(TRACE|DEBUG|INFO|NOTICE|WARN(ING)?|ERROR|FATAL|CRITICAL)\b")
_PLACEHOLDER = re.compile(r"<[^<>\n]* [^<>\n]*>|null")  # "<Media omitted>", in any language
_LETTERLESS = str.maketrans("", "", "., ،")

# For each name of a part of the day, the first of the twelve hours that it can mean.
_PERIODS = {
    name: first
    for first, names in {
        0: "am vorm fm ap dop de öö πμ sa pg ص قظ 上午 凌晨 清晨 早上 午前 오전 새벽 पूर्वाह्न सुबह "
        "inthemorning morgens vormittags damanhã damadrugada delamañana delamadrugada pagi",
        12: "pm nachm em ip odp du ös μμ ch ptg م بظ 下午 傍晚 午後 오후 저녁 अपराह्न शाम sore "
        "intheafternoon intheevening nachmittags abends datarde delatarde",
        10: "noon mittags 中午 delmediodía दोपहर siang",
        18: "atnight midnight nachts danoite delanoche 晚上 半夜 午夜 밤 रात malam",
    }.items()
    for name in names.split()
}
_FILLERS = (
    "",
    "à",
    "às",
    "um",
    "uhr",
    "kl",
    "klo",
    "om",
    "at",
    "alle",
    "alas",
    "г",
    "ч",
    "гч",
    "น",
)


@dataclass
class Entry:
    line: int
    stamp: re.Match[str]
    speaker: str | None  # a notice has none
    lines: list[str]


def is_chat(text: str, file: File) -> bool:
    """A log or a diary may also start its lines with a time, but names no speakers."""
    opening, entries = _entries(text[:100_000])
    speakers = [entry.speaker for entry in entries if entry.speaker]
    if speakers and EXPORT.fullmatch(file.name):
        return True
    if len(opening.strip().split("\n")) > 3 or not speakers:
        return False
    is_log = any(_LOG_LEVEL.search(speaker) for speaker in speakers)
    is_talk = len(set(speakers)) <= max(4, 0.7 * len(speakers))
    return not is_log and is_talk and 3 * len(speakers) >= len(entries)


def chat_items(text: str, file: File) -> list[Json]:
    opening, entries = _entries(text)
    items, thread = titled_items(file.stem, opening, file.source), ""
    seen: Counter[object] = Counter()
    for entry, day in zip(entries, _days(entries, file.date_order), strict=True):
        said = "\n".join(entry.lines).strip()
        if not entry.speaker or not (said := _spoken(said)):
            continue
        moment = datetime.combine(day, _time(entry))
        # Later exports start elsewhere, and one from another phone has no seconds.
        identity = (f"{moment:%Y-%m-%d %H:%M}", entry.speaker, " ".join(said.split()))
        seen[identity] += 1
        thread = thread or f"whatsapp:{digest(identity)}"
        items += message_items(
            said,
            speaker=person(entry.speaker),
            time=moment.astimezone(UTC),
            thread=thread,
            scope="whatsapp",
            key=(identity, seen[identity]),
            id=f"line {entry.line}",
            source=file.source,
        )
    return items


def _entries(text: str) -> tuple[str, list[Entry]]:
    """Also returns what stands before the first."""
    opening, entries = list[str](), list[Entry]()
    for number, line in enumerate(text.split("\n"), 1):
        plain = re.sub("[\xa0\u202f\u2009\t]", " ", _DIRECTION.sub("", line)).lstrip()
        stamp = _STAMP.match(plain)
        if stamp and stamp["bracket"] == (entries[0].stamp if entries else stamp)["bracket"]:
            named = _SPEAKER.match(rest := plain[stamp.end() :])
            said = rest[named.end() :] if named else rest
            # An iPhone marks its own words, which it puts in someone's mouth.
            mark = "\u200e" if stamp["bracket"] and f": \u200e{said[:1]}" in line[:150] else ""
            entries.append(Entry(number, stamp, named and named[1].strip("~ "), [mark + said]))
        else:
            (entries[-1].lines if entries else opening).append(line)
    return "\n".join(opening), entries


def _spoken(text: str) -> str:
    """Of the app's own words, only a poll, a place or a file's name is worth keeping."""
    if text.startswith("\u200e") and not re.search(r"\n|://|\w\.[a-z]{3,4}\b", text):
        return ""
    text = _DIRECTION.sub("", text)
    return "" if _PLACEHOLDER.fullmatch(text) and "." not in text else text


def _days(entries: list[Entry], asked: str | None) -> list[date]:
    """One order of day, month and year must fit the whole chat."""
    readings: dict[str, list[date]] = {}
    for order in ("dmy", "mdy", "ymd"):
        readings[order] = days = list[date]()
        with suppress(ValueError):
            days.extend(_day(entry, order) for entry in entries)
    if len(best := max(readings.values(), key=len)) < len(entries):
        entry = entries[len(best)]
        cause = f"{entry.stamp['date']} is no Gregorian date, or is not written like those above."
        raise UnreadableError(cause, f"line {entry.line}")
    readings = {order: days for order, days in readings.items() if len(days) == len(entries)}
    if asked in readings:
        return readings[asked]
    least = min(map(_oddity, readings.values()))
    readings = {order: days for order, days in readings.items() if _oddity(days) == least}
    ymd = readings.pop("ymd", None)  # rare with a short year, so it has to fit better
    if ymd and all(max(ymd) - min(ymd) < max(days) - min(days) for days in readings.values()):
        return ymd
    first, *others = readings.values()
    if not others or entries[0].stamp["mark"] == ".":  # no country puts the month first with dots
        return first
    for entry, one, other in zip(entries, first, others[0], strict=True):
        if one != other:
            raise UnreadableError(
                f"the date {entry.stamp['date']} is ambiguous: it may be {one.day} {one:%B} or "
                f"{other.day} {other:%B}, and no other date in the chat settles the order. "
                "Add --date-order dmy or --date-order mdy.",
                f"line {entry.line}",
                needs="date_order",
            )
    return first


def _oddity(days: list[date]) -> tuple[bool, bool]:
    """Whether the chat lies outside the app's lifetime, and whether it goes back in time."""
    slack, today = timedelta(days=2), datetime.now(UTC).date()
    goes_back = any(later < earlier - slack for earlier, later in pairwise(days))
    return min(days).year < 2009 or max(days) > today + slack, goes_back


def _day(entry: Entry, order: str) -> date:
    parts = dict(zip(order, re.findall(r"\d+", entry.stamp["date"]), strict=True))
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 2000 if year < 52 else 2500
    if year > 2500:  # Thai phones count Buddhist years
        year -= 543
    if not 1990 < year < 2100:
        raise ValueError(year)
    return date(year, int(parts["m"]), int(parts["d"]))


def _time(entry: Entry) -> time:
    stamp, place = entry.stamp, f"line {entry.line}"
    hour = int(stamp["hour"])
    for written in (stamp["before"], stamp["after"]):
        word = written.lower().translate(_LETTERLESS)
        if (first := _PERIODS.get(word)) is not None and hour <= 12:
            hour = (first + (hour - first) % 12) % 24
        elif first is None and word not in _FILLERS:
            cause = f"{written.strip(' ,')!r} is not a known part of the day."
            raise UnreadableError(f"{cause} Export the chat with a 24-hour clock.", place)
    try:
        return time(hour, int(stamp["minute"]), int(stamp["second"] or 0))
    except ValueError:
        raise UnreadableError(f"{stamp[0].strip()!r} has no valid time.", place) from None
