"""The one moment that a clause means."""

from datetime import UTC, date, datetime, timedelta

from lucy.agent.schedules.when.clauses import Clause
from lucy.agent.schedules.when.days import DAY_SLOTS, days_meant
from lucy.agent.schedules.when.doubts import UnclearTimeError
from lucy.agent.schedules.when.hours import length_of, times_meant
from lucy.agent.schedules.when.phrases import PARTS, Slots
from lucy.agent.schedules.when.rules import DAY, MIDNIGHT, at
from lucy.memory.search.time_words import WEEKDAYS

_SMALL_HOURS = range(45, 5 * 60 + 30)


def moment_meant(clause: Clause, now: datetime) -> datetime:
    """In UTC, read in the zone of `now`. It may lie in the past."""
    slots = clause.slots
    if len(clause.clocks) > 1 or len(clause.parts) > 1:
        raise UnclearTimeError("It names more than one time of day. Add a day, or 'every day'.")
    clock, part = next(iter(clause.clocks), None), next(iter(clause.parts), None)
    if "offset" in slots:
        offset, sign = length_of(slots["offset"]), -1 if slots.get("way") == "before" else 1
        if not (clock or (slots.keys() & DAY_SLOTS and not offset.seconds)):
            raise UnclearTimeError(f"{slots['offset']} {slots.get('way', 'from')} what time?")
        if offset.seconds or not slots.keys() & DAY_SLOTS:
            rest = Clause({n: w for n, w in slots.items() if n != "offset"}, clause.clocks)
            rest.parts = clause.parts
            return offset.after(moment_meant(rest, now).astimezone(now.tzinfo), sign)
    if slots.keys() == {"span"} and not clock and not part:
        return length_of(slots["span"]).after(now)
    if not slots.keys() & DAY_SLOTS:
        return _next_time(clock, part, now)
    times, days = times_meant(clock, part), days_meant(slots, now.date())
    if not clock and not part:
        days = not_today(days, slots, now.date())
    if "day" in slots and days == [now.date()]:
        if not clock:
            return _later_in_part(part, now) or at(days[0], times[0], now.tzinfo)
        # At 00:30, "tonight at 1" is the night that has begun.
        days = [days[0] - DAY] * (times[0] >= MIDNIGHT) + days
        moments = [at(day, time, now.tzinfo) for day in days for time in times]
    else:
        moments = [at(day, times[0], now.tzinfo) for day in days]
    return next((moment for moment in moments if moment > now), moments[0])


def not_today(days: list[date], slots: Slots, today: date) -> list[date]:
    """Said on a Friday, "Friday" alone is a week away."""
    is_plain = slots.get("weekdays") in WEEKDAYS and days[0] == today
    return (days[1:] or days) if is_plain else days


def _next_time(clock: Slots | None, part: str | None, now: datetime) -> datetime:
    """With no day named: the next such time, though "at 3" never means 03:00 tomorrow."""
    if not clock and not part:
        raise UnclearTimeError("It names no time.")
    today, times = now.date(), times_meant(clock, part, dated=False)
    if not clock and part != "morning" and (later := _later_in_part(part, now)):
        return later
    moments = [at(today, time % MIDNIGHT, now.tzinfo) for time in times] + [
        at(today + DAY, time % MIDNIGHT, now.tzinfo)
        for time in times
        if time == times[0] or time not in _SMALL_HOURS
    ]
    return min(moment for moment in moments if moment > now)


def _later_in_part(part: str | None, now: datetime) -> datetime | None:
    """Once a part's usual hour has gone by: an hour from now, or halfway to the part's end."""
    hours = PARTS[part] if part else (9, 24)
    usual, over = (at(now.date(), hour * 60, now.tzinfo) for hour in hours)
    if (now := now.astimezone(UTC)) < usual:
        return usual
    later = (now + min(timedelta(hours=1), (over - now) / 2)).replace(second=0, microsecond=0)
    return later if later > now else None
