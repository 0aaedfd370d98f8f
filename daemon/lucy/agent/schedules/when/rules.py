"""What a schedule's timing is, and when it next falls due.

Nothing is counted or replayed from a start. The next run follows from any one run and the time,
so it is right after a restart, a long sleep or a clock that was set back, and always cheap.
"""

import json
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import takewhile
from typing import Literal, Self

from cronsim import CronSim
from dateutil import rrule
from dateutil.relativedelta import relativedelta

from lucy.clock import zone_named

DAY = timedelta(days=1)
MIDNIGHT = 24 * 60
LAST_DATE = 31
WORKDAYS = (0, 1, 2, 3, 4)
Unit = Literal["day", "week", "month"]
_FREQUENCIES: dict[Unit, Literal[1, 2, 3]] = {
    "day": rrule.DAILY,
    "week": rrule.WEEKLY,
    "month": rrule.MONTHLY,
}


@dataclass(frozen=True)
class Rule:
    """A recurrence rule for days, and the times on each. A year is twelve months.

    No rule can be written that matches no day, for which dateutil would search until 9999.
    """

    unit: Unit
    times: tuple[int, ...]  # minutes since the day began; its night goes on past MIDNIGHT
    interval: int = 1
    weekdays: tuple[int, ...] = ()  # Monday is 0
    positions: tuple[int, ...] = ()  # among a month's `weekdays`; -1 is the last
    dates: tuple[int, ...] = ()  # a month that lacks one has its last day instead

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        fields |= {name: tuple(one) for name, one in fields.items() if isinstance(one, list)}
        return cls(**fields)

    def to_json(self) -> str:
        return json.dumps({name: value for name, value in vars(self).items() if value})

    def runs(self, anchor: date, since: date, zone: tzinfo | None) -> Iterator[datetime]:
        """From the day `since` on. `anchor` lies in a day, week or month that is not skipped."""
        for day in self.days(anchor, since):
            if day >= since:
                yield from sorted({at(day, minutes, zone) for minutes in self.times})

    def day_of(self, run: datetime, zone: tzinfo | None) -> date:
        """A run after midnight may belong to the day before."""
        day = run.astimezone(zone).date()
        late = [at(day - DAY, minutes, zone) for minutes in self.times if minutes >= MIDNIGHT - 60]
        return day - DAY if run.astimezone(UTC) in late else day

    def days(self, anchor: date, since: date) -> Iterator[date]:
        if self.unit == "month":
            gone = (since.year - anchor.year) * 12 + since.month - anchor.month
            first = anchor + relativedelta(months=gone - gone % self.interval, day=1)
        else:
            first = anchor - DAY * (anchor.weekday() if self.unit == "week" else 0)
            length = self.interval * (7 if self.unit == "week" else 1)
            first = since - DAY * ((since - first).days % length)
        days = rrule.rruleset()
        for wanted in self.dates or [0]:
            days.rrule(
                rrule.rrule(
                    _FREQUENCIES[self.unit],
                    dtstart=first,
                    interval=self.interval,
                    wkst=rrule.MO,
                    byweekday=self.weekdays or None,
                    bymonthday=range(min(wanted, 28), wanted + 1) if wanted else None,
                    bysetpos=-1 if wanted else self.positions or None,
                )
            )
        return (moment.date() for moment in days)


@dataclass(frozen=True)
class When:
    """It repeats by at most one of `every` (elapsed seconds), `cron` and `rule`."""

    due: datetime
    zone: str
    every: float | None = None
    cron: str | None = None
    rule: Rule | None = None
    until: datetime | None = None  # its last run

    @property
    def repeats(self) -> bool:
        return bool(self.every or self.cron or self.rule)


def at(day: date, minutes: float, zone: tzinfo | None) -> datetime:
    """In UTC. A time that the clocks skip comes an hour on, and one they repeat is its first."""
    return (datetime.combine(day, time(), zone) + timedelta(minutes=minutes)).astimezone(UTC)


def next_after(when: When, now: datetime) -> datetime | None:
    """Runs that were missed are passed over."""
    return next(runs_after(when, now), None)


def runs_after(when: When, now: datetime) -> Iterator[datetime]:
    runs = _endless(when, now := now.astimezone(UTC))
    for run in takewhile(lambda run: not when.until or run <= when.until, runs):
        if run > now:
            yield (now := run)


def _endless(when: When, now: datetime) -> Iterator[datetime]:
    zone = zone_named(when.zone)
    if when.rule:
        since = now.astimezone(zone).date() - DAY
        yield from when.rule.runs(when.rule.day_of(when.due, zone), since, zone)
    elif when.cron:
        yield from (run.astimezone(UTC) for run in CronSim(when.cron, now.astimezone(zone)))
    elif when.every:
        period = timedelta(seconds=when.every)
        run = when.due + period * ((now - when.due) // period)
        while True:
            yield (run := run + period)


def last_run(when: When, until: datetime) -> datetime:
    """Of an interval or a rule, without going through every run before it."""
    if not when.rule:
        period = timedelta(seconds=when.every or 0)
        return when.due + period * ((until - when.due) // period)
    zone = zone_named(when.zone)
    first, last = when.rule.day_of(when.due, zone), until.astimezone(zone).date()
    since = deque(takewhile(lambda day: day <= last, when.rule.days(first, first)), maxlen=3)[0]
    return max(takewhile(lambda run: run <= until, when.rule.runs(first, since, zone)))
