"""Says a schedule back in plain words, which read as the same schedule."""

import re
from datetime import date, datetime, tzinfo

from cronsim import CronSim

from lucy.agent.schedules.when.days import day_words
from lucy.agent.schedules.when.doubts import listed
from lucy.agent.schedules.when.hours import SECONDS, clock_face
from lucy.agent.schedules.when.rules import LAST_DATE, MIDNIGHT, WORKDAYS, Rule, When
from lucy.agent.schedules.when.spelling import ordinal
from lucy.clock import for_speaker, zone_named
from lucy.memory.search.time_words import MONTHS, WEEKDAYS

_LONG_MONTHS = ("January", "March", "May", "July", "August", "October", "December")
_MOST_LISTED = 4  # times of day, of those that are evenly spaced


def describe(when: When, now: datetime) -> str:
    """Words to follow "I'll remind you"."""
    due = when.due.astimezone(zone_named(when.zone))
    first, zone = describe_moment(due, now), zone_words(when.zone)
    if not when.repeats:
        return f"{first}, {zone}"
    if (rule := rule_of(when)) and len(rule.times) == 1:
        first = _day(rule.day_of(due, due.tzinfo), now, due.tzinfo)
    return f"{_pattern(when)}, starting {first}{end_words(when)}, {zone}"


def describe_repeat(when: When) -> str | None:
    return f"{_pattern(when)}{end_words(when)}" if when.repeats else None


def describe_moment(due: datetime, now: datetime) -> str:
    """In the zone of `due`."""
    return f"{_day(due.date(), now, due.tzinfo)} at {due:%H:%M}"


def zone_words(zone: str) -> str:
    if offset := re.fullmatch(r"Etc/GMT([+-]\d+)", zone):
        return f"UTC{-int(offset[1]):+d}"
    return "UTC" if zone in ("UTC", "Etc/UTC") else f"{zone} time"


def end_words(when: When) -> str:
    if not when.until:
        return ""
    zone, rule = zone_named(when.zone), rule_of(when)
    last = when.until.astimezone(zone)
    if rule and len(rule.times) == 1:
        return f", until {day_words(rule.day_of(last, zone))}"
    return f", until {day_words(last.date())} at {last:%H:%M}"


def rule_of(when: When) -> Rule | None:
    """Its rule, or the one that its crontab line amounts to."""
    if not when.cron:
        return when.rule
    _, _, dates, month, weekday = when.cron.split()
    line = CronSim(when.cron, when.due)
    times = tuple(sorted(hour * 60 + minute for hour in line.hours for minute in line.minutes))
    if month != "*" or (len(times) > _MOST_LISTED and not _step(times)):
        return None
    if dates == "*" and all(isinstance(day, int) for day in line.weekdays):
        days = tuple(n for n in range(7) if {n + 1, (n + 1) % 7} & line.weekdays)
        return Rule("day", times) if len(days) == 7 else Rule("week", times, weekdays=days)
    if weekday == "*" and all(0 < day <= 28 for day in line.days):
        return Rule("month", times, dates=tuple(sorted(line.days)))
    return None


def rule_words(rule: Rule, month: int) -> str:
    """`month` is that of any run."""
    days = _days(rule, MONTHS[month - 1].title())
    if len(rule.times) <= _MOST_LISTED or not (step := _step(rule.times)):
        return f"{days} at {listed([_time(one) for one in rule.times])}"
    words, first, last = f"every {interval_words(step * 60)}", rule.times[0], rule.times[-1]
    if first >= min(step, 60) or last + step - first != MIDNIGHT:
        words += f" from {clock_face(first)} to {clock_face(last)}"
    elif first or step >= 60:
        words += f" at {first} past the hour" if first else " on the hour"
    return words if days == "every day" else f"{words}, {days}"


def interval_words(seconds: float) -> str:
    unit = next((unit for unit, size in SECONDS.items() if seconds % size == 0), "second")
    return _counted(seconds / SECONDS[unit], unit)


def _pattern(when: When) -> str:
    zone = zone_named(when.zone)
    if rule := rule_of(when):
        return rule_words(rule, rule.day_of(when.due, zone).month)
    if when.cron:
        words = CronSim(when.cron, when.due).explain()
        return words[0].lower() + words[1:]
    return f"every {interval_words(when.every or 0)}"


def _day(day: date, now: datetime, zone: tzinfo | None) -> str:
    """ "Tomorrow" is said only where it is the owner's tomorrow too."""
    today = now.astimezone(zone).date()
    near = {0: "today", 1: "tomorrow"}.get((day - today).days)
    if near and today == for_speaker(now).date():
        return f"{near} ({day_words(day, year=False)})"
    return f"on {day_words(day)}"


def _counted(count: float, unit: str) -> str:
    return unit if count == 1 else f"{count:.10g} {unit}s"


def _step(times: tuple[int, ...]) -> int | None:
    step = times[1] - times[0]
    return step if times == tuple(range(times[0], times[-1] + 1, step)) else None


def _time(minutes: int) -> str:
    if minutes == MIDNIGHT:
        return "midnight"
    return clock_face(minutes) + " at night" * (minutes > MIDNIGHT)


def _days(rule: Rule, month: str) -> str:
    names = [WEEKDAYS[n].title() for n in rule.weekdays]
    weekdays = "weekday" if rule.weekdays == WORKDAYS else listed(names or [""])
    if rule.unit == "day":
        return f"every {_counted(rule.interval, 'day')}"
    if rule.unit == "week":
        if rule.interval > 2 or (rule.interval == 2 and len(names) > 1):
            return f"every {rule.interval} weeks on {listed(names)}"
        return f"every {'other ' * (rule.interval == 2)}{weekdays}"
    if rule.positions:
        days = f"{listed([ordinal(n) if n > 0 else 'last' for n in rule.positions])} {weekdays}"
    else:
        days = listed([ordinal(n) if n < LAST_DATE else "last day" for n in rule.dates])
    if rule.interval % 12:
        return f"on the {days} of every {_counted(rule.interval, 'month')}"
    is_date = rule.dates and (rule.dates[0] < LAST_DATE or month in _LONG_MONTHS)
    day = f"{rule.dates[0]} {month}" if is_date else None
    return f"every {_counted(rule.interval // 12, 'year')} on {day or f'the {days} of {month}'}"
