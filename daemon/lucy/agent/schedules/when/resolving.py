"""Works out the times that filled slots mean. docs/reference/schedules.md lists the defaults."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from cronsim import CronSim
from dateutil.relativedelta import relativedelta

from lucy.agent.schedules.when.phrases import LENGTH, PARTS, Slots
from lucy.memory.search.time_words import WEEKDAY, WEEKDAYS, month_number, step

DAY = timedelta(days=1)
SECONDS = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
_UNITS = {unit[0]: size for unit, size in SECONDS.items()} | {"ms": 0.001, "fo": 1209600}
_MONTHS_IN = {"mo": 1, "qu": 3, "ye": 12, "yr": 12, "an": 12}
_CENTURY = timedelta(days=36500)
_DATE_SLOTS = {"day", "weekdays", "period", "date", "numeric"}


class UnclearError(ValueError):
    """Its text is the cause, in words for the user."""


class Timing(NamedTuple):
    due: datetime
    every: float | None = None
    cron: str | None = None


def resolve(slots: Slots, clocks: list[Slots], now: datetime) -> Timing:
    if "numeric" in slots:
        slots = slots | _numeric_date(slots["numeric"])
    if "every" in slots or re.search("(?:day|end)s|-| t(?:o|hr)", slots.get("weekdays", "")):
        return _repeating(slots, clocks, now)
    return Timing(_once(slots, clocks, now))


def _numeric_date(words: str) -> Slots:
    first, second, *year = re.split("[/.-]", words)
    month, day = sorted((int(first), int(second)))
    if month != day and day <= 12:
        raise UnclearError(f"{words} could have the day or the month first, so name the month")
    slots = {"date": str(day), "month": str(month)}
    return slots | {"year": f"20{year[0]}"[-4:]} if year else slots


def _length(words: str) -> tuple[int, timedelta]:
    """Calendar months, and the elapsed time beside them."""
    months = seconds = 0.0
    for count, unit in re.findall(LENGTH, words) or [("1", words)]:
        if unit[:2] in _MONTHS_IN:
            months += float(count) * _MONTHS_IN[unit[:2]]
        else:
            seconds += float(count) * (_UNITS.get(unit[:2]) or _UNITS[unit[0]])
    elapsed = timedelta(days=months % 1 * 30, seconds=seconds)
    if not timedelta(0) < elapsed + int(months) * 30 * DAY <= _CENTURY:
        raise UnclearError("a length of time must be above zero and under 100 years")
    return int(months), elapsed


def _times(slots: Slots, clock: Slots, dated: bool) -> list[timedelta]:
    """Times since a day's start that may be meant, likeliest first. A night runs past 24 hours."""
    usual, _ = PARTS[slots.get("part", "morning")]
    if not clock:
        return [timedelta(hours=usual)]
    word, minute = clock["hour"], int(clock.get("minute", 0))
    hour = int({"noon": "12", "midnight": "24"}.get(word, word))
    if minute > 59 or (word.isdigit() and hour > 23):
        raise ValueError(word)
    if by := clock.get("by"):
        minute = int({"half": "30", "quarter": "15"}.get(by, by))
        minute *= 1 if clock.get("side", "past") in ("past", "after") else -1
    am, pm = hour % 12, hour % 12 + 12
    night = "part" in slots and usual >= 18
    if not word.isdigit() or hour > 12:
        hours = [hour]
    elif clock.get("half") == "pm":
        hours = [pm]
    elif "half" in clock or word.startswith("0"):
        hours = [am + 24 * (night and am < 6) if "half" in clock or am < 6 else am + 12 * night]
    elif "part" in slots:
        hours = [min((am, pm, am + 24), key=lambda h: abs(h - (22.5 if night else usual)))]
    elif "colon" in clock and hour >= 6 and "alone" in clock:
        hours = [hour]
    elif hour <= 5 or hour == 12:
        hours = [pm] if dated else [pm, am]
    else:
        hours = [pm, am] if hour == 6 and "minute" not in clock else [am, pm]
    return [timedelta(hours=h, minutes=minute) for h in hours]


def _at(day: date, since_midnight: timedelta, now: datetime) -> datetime:
    return datetime.combine(day, time(), now.tzinfo) + since_midnight


def _once(slots: Slots, clocks: list[Slots], now: datetime) -> datetime:
    if len(clocks) > 1:
        raise UnclearError("it names more than one time of day")
    clock = clocks[0] if clocks else {}
    timed, dated = bool(clock or "part" in slots), bool(_DATE_SLOTS & slots.keys())
    months, elapsed = _length(slots["span"]) if "span" in slots else (0, timedelta(0))
    if "span" in slots and not timed and not dated:
        return (now + relativedelta(months=months)).astimezone(UTC) + elapsed
    if elapsed % DAY:
        raise UnclearError("it gives both a wait and a day or time")
    if not dated and "span" not in slots:
        return _next_time(slots, clock, now)
    times = _times(slots, clock, dated=True)
    days = _days(slots, now.date())
    if "span" in slots:
        days = [days[0] + relativedelta(months=months) + elapsed]
    elif not timed and slots.get("weekdays") in WEEKDAYS and days[0] == now.date():
        days = days[1:] or days
    if "day" in slots and days == [now.date()]:
        if not clock:
            return _later_in_part(slots, now) or _at(days[0], times[0], now)
        moments = [_at(days[0], since, now) for since in times]
    else:
        moments = [_at(day, times[0], now) for day in days]
    return next((moment for moment in moments if moment > now), moments[0])


def _next_time(slots: Slots, clock: Slots, now: datetime) -> datetime:
    """With no day named: the next such time, though "at 3" never means 03:00 tomorrow."""
    today, times = now.date(), _times(slots, clock, dated=False)
    if not clock and slots["part"] != "morning" and (later := _later_in_part(slots, now)):
        return later
    moments = [_at(today, since % DAY, now) for since in times] + [
        _at(today + DAY, since % DAY, now)
        for since in times
        if since == times[0] or not timedelta(hours=0.75) <= since < timedelta(hours=5.5)
    ]
    return min(moment for moment in moments if moment > now)


def _later_in_part(slots: Slots, now: datetime) -> datetime | None:
    """Once a part's usual hour has gone by: an hour from now, or halfway to the part's end."""
    hours = PARTS[slots["part"]] if "part" in slots else (9, 24)
    usual, over = (_at(now.date(), timedelta(hours=hour), now) for hour in hours)
    if now < usual:
        return usual
    later = (now + min(timedelta(hours=1), (over - now) / 2)).replace(second=0, microsecond=0)
    return later if later > now else None


def _weekdays(words: str) -> list[int]:
    """Monday is 0."""
    days = [WEEKDAYS.index(name) for name in re.findall(WEEKDAY, words)]
    if re.search("-| t(?:o|hr)", words):
        days = [(days[0] + n) % 7 for n in range((days[1] - days[0]) % 7 + 1)]
    days += [0, 1, 2, 3, 4] * ("weekday" in words) + [5, 6] * ("weekend" in words)
    return sorted(set(days)) or [4]  # The end of the week is Friday.


def _date_number(words: str) -> int:
    return int(words) if words.isdigit() else 1 if words in ("start", "beginning") else 31


def _days(slots: Slots, today: date) -> list[date]:
    """The days that fit every slot, earliest first. More than one is a choice of repeats."""
    if "day" in slots:
        days = [today + DAY * (("tomorrow" in slots["day"]) + ("after" in slots["day"]))]
    elif "date" in slots:
        days = _dates(slots, today)
    elif "weekdays" in slots:
        return _named_days(slots, today)
    elif (period := slots.get("period")) in ("next week", "week after next"):
        return _named_days(slots | {"weekdays": "monday"}, today)
    elif period == "next month":
        return [today + relativedelta(months=1, day=1)]
    elif period:
        raise UnclearError(f"{period!r} needs a day")
    else:
        return [today]
    if "day" in slots and ("period" in slots or "date" in slots):
        days = [day for day in days if "date" in slots and day in _dates(slots, today)]
    if "weekdays" in slots:
        days = [day for day in days[:1] if day.weekday() in _weekdays(slots["weekdays"])]
    if not days:
        raise UnclearError("its day and its date do not agree")
    return days


def _dates(slots: Slots, today: date) -> list[date]:
    unit = "year" if "month" in slots else "month"
    first = date(
        int(slots.get("year", today.year)), month_number(slots.get("month", str(today.month))), 1
    )
    ahead = range(1 if "year" in slots else 9)
    if period := slots.get("period"):
        if not period.endswith(unit):
            raise UnclearError(f"a date does not go with {period!r}")
        ahead = range(1, 2) if period.startswith("next") else range(1)
    wanted = _date_number(slots["date"])
    days = [first + step(unit, n) + relativedelta(day=wanted) for n in ahead]
    if not (days := [day for day in days if day.day == wanted or not slots["date"].isdigit()]):
        raise ValueError(wanted)
    return [day for day in days if day >= today] or days


def _named_days(slots: Slots, today: date) -> list[date]:
    wanted = _weekdays(slots["weekdays"])
    if len(wanted) > 1 and slots["weekdays"] not in ("weekday", "weekend"):
        raise UnclearError('it names several days without "every"')
    which, period = slots.get("which", ""), slots.get("period", "")
    if "nth" in slots or period.endswith(("month", "year")):
        raise UnclearError("it needs a date")
    monday = today - DAY * today.weekday()
    if which == "next" or period or which == "after next":
        weeks = 2 if "after" in which + period else 0 if period == "this week" else 1
        return [monday + DAY * (7 * weeks + n) for n in wanted]
    days = [monday + DAY * (7 * weeks + n) for weeks in (0, 1) for n in wanted]
    return [day + DAY * 7 * (which == "week") for day in days if day >= today]


def _repeating(slots: Slots, clocks: list[Slots], now: datetime) -> Timing:
    months, period = _length(_interval(slots))
    if months and period:
        raise UnclearError("it repeats by both months and days")
    if months:
        cron = f"{_cron_time(slots, clocks)[0]} {_cron_date(slots, months, now.date())}"
        if slots.keys() & {"day", "period", "span", "year"}:
            raise UnclearError("a monthly or yearly repeat takes a date and no other start")
        return Timing(next(CronSim(cron, now)), None, cron)
    if not clocks and slots.keys() == {"every"}:
        return Timing(now.astimezone(UTC) + period, period.total_seconds())
    if period % DAY:
        if "weekdays" in slots or ("part" in slots and not clocks):
            raise UnclearError("an interval cannot be kept to some days or hours")
        return Timing(_once(slots, clocks, now), period.total_seconds())
    clock, overnight = _cron_time(slots, clocks)
    if period != DAY and not (period == 7 * DAY and "weekdays" in slots):
        due = next(CronSim(f"{clock} * * *", now))
        if slots.keys() & {*_DATE_SLOTS, "span"} or len(clocks) > 1:
            due = _once(slots if clocks else {"part": "morning"} | slots, clocks, now)
        return Timing(due, period.total_seconds(), f"{due.minute} {due.hour} * * *")
    days = sorted(
        (n + 1 + overnight) % 7 for n in _weekdays(slots.get("weekdays", "weekday weekend"))
    )
    field = ",".join(map(str, days))
    field = {"0,1,2,3,4,5,6": "*", "1,2,3,4,5": "1-5", "0,6": "6,0"}.get(field, field)
    cron = f"{clock} * * {field}"
    start = {name: words for name, words in slots.items() if name != "weekdays"}
    if start.keys() & {*_DATE_SLOTS, "span"}:
        first = _once(start | {"part": "morning"}, [], now).date()
        now = max(now, _at(first, timedelta(seconds=-1), now))
    return Timing(next(CronSim(cron, now)), None, cron)


def _interval(slots: Slots) -> str:
    """Where no length is given, as in "every Monday" or "every 5 May", the day implies one."""
    every = slots.get("every", "every")
    if every == "every 2":
        return "2 weeks"
    if every not in ("every", "nightly") and every[:-1] not in PARTS:
        return every
    if "nth" in slots:
        return "month"
    if "date" not in slots or "weekdays" in slots or "part" in slots:
        return "day"
    return "year" if "month" in slots else "month"


def _cron_time(slots: Slots, clocks: list[Slots]) -> tuple[str, bool]:
    """The minute and hour fields, and whether they fall after the named day's midnight."""
    times = [_times(slots, clock, dated=True)[0] for clock in clocks or [{}]]
    minutes = {since.seconds // 60 % 60 for since in times}
    hours = sorted({since.seconds // 3600 for since in times})
    if len(minutes) > 1 or len(hours) < len(times):
        raise UnclearError("each of these times needs a schedule of its own")
    return f"{minutes.pop()} {','.join(map(str, hours))}", min(times) >= DAY


def _cron_date(slots: Slots, months: int, today: date) -> str:
    if 12 % months:
        raise UnclearError("a repeat in months must divide the year")
    day = _date_number(slots.get("date", str(today.day)))
    first = month_number(slots["month"]) if "month" in slots else today.month
    if months == 12 and "date" in slots and "month" not in slots:
        raise UnclearError("a yearly date needs its month")
    chosen = ",".join(str(n) for n in range(1, 13) if (n - first) % months == 0)
    chosen = "*" if months == 1 else chosen
    if "weekdays" not in slots:
        return f"{'L' if day == 31 and months < 12 else day} {chosen} *"
    if "nth" not in slots:
        raise UnclearError("it does not say which week of the month")
    nth = "L" if slots["nth"] == "last" else f"#{slots['nth'][0]}"
    return f"* {chosen} {(_weekdays(slots['weekdays'])[0] + 1) % 7}{nth}"
