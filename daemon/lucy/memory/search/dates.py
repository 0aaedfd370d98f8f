"""Finds the stretch of time that a query names, in English or ISO form."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from lucy.memory.search.time_words import (
    MONTH,
    NUMBER,
    SEASONS,
    WEEKDAY,
    WEEKDAYS,
    month_number,
    number,
    step,
)

_MONTH = rf"(?P<month>{MONTH})\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_UNIT = r"(?P<unit>day|week|month|year)"
_COUNT = rf"(?P<count>\d{{1,3}}|an?|{NUMBER})"
_FEW = "(?:few|couple(?: of)?)"
_SEASON = rf"(?P<season>{'|'.join(SEASONS)})"
_CUE = r"(?P<cue>in|during|last|this|of|early|late|mid)[ -]"

Parts = dict[str, str]
Span = tuple[datetime, datetime]


class Period(NamedTuple):
    start: datetime
    stop: datetime
    words: str


def find_period(text: str, now: datetime) -> Period | None:
    """`text` is lower case. Days begin in the time zone of `now`."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    for pattern, read in _FORMS:
        if match := pattern.search(text):
            try:
                parts = {name: part for name, part in match.groupdict().items() if part}
                return Period(*read(parts, today), match[0])
            except (ValueError, OverflowError):
                continue
    return None


def _calendar(parts: Parts, today: datetime) -> Span:
    """Without a year, the latest such date that has begun; after "last", that has ended."""
    month = month_number(parts.get("month", "1"))
    length = step("day" if "day" in parts else "month" if "month" in parts else "year", 1)
    if "season" in parts:
        month, length = SEASONS[parts["season"]], step("month", 3)
    year = int(parts.get("year", today.year))
    start = today.replace(year=year, month=month, day=int(parts.get("day", 1)))
    ended = parts.get("cue") == "last"
    while "year" not in parts and (start + length if ended else start) > today:
        start -= step("year", 1)
    return start, start + length


def _count(parts: Parts) -> int:
    return number(parts.get("count", "0" if parts.get("cue") == "this" else "1"))


def _ago(parts: Parts, today: datetime) -> Span:
    unit = parts["unit"]
    beginnings = {
        "day": today,
        "week": today - timedelta(days=today.weekday()),
        "month": today.replace(day=1),
        "year": today.replace(month=1, day=1),
    }
    start = beginnings[unit] - step(unit, _count(parts))
    return start, start + step(unit, 1)


def _some_ago(parts: Parts, today: datetime) -> Span:
    return _ago(parts | {"count": "4"}, today)[0], _ago(parts | {"count": "2"}, today)[1]


def _past(parts: Parts, today: datetime) -> Span:
    return today - step(parts["unit"], _count(parts)), today + timedelta(days=1)


def _days_back(days: int, today: datetime) -> Span:
    return today - timedelta(days=days), today - timedelta(days=days - 1)


def _weekday(parts: Parts, today: datetime) -> Span:
    return _days_back((today.weekday() - WEEKDAYS.index(parts["weekday"])) % 7 or 7, today)


def _weekend(_: Parts, today: datetime) -> Span:
    monday = today - timedelta(days=today.weekday())
    return monday - timedelta(days=2), monday


_READERS: list[tuple[str, Callable[[Parts, datetime], Span]]] = [
    (rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)", _calendar),
    (rf"{_DAY} (?:of )?{_MONTH},? ?{_YEAR}", _calendar),
    (rf"{_MONTH} (?:the )?{_DAY}(?:, ?| ){_YEAR}", _calendar),
    (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar),
    (rf"{_DAY} (?:of )?{_MONTH}", _calendar),
    (rf"{_MONTH} (?:the )?{_DAY}", _calendar),
    (rf"{_SEASON} (?:of )?{_YEAR}", _calendar),
    (rf"{_CUE}{_MONTH}", _calendar),
    (rf"(?P<cue>last|this) {_SEASON}", _calendar),
    (rf"(?:in|during|of) {_YEAR}", _calendar),
    ("day before yesterday", lambda _, today: _days_back(2, today)),
    ("yesterday|last night", lambda _, today: _days_back(1, today)),
    ("today|this (?:morning|afternoon|evening)", lambda _, today: _days_back(0, today)),
    (rf"(?:a )?{_FEW} {_UNIT}s ago", _some_ago),
    (rf"(?:last|past) {_FEW} {_UNIT}s", lambda parts, today: _past(parts | {"count": "4"}, today)),
    (rf"{_COUNT} {_UNIT}s? ago", _ago),
    (rf"(?:last|past) {_COUNT} {_UNIT}s", _past),
    (rf"past {_UNIT}", _past),
    (rf"(?P<cue>last|this) {_UNIT}", _ago),
    ("(?:last|past) weekend", _weekend),
    (rf"(?:last|on) (?P<weekday>{WEEKDAY})", _weekday),
]
_FORMS = [(re.compile(rf"\b(?:{pattern})\b"), read) for pattern, read in _READERS]
