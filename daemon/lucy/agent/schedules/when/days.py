"""The days that slots such as `weekdays`, `date` and `period` stand for."""

import re
from datetime import date

from dateutil.relativedelta import relativedelta

from lucy.agent.schedules.when.doubts import AmbiguousTimeError, UnclearTimeError, either
from lucy.agent.schedules.when.hours import length_of
from lucy.agent.schedules.when.phrases import Slots
from lucy.agent.schedules.when.rules import DAY, LAST_DATE, WORKDAYS, Rule
from lucy.memory.search.time_words import MONTHS, WEEKDAY, WEEKDAYS, month_number, step

DAY_SLOTS = {"day", "weekdays", "period", "date", "month", "numeric", "span"}


def day_words(day: date, *, year: bool = True) -> str:
    words = f"{WEEKDAYS[day.weekday()]} {day.day} {MONTHS[day.month - 1]}".title()
    return f"{words} {day.year}" if year else words


def slots_for(day: date) -> Slots:
    return {"date": str(day.day), "month": str(day.month), "year": str(day.year)}


def weekdays_in(words: str) -> tuple[int, ...]:
    """Monday is 0."""
    days = [WEEKDAYS.index(name) for name in re.findall(WEEKDAY, words)]
    if re.search("-| t(?:o|hr)", words):
        days = [(days[0] + n) % 7 for n in range((days[1] - days[0]) % 7 + 1)]
    days += [*WORKDAYS] * ("weekday" in words) + [5, 6] * ("weekend" in words)
    return tuple(sorted(set(days))) or (4,)  # The end of the week is Friday.


def dates_in(words: str) -> tuple[int, ...]:
    named = {"start": 1, "beginning": 1, "end": LAST_DATE, "last": LAST_DATE}
    dates = {named.get(one) or int(one) for one in re.findall(rf"\d+|{'|'.join(named)}", words)}
    if not dates <= set(range(1, LAST_DATE + 1)):
        raise ValueError(words)
    return tuple(sorted(dates))


def positions_in(words: str) -> tuple[int, ...]:
    return tuple(-1 if one == "last" else int(one) for one in re.findall(r"\d|last", words))


def with_named_month(slots: Slots) -> Slots:
    """Reads a date such as 25/01, if only one of its numbers can be the month."""
    if "numeric" not in slots:
        return slots
    first, second, *year = re.split("[/.-]", slots["numeric"])
    month, day = sorted((int(first), int(second)))
    if not 0 < month <= 12:
        raise ValueError(month)
    if month != day and day <= 12:
        orders = ((first, second), (second, first))
        raise either(*(f"{int(d)} {MONTHS[int(m) - 1].title()}" for d, m in orders))
    named = {"date": str(day), "month": str(month)}
    named |= {"year": f"20{year[0]}"[-4:]} if year else {}
    return {name: words for name, words in slots.items() if name != "numeric"} | named


def stretch(slots: Slots, today: date) -> tuple[date, date]:
    """The first and last day of "next week" or "in March". Of a single day, that day twice."""
    slots = with_named_month(slots)
    if slots.keys() & {"date", "weekdays", "day"} or not slots.keys() & {"month", "period"}:
        day = days_meant(slots, today)[0]
        return day, day + DAY * (slots.get("weekdays") == "weekend" and day.weekday() == 5)
    if "week" in (period := slots.get("period", "")):
        monday = _monday(period, today)
        return monday, monday + 6 * DAY
    if "month" in slots or period.endswith("month"):
        first = next(m for m in _months(slots, today) if "year" in slots or _ends(m) >= today)
        return first, _ends(first)
    year = today.year + period.startswith("next")
    return date(year, 1, 1), date(year, 12, 31)


def days_meant(slots: Slots, today: date) -> list[date]:
    """The days that fit every slot, earliest first. More than one is a choice of repeats."""
    slots = with_named_month(slots)
    if "offset" in slots:
        shift = length_of(slots["offset"]).calendar(-1 if slots.get("way") == "before" else 1)
        rest = {name: words for name, words in slots.items() if name != "offset"}
        return [day + shift for day in days_meant(rest, today)]
    if "span" in slots:
        return [_after_span(slots, today)]
    if "nth" in slots:
        return _nth_days(slots, today)
    if "day" in slots:
        days = [today + DAY * (("tomorrow" in slots["day"]) + ("after" in slots["day"]))]
        named = slots.keys() & {"date", "period", "month"}
        if named and days[0] not in (others := days_meant({n: slots[n] for n in named}, today)):
            raise either(day_words(days[0]), day_words(others[0]))
    elif "date" in slots:
        days = _dates(slots, today)
    elif "month" in slots or slots.get("period") in ("this week", "this month", "this year"):
        if "month" in slots or "weekdays" not in slots:
            raise AmbiguousTimeError("On which day? Give a date, such as 5 March.")
        return _named_days(slots, today)
    elif "weekdays" in slots:
        return _named_days(slots, today)
    elif slots.get("period") == "next year":
        raise AmbiguousTimeError("On which day? Give a date, such as 5 March.")
    else:
        return [stretch(slots, today)[0] if "period" in slots else today]
    return [_agreeing(days[0], slots["weekdays"])] if "weekdays" in slots else days


def _agreeing(day: date, weekdays: str) -> date:
    if day.weekday() in (wanted := weekdays_in(weekdays)):
        return day
    nearest = day + DAY * ((wanted[0] - day.weekday() + 3) % 7 - 3)
    raise either(day_words(nearest), day_words(day))


def _after_span(slots: Slots, today: date) -> date:
    """ "In two weeks on Friday" is the Friday of that week, and "in a month on the 5th" alike."""
    length = length_of(slots["span"])
    day, others = today + length.calendar(), slots.keys() & DAY_SLOTS - {"span"}
    if length.seconds:
        raise UnclearTimeError("It gives both a wait and a day or time.")
    if others == {"weekdays"} and not length.months and not length.days % 7:
        in_that_week = _named_days(slots | {"period": "this week"}, day)[0]
        if in_that_week < day:
            raise either(day_words(in_that_week), day_words(in_that_week + 7 * DAY))
        return in_that_week
    if others == {"date"} and not length.days:
        return _dates(slots | {"period": "this month"}, day)[0]
    if others - {"weekdays"}:
        raise UnclearTimeError("It gives both a wait and a day or time.")
    return _agreeing(day, slots["weekdays"]) if others else day


def _ends(month: date) -> date:
    return month + relativedelta(day=LAST_DATE)


def _monday(period: str, today: date) -> date:
    weeks = 2 if "after" in period else 1 if "next" in period else 0
    return today + DAY * (7 * weeks - today.weekday())


def _months(slots: Slots, today: date) -> list[date]:
    """The first day of each month that may be meant."""
    unit = "year" if "month" in slots else "month"
    month = month_number(slots.get("month", str(today.month)))
    first = date(int(slots.get("year", today.year)), month, 1)
    ahead = range(1 if "year" in slots else 9)
    if period := slots.get("period"):
        if not period.endswith(unit):
            raise UnclearTimeError(f"A date does not go with {period!r}.")
        ahead = range(1, 2) if period.startswith("next") else range(1)
    return [first + step(unit, n) for n in ahead]


def _dates(slots: Slots, today: date) -> list[date]:
    wanted, *more = dates_in(slots["date"])
    if more:
        raise UnclearTimeError('It names several dates without "every month".')
    days = [first + relativedelta(day=wanted) for first in _months(slots, today)]
    if not (days := [day for day in days if day.day == wanted or slots["date"][0].isalpha()]):
        raise ValueError(wanted)
    return [day for day in days if day >= today] or days


def _nth_days(slots: Slots, today: date) -> list[date]:
    position, *more = positions_in(slots["nth"])
    rule = Rule("month", (0,), weekdays=weekdays_in(slots["weekdays"]), positions=(position,))
    days = [next(rule.days(first, first)) for first in _months(slots, today)]
    if more or (position == 5 and slots["weekdays"] != "weekday"):
        raise UnclearTimeError("Give that day as a date.")
    return [day for day in days if day >= today] or days


def _named_days(slots: Slots, today: date) -> list[date]:
    words, which, period = slots["weekdays"], slots.get("which", ""), slots.get("period", "")
    wanted = weekdays_in(words)
    if len(wanted) > 1 and words not in ("weekday", "weekend"):
        raise either(f"every {words}", f"this {words}")
    if period.endswith(("month", "year")):
        raise AmbiguousTimeError("On which day? Give a date, such as 5 March.")
    if "next" in which or period:
        return [_monday(which + period, today) + DAY * n for n in wanted]
    days = [_monday("", today) + DAY * (7 * weeks + n) for weeks in (0, 1) for n in wanted]
    return [day + DAY * 7 * (which == "week") for day in days if day >= today]
