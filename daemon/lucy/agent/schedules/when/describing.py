"""Says a schedule back in plain words."""

import re
from datetime import datetime

from lucy.agent.schedules.when.phrases import ordinal
from lucy.agent.schedules.when.resolving import SECONDS
from lucy.memory.search.time_words import MONTHS, WEEKDAYS

_DAY_SETS = {"*": "day", "1-5": "weekday", "6,0": "Saturday and Sunday"}


def describe(due: datetime, every: float | None, cron: str | None, now: datetime) -> str:
    """Words to follow "I'll remind you". Times are given in the zone of `now`."""
    due = due.astimezone(now.tzinfo)
    day = f"{WEEKDAYS[due.weekday()]} {due.day} {MONTHS[due.month - 1]}".title()
    near = {0: "today", 1: "tomorrow"}.get((due.date() - now.date()).days)
    day = f"{near} ({day})" if near else f"on {day} {due.year}"
    first = f"{day} at {due:%H:%M}"
    if every:
        return f"every {_interval(every)}, starting {first}"
    if not cron:
        return first
    minute, hours, *fields = cron.split()
    days = _days(*fields)
    if days and minute.isdigit() and re.fullmatch(r"[\d,]+", hours):
        times = [f"{int(hour):02}:{int(minute):02}" for hour in hours.split(",")]
        if f"{due:%H:%M}" in times:  # Otherwise the line is in another zone.
            return f"{days} at {_listed(times)}, starting {day if len(times) == 1 else first}"
    if minute.isdigit() and [hours, *fields] == ["*"] * 4:
        return f"every hour, starting {first}"
    return f'on the schedule "{cron}", starting {first}'


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def _interval(seconds: float) -> str:
    unit = next((unit for unit, size in SECONDS.items() if seconds % size == 0), "second")
    count = seconds / SECONDS[unit]
    return unit if count == 1 else f"{count:.10g} {unit}s"


def _days(date: str, month: str, weekday: str) -> str | None:
    if date == month == "*":
        if weekday in _DAY_SETS:
            return f"every {_DAY_SETS[weekday]}"
        if re.fullmatch("[0-7](,[0-7])*", weekday):
            return f"every {_listed([WEEKDAYS[int(n) - 1].title() for n in weekday.split(',')])}"
        if found := re.fullmatch("([0-7])(?:#([1-5])|L)", weekday.upper()):
            nth = ordinal(int(found[2])) if found[2] else "last"
            return f"on the {nth} {WEEKDAYS[int(found[1]) - 1].title()} of every month"
    if weekday != "*" or not re.fullmatch(r"(\d+|[Ll]) (\*|[\d,]+)", f"{date} {month}"):
        return None
    if date.isdigit() and month.isdigit():
        return f"every year on {int(date)} {MONTHS[int(month) - 1].title()}"
    names = ["month"] if month == "*" else [MONTHS[int(n) - 1].title() for n in month.split(",")]
    return (
        f"on the {ordinal(int(date)) if date.isdigit() else 'last day'} of every {_listed(names)}"
    )
