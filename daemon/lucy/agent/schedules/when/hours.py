"""Times of day and lengths of time. docs/reference/schedules.md lists what vague ones mean."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from lucy.agent.schedules.when.doubts import UnclearTimeError, either
from lucy.agent.schedules.when.phrases import LENGTH, PARTS, Slots
from lucy.agent.schedules.when.rules import MIDNIGHT

SECONDS = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
_UNITS = {unit[0]: size for unit, size in SECONDS.items()} | {"ms": 0.001, "fo": 1209600}
_MONTHS_IN = {"mo": 1, "mt": 1, "qu": 3, "ye": 12, "yr": 12, "an": 12}
_CENTURY = 36500 * SECONDS["day"]


class Length(NamedTuple):
    """Months and days go by the calendar, so they keep the hour across a clock change."""

    months: int
    days: int
    seconds: float

    @property
    def roughly(self) -> float:
        return (self.months * 30 + self.days) * SECONDS["day"] + self.seconds

    def calendar(self, sign: int = 1) -> relativedelta:
        return relativedelta(months=sign * self.months, days=sign * self.days)

    def after(self, moment: datetime, sign: int = 1) -> datetime:
        moved = moment + self.calendar(sign) if self.months or self.days else moment
        return moved.astimezone(UTC) + timedelta(seconds=sign * self.seconds)


def length_of(words: str) -> Length:
    months = days = seconds = 0.0
    for count, unit in re.findall(LENGTH, words) or [("1", words)]:
        if unit[:2] in _MONTHS_IN:
            months += float(count) * _MONTHS_IN[unit[:2]]
        elif (size := _UNITS.get(unit[:2]) or _UNITS[unit[0]]) >= SECONDS["day"]:
            days += float(count) * size / SECONDS["day"]
        else:
            seconds += float(count) * size
    days += round(months % 1 * 30)
    length = Length(int(months), int(days), seconds + days % 1 * SECONDS["day"])
    if not 0 < length.roughly <= _CENTURY:
        raise UnclearTimeError("A length of time must be above zero and under 100 years.")
    return length


def clock_face(minutes: int) -> str:
    return f"{minutes // 60 % 24:02}:{minutes % 60:02}"


def minutes_in(words: str) -> int:
    if (minutes := int({"half": "30", "quarter": "15"}.get(words, words))) > 59:
        raise ValueError(words)
    return minutes


def times_meant(clock: Slots | None, part: str | None, *, dated: bool = True) -> list[int]:
    """Minutes since a day's start, likeliest first. A night runs past 24 hours."""
    usual, _ = PARTS[part or "morning"]
    if not clock:
        return [int(usual * 60)]
    word, minute = clock["hour"], minutes_in(clock.get("minute") or clock.get("by", "0"))
    hour = int({"noon": "12", "midnight": "24"}.get(word, word))
    if word.isdigit() and (hour > 23 or (hour > 12 and clock.get("half") == "am")):
        raise ValueError(word)
    minute *= 1 if clock.get("side", "past") in ("past", "after") else -1
    am, pm = hour % 12, hour % 12 + 12
    night = part and usual >= 18
    if not word.isdigit() or hour > 12:
        hours = [hour]
    elif clock.get("half") == "pm":
        hours = [pm]
    elif "half" in clock or word.startswith("0"):
        late = 24 * bool(night and am < 6)
        hours = [am + late if "half" in clock or am < 6 else am + 12 * bool(night)]
    elif part:
        hours = [min((am, pm, am + 24), key=lambda h: abs(h - (22.5 if night else usual)))]
    elif "colon" in clock and hour >= 6 and "alone" in clock:
        hours = [hour]
    elif hour <= 5 or hour == 12:
        hours = [pm] if dated else [pm, am]
    else:
        hours = [pm, am] if hour == 6 and "minute" not in clock else [am, pm]
    times = [h * 60 + minute + MIDNIGHT * (h * 60 + minute < 0) for h in hours]
    if part and (usual < 12 < hours[0] or hours[0] < 12 < 14 < usual):
        within = "in the morning" if usual < 12 else "at night" if night else "in the afternoon"
        raise either(f"{clock_face(times[0] + 12 * 60)} {within}", clock_face(times[0]))
    return times


def all_times(clocks: list[Slots], parts: list[str]) -> tuple[int, ...]:
    """Each of "8 in the morning and 8 at night", or of "morning and evening"."""
    if len(parts) < 2:
        times = [times_meant(clock, next(iter(parts), None))[0] for clock in clocks or [{}]]
    elif len(clocks) in (0, len(parts)):
        pairs = zip(clocks or [{}] * len(parts), parts, strict=True)
        times = [times_meant(clock, part)[0] for clock, part in pairs]
    else:
        raise UnclearTimeError("Give a time for each part of the day, or for none.")
    if len(set(times)) < len(times):
        raise UnclearTimeError("It names one time twice. Add am or pm to each.")
    return tuple(sorted(times))
