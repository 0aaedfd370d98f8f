"""Giving a fact an absolute date, and finding when an event is over."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from lucy.memory.search.dating import is_past_tense, with_dates
from lucy.memory.search.time_words import (
    MONTH,
    MONTHS,
    NUMBER,
    WEEKDAY,
    WEEKDAYS,
    month_number,
    number,
    step,
)
from lucy.memory.vocabulary import clause_with, vocabulary

_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", rf"(?P<month>{MONTH})", r"(?P<year>\d{4})"
_AFTER = (
    rf"(?:(?:the|(?P<count>\d+|an?|{NUMBER})) (?P<unit>day|week|weekend|fortnight)s?"
    r" (?P<side>after|of) )?"
)
_DATES = [
    re.compile(rf"\b{pattern}\b", re.I)
    for pattern in (
        rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)",
        rf"{_AFTER}(?:{WEEKDAY},? )?{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?"
        rf"(?P<either> or the {WEEKDAY} after)?",
        rf"(?:{WEEKDAY},? )?{_MONTH} (?:the )?{_DAY}(?:,? {_YEAR})?",
        rf"in {_MONTH}(?: {_YEAR})?",
        rf"in {_YEAR}",
        rf"(?P<weekday>{WEEKDAY})",
        r"the (?P<day>\d\d?)(?:st|nd|rd|th)(?! (?!at\b)\w)",
    )
]


@dataclass(frozen=True)
class When:
    words: str  # such as "on 3 March 2028"
    last: date  # the last day on which it may happen
    is_guessed: bool = False  # the next such day, for a weekday or a date with no year


def dated(
    attribute: str, value: str, text: str, said: datetime, given: date | None
) -> tuple[str, datetime | None]:
    """The value with its date, and when it is past if it is an event.

    `given` is the day of the event according to a large model. Lucy's own reading comes first.
    """
    known, said = vocabulary(), said.astimezone()
    clause = clause_with(value, text)
    value, when = with_dates(value, said), when_in(clause, said)
    if known.has_one_value(attribute) or (
        known.is_lasting(attribute) and not known.has("event", value)
    ):
        return value, None
    if given and (not when or when.is_guessed):
        when = _on(given)
    if not when or not (given or _is_coming(when, f"{attribute} {clause}", said)):
        return value, None
    if when.words.removeprefix("on ") not in value and when.last.isoformat() not in value:
        rest = without_dates(value)
        value = f"{rest} {when.words}" if rest else when.words.removeprefix("on ")
    return value.removeprefix("on "), datetime.combine(
        when.last + timedelta(days=1), time()
    ).astimezone()


def without_dates(text: str) -> str:
    for pattern in _DATES:
        text = pattern.sub("\0", text)
    return " ".join(re.sub(r"(?:\b(?:on|the|for) |[(,] ?)*\0\)?", " ", text).split())


def when_in(clause: str, said: datetime) -> When | None:
    text, today = with_dates(clause, said), said.date()
    for pattern in _DATES:
        # Of "moved from 3 May to 9 May" or "from 3 May until 9 May", the last counts.
        for found in reversed(list(pattern.finditer(text))):
            try:
                return _read(found, today)
            except (ValueError, OverflowError):
                continue
    is_tomorrow = vocabulary().has("tomorrow", clause) and vocabulary().is_foreign(clause)
    return _on(today + timedelta(days=1)) if is_tomorrow else None


def _read(found: re.Match[str], today: date) -> When:
    parts = {name: part.lower() for name, part in found.groupdict().items() if part}
    if "weekday" in parts:
        ahead = (WEEKDAYS.index(parts["weekday"]) - today.weekday()) % 7 or 7
        return _on(today + timedelta(days=ahead), is_guessed=True)
    unit = "day" if "day" in parts else "month" if "month" in parts else "year"
    month = month_number(parts.get("month", "1" if unit == "year" else str(today.month)))
    first = date(int(parts.get("year", today.year)), month, int(parts.get("day", 1)))
    if is_guessed := "year" not in parts:
        has_gone = first + step(unit, 1) <= today
        first += step("year" if "month" in parts else "month", has_gone)
    last = first + step(unit, 1) - timedelta(days=1)
    if not 1900 <= last.year < 2200:
        raise ValueError(last)
    if "count" in parts and parts["unit"] != "weekend":
        return When(found[0], last + step(parts["unit"], number(parts["count"])))
    if "unit" in parts or "either" in parts:
        is_next_week = parts.get("side") == "after" and parts["unit"] != "weekend"
        days = 7 if "either" in parts else 6 - last.weekday() + 7 * is_next_week
        return When(found[0], last + timedelta(days=days))
    if unit == "day":
        return _on(last, is_guessed=is_guessed)
    name = f"{MONTHS[last.month - 1].title()} " if unit == "month" else ""
    return When(f"in {name}{last.year}", last, is_guessed)


def _on(day: date, *, is_guessed: bool = False) -> When:
    return When(f"on {day.day} {MONTHS[day.month - 1].title()} {day.year}", day, is_guessed)


def _is_coming(when: When, clause: str, said: datetime) -> bool:
    """Not "I got a piano today", which stays true, nor "bin day is on Friday"."""
    known = vocabulary()
    is_moved = known.has("rescheduling", clause)
    is_event = known.has("event", clause)
    if when.last < said.date() or (known.has("beginning", clause) and not is_event):
        return False
    if known.has("recurring", clause):
        return False
    is_ahead = not when.is_guessed and when.words.startswith("on") and when.last > said.date()
    return is_ahead or (is_event and (is_moved or not is_past_tense(clause)))
