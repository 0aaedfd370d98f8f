"""Turns time words into a due time and a way of repeating."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from lucy.agent.schedules.when.phrases import Slots, normalise, phrases, slots_of
from lucy.agent.schedules.when.resolving import Timing, UnclearError, resolve
from lucy.clock import local_zone, zone_named
from lucy.errors import InvalidInputError

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FILLERS = re.compile(
    r"\b(?:at|on|by|for|the|of|and|around|round|about|roughly|approx(?:imately)?|exactly|sharp|ish"
    r"|or so|some ?time|say|like|please|starting(?: from)?|beginning|from now(?: on)?)\b"
    r"|[,.!?;~\"'()]"
)
_LONGEST_TEXT = 200


@dataclass(frozen=True)
class When:
    """With both `every` and `cron`, the interval picks the day and the line the time of day."""

    due: datetime
    zone: str
    every: float | None = None
    cron: str | None = None


def read_when(text: str, zone: str | None, now: datetime) -> When:
    place = zone_named(zone) if zone else local_zone()
    due, every, cron = read_timing(text, now.astimezone(place))
    if due.timestamp() <= now.timestamp():
        raise InvalidInputError(f"{due:%Y-%m-%d %H:%M} has already passed. Give a later time.")
    return When(due.astimezone(UTC), str(place), every, cron)


def next_after(when: When, now: datetime) -> datetime | None:
    """Runs that were missed are passed over."""
    if when.every:
        period = timedelta(seconds=when.every)
        slack = timedelta(hours=12 if when.cron else 0)  # More than any change of the clocks.
        due = when.due + period * ((now - when.due - slack) // period + 1)
        if not when.cron:
            return due
        while (run := _next_run(when, due - slack)) and run <= now:
            due += period
        return run
    return _next_run(when, now)


def _next_run(when: When, now: datetime) -> datetime | None:
    if not when.cron:
        return None
    return next(CronSim(when.cron, now.astimezone(ZoneInfo(when.zone))), None)


def read_timing(text: str, now: datetime) -> Timing:
    """Reads in the zone of `now`. The result may lie in the past."""
    try:
        return _read(" ".join(text.lower().split()), now)
    except UnclearError as error:
        cause = str(error)
    except (ValueError, OverflowError, CronSimError, StopIteration):
        cause = "there is no such date or time"
    raise InvalidInputError(
        f'Cannot tell when {text[:80]!r} is: {cause}. Write "in 10 minutes", "tomorrow at 9:00", '
        '"2027-03-01 09:00", "every 2 hours", "every monday at 8:30" or a crontab line.'
    )


def _read(text: str, now: datetime) -> Timing:
    cron = _SHORTHANDS.get(text, text)
    if re.fullmatch(r"[\d*,/-]+ [\d*,/-]+ [\d*,/lw-]+ \S+ \S+", cron):
        return Timing(next(CronSim(cron, now)), None, cron)
    if re.fullmatch(r"(at |on )?\d{4}-[\dw-]+(t| | at )\d\d[\d:.,+z -]*", text):
        moment = datetime.fromisoformat(re.sub("^(at|on) | at(?= )", "", text).upper())
        return Timing(moment if moment.tzinfo else moment.replace(tzinfo=now.tzinfo))
    if len(text) > _LONGEST_TEXT:
        raise UnclearError("it is too long")
    return resolve(*_gather(normalise(text)), now)


def _gather(text: str) -> tuple[Slots, list[Slots]]:
    """The slots of all phrases, with the times on the clock apart, as there may be several."""
    slots: Slots = {}
    clocks: list[Slots] = []
    rest, end = "", 0
    for phrase in phrases(text):
        rest, end = f"{rest} {text[end : phrase.start()]}", phrase.end()
        found = slots_of(phrase)
        if "hour" in found:
            if text == phrase[0] and text.isdigit():
                raise UnclearError("a number alone could be an hour or a count of minutes")
            clocks.append(found | ({"alone": ""} if text == phrase[0] else {}))
            continue
        found.pop("bare", None)
        if (slots.get("part"), found.get("part")) == ("first thing", "morning"):
            del found["part"]
        for name, words in found.items():
            if slots.setdefault(name, words) != words:
                raise UnclearError(f"it has both {slots[name]!r} and {words!r}")
    rest = _FILLERS.sub(" ", f"{rest} {text[end:]}")
    if unread := [word for word in rest.split() if word != "from" or "every" not in slots]:
        raise UnclearError(f"{' '.join(unread)[:40]!r} is not understood")
    if not slots and not clocks:
        raise UnclearError("it names no time")
    return slots, clocks
