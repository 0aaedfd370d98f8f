"""The words for a schedule that is moved. What the request leaves unsaid stays as it was."""

from dataclasses import replace
from datetime import datetime
from itertools import islice

from lucy.agent.schedules.when.clauses import Clause, clauses_of
from lucy.agent.schedules.when.days import (
    DAY_SLOTS,
    dates_in,
    day_words,
    days_meant,
    weekdays_in,
    with_named_month,
)
from lucy.agent.schedules.when.describing import (
    describe_repeat,
    end_words,
    interval_words,
    rule_of,
    rule_words,
)
from lucy.agent.schedules.when.doubts import AmbiguousTimeError
from lucy.agent.schedules.when.hours import SECONDS, Length, all_times, clock_face
from lucy.agent.schedules.when.phrases import repeats
from lucy.agent.schedules.when.reading import read_when
from lucy.agent.schedules.when.repeating import MOST_TIMES
from lucy.agent.schedules.when.rules import DAY, MIDNIGHT, Rule, When, next_after, runs_after
from lucy.agent.schedules.when.spelling import normalise
from lucy.clock import zone_named
from lucy.memory.search.time_words import WEEKDAYS, month_number


def shifted(old: When, length: Length, sign: int) -> str:
    """For "push it back an hour". The words are to be read in the schedule's own zone."""
    zone = zone_named(old.zone)
    due = length.after(old.due.astimezone(zone), sign).astimezone(zone)
    moment = f"{day_words(due.date())} at {due:%H:%M}"
    if not old.repeats:
        return moment
    end = _shifted_end(old, length, sign)
    if old.every:
        return f"every {interval_words(old.every)} starting {moment}{end}"
    rule, minutes = rule_of(old), sign * int(length.roughly // 60)
    days = {(time + minutes) // MIDNIGHT for time in rule.times} if rule else set()
    if not rule or length.months or len(days) > 1 or (days != {0} and rule.unit == "month"):
        raise _how(old, due)
    weekdays = tuple(sorted((day + min(days)) % 7 for day in rule.weekdays))
    times = tuple((time + minutes) % MIDNIGHT for time in rule.times)
    words = rule_words(replace(rule, times=times, weekdays=weekdays), due.month)
    return f"{words}, starting {day_words(due.date())}{end}"


def moved(old: When, words: str, now: datetime) -> str:
    """A new hour keeps the days, and a new day keeps the hour. What repeats still repeats."""
    zone = zone_named(old.zone)
    due, clauses = old.due.astimezone(zone), clauses_of(normalise(words))
    main, start, rule = clauses["main"], clauses["start"], _rule(old)
    is_timed = any(one.clocks or one.parts for one in (main, start))
    is_dated = main.slots.keys() & DAY_SLOTS
    if repeats(main.slots) or not old.repeats:
        faces = " and ".join(map(clock_face, rule.times)) if rule else f"{due:%H:%M}"
        ends = clauses["end"] or clauses["lasting"] or "count" in main.slots
        end = end_words(old) if old.repeats and not ends else ""
        if is_timed:
            return f"{words}{end}" if is_dated or main.slots else f"{due:%d %B %Y} {words}"
        new = read_when(words, old.zone, now)
        keeps_hour = new.every % SECONDS["day"] == 0 if new.every else "span" not in main.slots
        return (
            f"at {faces} {words}{end}" if keeps_hour and "often" not in main.slots else words + end
        )
    end = "" if clauses["end"] or clauses["lasting"] else end_words(old)
    if not main:  # only a new start or end
        return f"{describe_repeat(replace(old, until=None))} {words}{end}"
    if any(clause for role, clause in clauses.items() if role != "main"):
        raise _how(old, due)
    if not rule:
        if not old.every:
            raise _how(old, due)
        return f"every {interval_words(old.every)} starting {words}{end}"
    if is_timed:
        times = all_times(main.clocks, main.parts)
        if len(times) < len(rule.times):
            raise _how(old, due)
        rule = replace(rule, times=times)
    first = old.rule.day_of(old.due, zone) if old.rule else due.date()
    has_phase = rule.interval > 1 or next_after(old, now) != old.due
    slots = with_named_month(main.slots)
    month = month_number(slots["month"]) if "month" in slots else first.month
    if is_dated:
        rule = _on_other_days(rule, main) or _refuse(old, main, now)
        first -= DAY * (first.weekday() if rule.unit == "week" else first.day - 1)
    if old.until and (is_dated or len(rule.times) > 1):  # as many are left as before
        end = f", {1 + sum(1 for _ in islice(runs_after(old, old.due), MOST_TIMES - 1))} times"
    named = f", {main.slots['zone']}" if "zone" in main.slots else ""
    starts = has_phase and first >= now.astimezone(zone).date() and rule.interval % 12
    return f"{rule_words(rule, month)}{named}{f', starting {day_words(first)}' * bool(starts)}{end}"


def _rule(when: When) -> Rule | None:
    """An interval of whole days is moved as the rule that it resembles."""
    if not when.every or when.every % SECONDS["day"]:
        return rule_of(when)
    due, days = when.due.astimezone(zone_named(when.zone)), int(when.every // SECONDS["day"])
    times = (due.hour * 60 + due.minute,)
    return (
        Rule("day", times, days) if days % 7 else Rule("week", times, days // 7, (due.weekday(),))
    )


def _on_other_days(rule: Rule, main: Clause) -> Rule | None:
    """None unless the new day is of the kind that the rule repeats on."""
    slots = with_named_month(main.slots)
    named = slots.keys() - {"zone"}
    if named == {"weekdays"}:
        weekdays = weekdays_in(slots["weekdays"])
        return replace(rule, weekdays=weekdays) if len(weekdays) == len(rule.weekdays) else None
    if rule.unit != "month" or ("month" in named) == bool(rule.interval % 12):
        return None
    if named - {"month"} == {"date"} and len(dates := dates_in(slots["date"])) >= len(rule.dates):
        return replace(rule, dates=dates, weekdays=(), positions=())
    return None


def _refuse(old: When, main: Clause, now: datetime) -> Rule:
    day = days_meant(main.slots, now.astimezone(zone_named(old.zone)).date())[0]
    choices = f'"every {WEEKDAYS[day.weekday()].title()}" or "starting {day_words(day)}"'
    raise AmbiguousTimeError(f"It repeats {describe_repeat(old)}. Do you mean {choices}?")


def _how(old: When, due: datetime) -> AmbiguousTimeError:
    example = f'"every {WEEKDAYS[due.weekday()].title()} at {due:%H:%M}"'
    return AmbiguousTimeError(
        f"It repeats {describe_repeat(old)}. How should it repeat? Say it whole, as in {example}."
    )


def _shifted_end(old: When, length: Length, sign: int) -> str:
    if not old.until:
        return ""
    zone = zone_named(old.zone)
    last = length.after(old.until.astimezone(zone), sign).astimezone(zone)
    return f", until {day_words(last.date())} at {last:%H:%M}"
