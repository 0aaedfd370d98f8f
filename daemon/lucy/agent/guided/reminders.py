"""From a small model's choice about reminders to calls. The daemon works out which, and when."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from lucy.agent.guided.grounding import absent, subject_words
from lucy.agent.guided.wording import continues
from lucy.agent.schedules.when import UnclearTimeError, When, find_when, next_due
from lucy.agent.schedules.when.clauses import END, EXCEPT, START
from lucy.agent.schedules.when.days import DAY_SLOTS, day_words
from lucy.agent.schedules.when.doubts import either
from lucy.agent.schedules.when.finding import sure_when, time_words
from lucy.agent.schedules.when.hours import length_of
from lucy.agent.schedules.when.moving import shifted
from lucy.agent.schedules.when.phrases import phrases, repeats, slots_of
from lucy.agent.schedules.when.spelling import normalise
from lucy.clock import for_speaker
from lucy.memory.search.catalogue import Catalogue
from lucy.memory.search.query import clean, read_query
from lucy.tool_api import WakeUp

ALIKE, CLEARLY_BEST = 0.3, 0.08
_POINTING = subject_words(
    "reminder reminders alarm alarms timer nudge one last latest previous set cancel scrap delete "
    "remove move change make push actually instead never mind need longer anymore"
)
_ASKING = subject_words("ping poke wake shout buzz give let forget every")
_APOLOGISING = subject_words(
    "sorry oops whoops wait no er erm um correction mean meant rather scratch wrong mistake typo "
    "bad got said say day date time should please"
)
_RULED_OUT = re.compile(r"\b(?:not|instead of) (?:on |at |this |next )?[\w:]+,?", re.I)
_ALL = re.compile(r"\b(?:all|both|every)\b(?: \w+){0,3} (?:reminders?|alarms?|them)\b", re.I)
_EARLIER = re.compile(r"\b(?:earlier|sooner|forward)\b")
_SHIFTS = re.compile(rf"{_EARLIER.pattern}|\b(?:later|back|by|delay|postpone|snooze|another)\b")
_SPAN = re.compile(
    r"(?<!\bin )(?<!every )(?<!for )(?<![\w.])"
    r"(?:half an hour|(?:\d+(?:\.5)?|an?) ?(?:min\w*|hours?|hrs?|days?|weeks?)\b"
    r"(?: and a half)?)"
)
_TIME_OF_DAY = {"hour", "part"}
_BOUND = re.compile(rf"\b(?:{START}|{END}|{EXCEPT}|for) ")
_STILL_UP = 4  # before this hour, "tomorrow" may be the day that has just begun


def subject(message: str, about: str) -> str:
    """If the model gave only the request, such as "nudge me at 8", the rest of the message."""
    for text in (about, *_sentences(message)):
        if _topic_words(text) - _POINTING - _ASKING:
            return text
    return message


def time_asked(message: str, about: str, when: str, now: datetime) -> str | None:
    """The time in the user's own words. The model's version counts only if they wrote it."""
    request, _, answer = message.rpartition("\n")
    if request and is_only_a_time(answer) and (settled := _settled(request, answer, now)):
        return settled
    words = _time_in(message, about, when, now)
    if words and now.hour < _STILL_UP and "tomorrow" in normalise(words):
        day = for_speaker(next_due(words, now)).date()
        raise either(day_words(day - timedelta(days=1)), day_words(day))
    return words


def _time_in(message: str, about: str, when: str, now: datetime) -> str | None:
    apart = re.sub(re.escape(about), ", ", message, flags=re.I) if about else message
    copied = not absent(subject_words(normalise(when)), normalise(message))
    # The model may have put a part of a repeat, such as its end, in `about`.
    is_repeat = _repeats(when) or _repeats(" ".join(time_words(apart)[0]))
    if is_repeat and (whole := find_when(message, now)) and _repeats(whole):
        return whole
    found = sure_when(apart, now)
    if found and ("hour" in _slots(found) or not (copied and "hour" in _slots(when))):
        return found
    for part in (message, *_sentences(message)) if found else ():  # `about` held the hour
        if (whole := find_when(part, now)) and "hour" in _slots(whole):
            return whole
    if copied and _slots(when) and _repeats(when) >= _repeats(apart):
        return when
    return sure_when(message, now)


def _settled(request: str, answer: str, now: datetime) -> str | None:
    """The request's time, with the answer in place of the part that was asked about."""
    asked, given = " ".join(time_words(request)[0]), find_when(answer, now) or normalise(answer)
    cut = bound.start() if (bound := _BOUND.search(asked)) else len(asked)
    kinds = {_kind(phrase) for phrase in phrases(given)}
    kept = [phrase[0] for phrase in phrases(asked[:cut]) if _kind(phrase) not in kinds]
    choices = [f"{', '.join([*kept, given])} {asked[cut:]}"]
    if bound:
        choices.append(f"{asked[:cut]} {'' if _BOUND.match(given) else bound[0]}{given}")
    for words in choices if asked else ():
        with suppress(UnclearTimeError):
            next_due(words, now)
            return words
    return None


def _kind(phrase: re.Match[str]) -> str:
    slots = slots_of(phrase)
    if slots.keys() & DAY_SLOTS:
        return "day"
    return "time" if slots.keys() & _TIME_OF_DAY else "zone" if "zone" in slots else "repeat"


def _repeats(words: str) -> bool:
    return any(repeats(slots_of(phrase)) for phrase in phrases(normalise(words)))


def is_only_a_time(message: str) -> bool:
    others = _topic_words(_BOUND.sub("", message)) - _POINTING - _ASKING
    is_time = time_words(message)[0] or _slots(message) == {"zone"}
    return bool(is_time) and len(others) <= 1


def corrected_time(message: str, now: datetime) -> str | None:
    """The time that a message such as "sorry, Saturday" gives in place of another."""
    rest = _RULED_OUT.sub("", message)
    says_more = _topic_words(rest) - _POINTING - _ASKING - _APOLOGISING
    return find_when(rest, now) if continues(message) and not says_more else None


def with_corrected_time(message: str, now: datetime) -> str:
    """Folds a later line that corrects the time into the request before it."""
    text, *later = message.split("\n")
    for line in later:
        if (right := corrected_time(line, now)) and (wrong := find_when(text, now)):
            for old, new in zip(_day_and_hour(wrong), _day_and_hour(right), strict=True):
                text = _swapped(text, old, new) if new else text
        else:
            text += f"\n{line}"
    return text


def _day_and_hour(when: str) -> tuple[str, str]:
    day, hour = "", ""
    for phrase in phrases(when):
        if slots_of(phrase).keys() & _TIME_OF_DAY:
            hour = phrase[0]
        else:
            day = phrase[0]
    return day, hour


def _swapped(text: str, old: str, new: str) -> str:
    if not old:
        return f"{text.rstrip('.!? ')} {'at ' * new[0].isdigit()}{new}"
    pattern = re.compile(rf"\b{re.escape(old)}\b", re.I)
    return pattern.sub(new, text if pattern.search(text) else normalise(text), count=1)


def time_shifted(old: When, message: str) -> str | None:
    """For "push it back an hour" and "ten minutes earlier"."""
    text = normalise(message)
    if not (_SHIFTS.search(text) and (span := _SPAN.search(text))):
        return None
    return shifted(old, length_of(span[0]), -1 if _EARLIER.search(text) else 1)


def end_of_pause(message: str, duration: str, now: datetime) -> str | None:
    """Turns "for two hours" into "in two hours", and "until Friday" into "at Friday"."""
    for text in (message, duration):
        text = re.sub(r"(?i)\b(?:for )?the rest of (?:the day|today)\b", "at midnight", text)
        text = re.sub(r"(?i)\b(?:for|over) (?:the next (?=\w+ ?(?:min|h|day|week)))?", "in ", text)
        text = re.sub(r"(?i)\bin (?:the next|the|a) (?=hour|day|week|month)", "in 1 ", text)
        if found := find_when(re.sub(r"(?i)\b(?:until|till?|before)\b", "at", text), now):
            return found
    return time_asked(message, "", duration, now)


async def meant(
    catalogue: Catalogue, reminders: Sequence[WakeUp], about: str, message: str, now: datetime
) -> list[WakeUp]:
    """The reminders that a description points to. Empty, if it could be several."""
    described = _topic_words(about)
    texts = tuple(one.text for one in reminders)
    for words in (message, about):  # the model may have taken its words from the turn before
        if _topic_words(words) - _POINTING:
            likeness = await catalogue.likeness(read_query(clean(words), now, ()), texts)
            best, second, *_ = *sorted(likeness, reverse=True), 0.0
            if best >= ALIKE and best - second >= CLEARLY_BEST:
                return [reminders[likeness.index(best)]]
    if (when := find_when(about, now)) and len(due := _due_at(reminders, when, now)) == 1:
        return due
    if when or described - _POINTING - {"all", "both", "every"}:
        return []
    return list(reminders) if _ALL.search(message) else [max(reminders, key=lambda r: r.id)]


def _due_at(reminders: Sequence[WakeUp], when: str, now: datetime) -> list[WakeUp]:
    form = "%H:%M" if "hour" in _slots(when) else "%F"
    with suppress(UnclearTimeError):
        due = for_speaker(next_due(when, now))
        return [one for one in reminders if f"{for_speaker(one.due):{form}}" == f"{due:{form}}"]
    return []


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])(?<![A-Z]\w\.)(?<!\.m\.) ", text)


def _topic_words(text: str) -> set[str]:
    times = "|".join(re.escape(phrase[0]) for phrase in phrases(normalise(text)))
    return subject_words(re.sub(times, " " if times else "", normalise(text)))


def _slots(when: str) -> set[str]:
    return {slot for phrase in phrases(normalise(when)) for slot in slots_of(phrase)}
