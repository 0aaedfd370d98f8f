"""The way of repeating that clauses mean, with its first run and its end."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from itertools import islice

from lucy.agent.schedules.when.clauses import Clause, Clauses
from lucy.agent.schedules.when.days import (
    DAY_SLOTS,
    dates_in,
    day_words,
    days_meant,
    positions_in,
    slots_for,
    stretch,
    weekdays_in,
    with_named_month,
)
from lucy.agent.schedules.when.doubts import AmbiguousTimeError, UnclearTimeError, either
from lucy.agent.schedules.when.hours import Length, all_times, length_of, minutes_in, times_meant
from lucy.agent.schedules.when.once import moment_meant, not_today
from lucy.agent.schedules.when.phrases import PARTS, Slots
from lucy.agent.schedules.when.rules import DAY, MIDNIGHT, Rule, When, at, last_run, runs_after
from lucy.agent.schedules.when.spelling import ordinal
from lucy.memory.search.time_words import WEEKDAYS, month_number

MOST_TIMES = 1000
INSTANT = timedelta(microseconds=1)
_DAILY = Length(0, 1, 0)
_TIMES_A_DAY = {1: (9,), 2: (9, 21), 3: (8, 14, 20), 4: (8, 12, 16, 20)}
_BOTH_WAYS = {"biweekly": "week", "bimonthly": "month", "biannually": "year"}
_RECENTLY = 60 * DAY
_WHICH_TIMES = 'At which times? Name them, as in "daily at 9am and 3pm".'
_WHICH_HOURS = 'Between which hours? Add them, as in "from 9am to 5pm".'


def repeat_meant(clauses: Clauses, now: datetime) -> When:
    main = clauses["main"]
    main.slots = with_named_month(main.slots)
    if main.slots.keys() & {"offset", "span"}:
        raise UnclearTimeError('Say when the repeats begin with "starting", or end with "for".')
    period = _period(main)
    if period.months and (period.days or period.seconds):
        raise UnclearTimeError("It repeats by both months and days.")
    _bound_by_stretch(clauses, period, now.date())
    if not period.months and not period.roughly % _DAILY.roughly:
        is_placed = main.clocks or main.parts or "weekdays" in main.slots or clauses["opens"]
        if period.seconds and not is_placed:
            return _ended(_elapsed(clauses, period, now), clauses, period, now)
        period = Length(0, int(period.roughly // _DAILY.roughly), 0)
    if period.seconds:
        when = _within_days(clauses, period, now) or _elapsed(clauses, period, now)
    else:
        when = _by_days(clauses, period, now)
    return _ended(when, clauses, period, now)


def _period(main: Clause) -> Length:
    """Where no length is given, as in "every Monday" or "every 5 May", the day implies one."""
    slots, every = main.slots, main.slots.get("every", "every")
    if unit := _BOTH_WAYS.get(every):
        raise either(f"twice a {unit}", f"every two {unit}s")
    if "loose" in slots and slots["nth"] in ("2nd", "3rd", "4th"):
        nth, day = slots["nth"], slots["weekdays"].title()
        raise either(f"every {nth[0]} weeks on {day}", f"the {nth} {day} of every month")
    if every == "every 2":
        return Length(0, 14, 0)
    if every not in ("every", "nightly"):
        return length_of(every)
    if slots.keys() & {"nth", "date"} or (slots.keys() & DAY_SLOTS == {"month"} and not main.parts):
        return Length(12 if "month" in slots else 1, 0, 0)
    return _DAILY


def _bound_by_stretch(clauses: Clauses, period: Length, today: date) -> None:
    """In "every day next week" and "Mondays in March", the stretch is a start and an end."""
    main, names = clauses["main"], {"day", "period", "month", "year", "date"}
    if period.months:
        names = {"period", "month", "year"} if period.months % 12 else {"period"}
    slots = main.slots
    if "which" in slots or (period.seconds and "weekdays" in slots and "habit" not in slots):
        which = {"which": slots.pop("which", "")}
        each = [which | {"weekdays": WEEKDAYS[n]} for n in weekdays_in(slots["weekdays"])]
        first, *_, last = sorted([days_meant(one, today)[0] for one in each] * 2)
    elif not period.months and "date" in slots and not slots.keys() & {"month", "period", "year"}:
        raise UnclearTimeError('Give that day its month, or say "every month".')
    elif named := {name: slots[name] for name in names & slots.keys()}:
        first, last = stretch(named, today)
        main.slots = {name: slots[name] for name in slots.keys() - named.keys()}
    else:
        return
    if not clauses["start"].slots:
        clauses["start"].slots = slots_for(max(first, today))
    # One day is only where "every week on 5 May" begins.
    is_daylong = period.seconds or "often" in slots or max(len(main.clocks), len(main.parts)) > 1
    if not clauses["end"].slots and (first < last or is_daylong):
        clauses["end"].slots = slots_for(last)
    if period.seconds and first > today and not (clauses["start"].clocks or clauses["opens"]):
        raise AmbiguousTimeError(_WHICH_HOURS)


def _elapsed(clauses: Clauses, period: Length, now: datetime) -> When:
    """Counted from now, or from a start."""
    main, start = clauses["main"], clauses["start"]
    if main.slots.keys() & {"often", "nth"} or clauses["except"]:
        raise UnclearTimeError('Give the interval, as in "every 30 minutes".')
    if main.parts and not main.clocks:
        raise AmbiguousTimeError(_WHICH_HOURS)
    start = Clause(start.slots, start.clocks + main.clocks, start.parts + main.parts)
    is_timed = start.clocks or start.parts or "span" in start.slots
    if is_timed or (start and stretch(start.slots, now.date())[0] > now.date()):
        due = moment_meant(start, now)
    else:
        due = now.astimezone(UTC) + timedelta(seconds=period.roughly)
    return When(due, str(now.tzinfo), every=period.roughly)


def _within_days(clauses: Clauses, period: Length, now: datetime) -> When | None:
    """For "every 2 hours from 9 to 5 on weekdays". None if it is kept to no hours or days."""
    main, start, end = clauses["main"], clauses["start"], clauses["end"]
    step, odd = divmod(int(period.roughly), 60)
    has_hours, is_daily = bool(clauses["opens"]), "past" not in main.slots
    if not (has_hours or main.slots.keys() & {"weekdays", "past"} or clauses["except"]):
        return None
    if odd or not step or main.clocks or main.parts or "often" in main.slots:
        raise UnclearTimeError('Write it as in "every 30 minutes from 9am to 5pm on weekdays".')
    first, last = 0, MIDNIGHT - 1
    if has_hours:
        first, last = _hours_between(clauses["opens"], clauses["closes"])
    elif MIDNIGHT % step or any(one.clocks and not one.slots for one in (start, end) if is_daily):
        raise AmbiguousTimeError(_WHICH_HOURS)
    if "past" in main.slots:
        first += (minutes_in(main.slots.pop("past") or "0") - first) % 60
    rule = _rule(clauses, _DAILY, tuple(range(first, last + 1, step)), now.date())
    return _first_run(rule, clauses, now)


def _hours_between(start: Clause, end: Clause) -> tuple[int, int]:
    (first,), (last,) = all_times(start.clocks, start.parts), all_times(end.clocks, end.parts)
    opens, closes = start.clocks[0], end.clocks[0]
    if opens["hour"] == "midnight":
        first = 0
    if first > last - 1 and _is_bare(opens) and first >= 12 * 60:
        first -= 12 * 60
    if last <= first:
        last += 12 * 60 if _is_bare(closes) and last + 12 * 60 > first else MIDNIGHT
    return first, min(last, first + MIDNIGHT - 1)


def _is_bare(clock: Slots) -> bool:
    return "half" not in clock and clock["hour"] in map(str, range(1, 13))


def _by_days(clauses: Clauses, period: Length, now: datetime) -> When:
    main, start, end = clauses["main"], clauses["start"], clauses["end"]
    often = main.slots.get("often", "")
    if clauses["opens"]:
        raise AmbiguousTimeError('At which times? Name them, or say "every hour from 9am to 5pm".')
    # In "every day until Friday at 6pm", the hour is that of every day.
    for bound in (start, end):
        is_its_hour = not main.clocks and (bound is start or (bound.slots and bound.clocks))
        if is_its_hour and (period != _DAILY or often in ("", str(len(bound.clocks)))):
            main.clocks, main.parts = bound.clocks, main.parts or bound.parts
            bound.clocks, bound.parts = [], []
    if often and start.clocks and not start.slots:
        raise AmbiguousTimeError(_WHICH_TIMES)
    if "past" in main.slots or any(bound and not bound.slots for bound in (start, end)):
        raise UnclearTimeError("A repeat by days starts and ends on a day. Give that day.")
    is_plain = not (main.clocks or main.parts or start or clauses["except"])
    if is_plain and not period.months and main.slots.keys() <= {"every", "count"}:
        return _elapsed(clauses, period, now)
    times = all_times(main.clocks, main.parts)
    if often and period == _DAILY and not main.clocks and not main.parts:
        if not often.isdigit() or int(often) not in _TIMES_A_DAY:
            raise AmbiguousTimeError(_WHICH_TIMES)
        times = tuple(hour * 60 for hour in _TIMES_A_DAY[int(often)])
    rule = _rule(clauses, period, times, _first_day(start, now.date()) or now.date())
    named = {"day": rule.times, "week": rule.weekdays, "month": rule.dates or rule.positions}
    unit = "day" if period == _DAILY else rule.unit
    if often and often != str(len(named[unit])):
        examples = {
            "day": "9am and 3pm",
            "week": "Monday and Thursday",
            "month": "the 1st and 15th",
        }
        if period.months == 12:
            raise UnclearTimeError('Write it as "every 6 months", or give each date a schedule.')
        raise AmbiguousTimeError(f'When in the {unit}? Name each, as in "{examples[unit]}".')
    return _first_run(rule, clauses, now)


def _rule(clauses: Clauses, period: Length, times: tuple[int, ...], first: date) -> Rule:
    """What the words leave open is taken from the first day."""
    slots, left_out = clauses["main"].slots, clauses["except"]
    weekdays = weekdays_in(slots["weekdays"]) if "weekdays" in slots else ()
    if left_out:
        if left_out.slots.keys() != {"weekdays"} or left_out.clocks or period != _DAILY:
            raise UnclearTimeError("Only days of the week can be left out, of a daily repeat.")
        skipped = weekdays_in(left_out.slots["weekdays"])
        if not (weekdays := tuple(n for n in weekdays or range(7) if n not in skipped)):
            raise UnclearTimeError("It leaves out every day.")
    if period.months:
        return _monthly(slots, Rule("month", times, period.months, weekdays), first)
    if "nth" in slots:
        raise UnclearTimeError(f"The {slots['nth']} {slots['weekdays']} needs a monthly repeat.")
    if period == _DAILY:
        return Rule("week", times, 1, weekdays) if 0 < len(weekdays) < 7 else Rule("day", times)
    if not period.days % 7:
        return Rule("week", times, period.days // 7, weekdays or (first.weekday(),))
    if weekdays:
        raise UnclearTimeError("An interval of days cannot be kept to some weekdays.")
    return Rule("day", times, period.days)


def _monthly(slots: Slots, rule: Rule, first: date) -> Rule:
    if "day" in slots:
        raise UnclearTimeError('Say when the repeats begin with "starting".')
    if not rule.interval % 12 and "month" not in slots and slots.keys() & {"date", "nth"}:
        raise AmbiguousTimeError("In which month? Give a date, such as 5 March.")
    if "nth" in slots:
        return replace(rule, positions=positions_in(slots["nth"]))
    if rule.weekdays:
        day = WEEKDAYS[rule.weekdays[0]].title()
        raise either(*(f"the {nth} {day} of every month" for nth in (ordinal(1), "last")))
    if "month" in slots:
        days_meant({n: slots[n] for n in slots.keys() & {"date", "month"}}, first)  # must exist
    return replace(rule, dates=dates_in(slots.get("date", str(first.day))))


def _first_day(start: Clause, today: date) -> date | None:
    if not start.slots:
        return None
    if start.slots.keys() <= {"weekdays"}:
        return not_today(days_meant(start.slots, today), start.slots, today)[0]
    day, named = stretch(start.slots, today)[0], with_named_month(start.slots)
    if "month" in named and not named.keys() & {"year", "day"}:
        lately = stretch(named, today - _RECENTLY)[0]
        if lately < today < day:
            raise either(f"starting {day_words(lately)}", f"starting {day_words(day)}")
    return day


def _first_run(rule: Rule, clauses: Clauses, now: datetime) -> When:
    slots, start, zone = clauses["main"].slots, clauses["start"], now.tzinfo
    anchor = (first := _first_day(start, now.date())) or now.date()
    earliest, search = now.astimezone(UTC), rule
    if start.clocks or start.parts:
        slack = 0 if start.clocks else 3 * 60  # "starting tonight" takes in a run at 18:00
        time = times_meant(next(iter(start.clocks), None), next(iter(start.parts), None))[0]
        earliest = max(earliest, at(anchor, time - slack, zone) - INSTANT)
    # "Every other Tuesday" begins on the first Tuesday, and "every 3 months" three months on.
    is_placed = slots.keys() & {"weekdays", "date"} or (rule.unit == "day" and not first)
    if "month" in slots:
        anchor = date(int(slots.get("year", anchor.year)), month_number(slots["month"]), 1)
        first, search = first or ("year" in slots and anchor) or None, replace(rule, interval=12)
    elif is_placed and anchor >= now.date():
        search = replace(rule, interval=1)
    since = max(first - DAY * bool(start.clocks) if first else date.min, now.date() - DAY)
    due = next(run for run in search.runs(anchor, since, zone) if run > earliest)
    return When(due, str(zone), rule=rule)


def _ended(when: When, clauses: Clauses, period: Length, now: datetime) -> When:
    """A count becomes the time of the last run, which no restart or missed run can shift."""
    main, ends = clauses["main"], []
    if clauses["end"]:
        ends.append(_end(clauses, when, now))
    if clauses["lasting"]:
        lasting = length_of(clauses["lasting"].slots["span"])
        is_from_now = when.every and not (clauses["start"] or main.clocks)
        begun = now if is_from_now else when.due.astimezone(now.tzinfo)
        if lasting.roughly < period.roughly:
            raise UnclearTimeError("It would end before it repeats.")
        ends.append(lasting.after(begun) - (timedelta(0) if is_from_now else INSTANT))
    if "count" in main.slots:
        if not 0 < (count := int(main.slots["count"])) <= MOST_TIMES:
            raise UnclearTimeError(f"A count must be from 1 to {MOST_TIMES:,}. Give an end date.")
        ends.append([when.due, *islice(runs_after(when, when.due), count - 1)][-1])
    if ends and min(ends).year > now.year + 100:
        raise UnclearTimeError("It must end within 100 years, or not at all.")
    if ends and min(ends) < when.due:
        raise UnclearTimeError("It would end before its first time, or has already passed.")
    return replace(when, until=last_run(when, min(ends))) if ends else when


def _end(clauses: Clauses, when: When, now: datetime) -> datetime:
    """The day named is included. "Until Friday" is the first one from the first run."""
    end, first = clauses["end"], when.due.astimezone(now.tzinfo)
    is_relative = end.slots.keys() & {"day", "period", "span", "which"} or (
        not clauses["start"] and end.slots.keys() - {"weekdays"}
    )
    if len(end.clocks) > 1:
        raise UnclearTimeError("It has more than one end.")
    if end.clocks or ("span" in end.slots and length_of(end.slots["span"]).seconds):
        return moment_meant(end, now if is_relative else first - timedelta(seconds=1))
    opens, closes = stretch(end.slots, now.date() if is_relative else first.date())
    if opens != closes:
        raise either(f"until {day_words(opens)}", f"until {day_words(closes)}")
    over = PARTS[end.parts[0]][1] * 60 if end.parts else MIDNIGHT
    last_time = when.rule.times[-1] + 1 if when.rule and over == MIDNIGHT else 0
    return at(closes, max(over, last_time), now.tzinfo) - INSTANT
