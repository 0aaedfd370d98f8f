"""Turns time words, an ISO time or a crontab line into a due time and a way of repeating."""

import re
from datetime import UTC, datetime

from cronsim import CronSimError

from lucy.agent.schedules.when.clauses import Clause, Clauses, clauses_of
from lucy.agent.schedules.when.days import DAY_SLOTS, day_words, days_meant, slots_for
from lucy.agent.schedules.when.doubts import AmbiguousTimeError, UnclearTimeError, either
from lucy.agent.schedules.when.once import moment_meant
from lucy.agent.schedules.when.phrases import repeats
from lucy.agent.schedules.when.repeating import repeat_meant
from lucy.agent.schedules.when.rules import When, runs_after
from lucy.agent.schedules.when.spelling import normalise
from lucy.agent.schedules.when.zones import zone_meant
from lucy.clock import speakers_zone, zone_named

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_CRON = r"[\d*,/-]+ [\d*,/-]+ [\d*,/lw-]+ \S+ \S+"
_LONGEST_TEXT = 300


def next_due(words: str, now: datetime) -> datetime:
    """What words such as "in 10 minutes" or "tomorrow at 9" mean, in the speaker's zone."""
    return read_when(words, None, now).due


def read_when(text: str, zone: str | None, now: datetime) -> When:
    """A zone that the words name comes before `zone`, and that before the speaker's."""
    when = read_timing(text, now.astimezone(zone_named(zone) if zone else speakers_zone()))
    if when.due <= now.astimezone(UTC):
        due = when.due.astimezone(zone_named(when.zone))
        raise UnclearTimeError(f"{due:%Y-%m-%d %H:%M} has already passed. Give a later time.")
    return when


def read_timing(text: str, now: datetime) -> When:
    """Reads in the zone of `now`, which is a ZoneInfo. The result may lie in the past."""
    try:
        return _read(" ".join(text.lower().split()), now)
    except AmbiguousTimeError:
        raise
    except UnclearTimeError as error:
        cause = str(error)
    except (ValueError, OverflowError, CronSimError, StopIteration, IndexError):
        cause = "There is no such date or time."
    raise UnclearTimeError(f"Cannot tell when {text[:80]!r} is. {cause}")


def _read(text: str, now: datetime) -> When:
    if re.fullmatch(_CRON, cron := _SHORTHANDS.get(text, text)):
        due = next(runs_after(When(now, str(now.tzinfo), cron=cron), now))
        return When(due, str(now.tzinfo), cron=cron)
    if re.fullmatch(r"(at |on )?\d{4}-[\dw-]+(t| | at )\d\d[\d:.,+z -]*", text):
        moment = datetime.fromisoformat(re.sub("^(at|on) | at(?= )", "", text).upper())
        moment = moment if moment.tzinfo else moment.replace(tzinfo=now.tzinfo)
        return When(moment.astimezone(UTC), str(now.tzinfo))
    if len(text) > _LONGEST_TEXT:
        raise UnclearTimeError("It is too long.")
    clauses = clauses_of(normalise(text))
    main = clauses["main"]
    if "zone" in main.slots:
        now = _in_zone(main, now)
    lasting = clauses["lasting"].slots.get("span", "")
    if main.clocks and not main.slots and lasting.endswith("days"):  # "at 9 for five days"
        main.slots["every"] = "day"
    has_end = clauses["end"] or lasting.endswith(("weeks", "months"))
    if has_end and main.slots.get("weekdays", "").count("day") > 1:  # "Monday and Friday until May"
        main.slots.setdefault("every", "every")
    is_several = len(main.clocks) > 1 or len(main.parts) > 1
    if repeats(main.slots) or ("which" in main.slots and main.slots["weekdays"].count("day") > 1):
        return repeat_meant(clauses, now)
    if is_several and main.slots.keys() & DAY_SLOTS and sum(map(bool, clauses.values())) == 1:
        day = days_meant(main.slots, now.date())[0]  # such as "tomorrow at 9 and 5"
        main.slots = slots_for(day) | {"every": "day"}
        return repeat_meant(clauses, now)
    return When(moment_meant(_as_one(clauses), now), str(now.tzinfo))


def _in_zone(main: Clause, now: datetime) -> datetime:
    there = now.astimezone(zone_meant(main.slots.pop("zone"), now))
    if "day" in main.slots and "date" not in main.slots and there.date() != now.date():
        raise either(*(day_words(days_meant(main.slots, t.date())[0]) for t in (now, there)))
    return there


def _as_one(clauses: Clauses) -> Clause:
    """Where nothing repeats, "starting at 5" and "for 10 minutes" only give the time."""
    main, given = clauses["main"], [role for role, clause in clauses.items() if clause]
    is_bounded = {"end", "except", "opens"} & {*given} or ("lasting" in given and len(given) > 1)
    if is_bounded or main.slots.keys() & {"count", "past"}:
        raise AmbiguousTimeError('How often? Say so, as in "every day" or "every hour".')
    if "lasting" in given:
        return clauses["lasting"]
    start = clauses["start"]
    main.add(start.slots)
    return Clause(main.slots, main.clocks + start.clocks, main.parts + start.parts)
