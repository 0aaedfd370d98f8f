"""When a wake-up happens, as people and models write it."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import tzlocal
from cronsim import CronSim, CronSimError

from lucy.errors import InvalidInputError
from lucy.settings.durations import parse_duration

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_COUNTED = "one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {
    "half an hour": "30 minutes",
    "forty[- ]five": "45",
    "fifteen": "15",
    "twenty": "20",
    "thirty": "30",
    "an?(?= [a-z])": "1",
    "noon": "12:00",
} | {word: str(n) for n, word in enumerate(_COUNTED.split(), 1)}
_DAYS = {"day": "*", "weekday": "1-5", "weekend": "6,0"} | {
    f"{day}day": day[:3] for day in ("mon", "tues", "wednes", "thurs", "fri", "satur", "sun")
}
_ON_A_DAY = re.compile(
    rf"(?P<every>every )?(?:on )?(?:(?P<day>today|tomorrow|{'|'.join(_DAYS)}) )?(?:at )?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>am|pm)?"
)


@dataclass(frozen=True)
class When:
    due: datetime
    zone: str
    every: float | None = None
    cron: str | None = None


def read_when(text: str, zone: str | None, now: datetime) -> When:
    try:
        place = ZoneInfo(zone) if zone else tzlocal.get_localzone()
    except (KeyError, ValueError, OSError):
        raise InvalidInputError(f"{zone!r} is no time zone. Write one as Europe/Oslo.") from None
    try:
        due, every, cron = _read(" ".join(text.lower().split()), now.astimezone(place))
    except (ValueError, OverflowError, CronSimError, StopIteration):
        raise InvalidInputError(
            f'Cannot tell when {text[:80]!r} is. Write "in 10 minutes", "tomorrow at 9:00", '
            '"2027-03-01 09:00", "every 2 hours", "every monday at 8:30" or a crontab line.'
        ) from None
    if due <= now:
        raise InvalidInputError(f"{due:%Y-%m-%d %H:%M} has already passed. Give a later time.")
    return When(due.astimezone(UTC), str(place), every, cron)


def next_after(when: When, now: datetime) -> datetime | None:
    """Runs that were missed are passed over."""
    if when.cron:
        return next(CronSim(when.cron, now.astimezone(ZoneInfo(when.zone))), None)
    if when.every:
        period = timedelta(seconds=when.every)
        return when.due + period * ((now - when.due) // period + 1)
    return None


def _read(text: str, now: datetime) -> tuple[datetime, float | None, str | None]:
    cron = _SHORTHANDS.get(text, text)
    if re.fullmatch(r"[\d*,/-]+ [\d*,/-]+( \S+){3}", cron):
        return next(CronSim(cron, now)), None, cron
    if re.match(r"(at |on )?\d{4}-", text):
        moment = datetime.fromisoformat(re.sub("^(at|on) | at(?= )", "", text).upper())
        return (moment if moment.tzinfo else moment.replace(tzinfo=now.tzinfo)), None, None
    for word, digits in _NUMBERS.items():
        text = re.sub(rf"\b{word}\b", digits, text)
    text = re.sub("^daily", "every day", text)
    if (found := _ON_A_DAY.fullmatch(text)) and re.search("at |:|m$", text):
        return _on_a_day(found, now)
    span = re.sub("^in | from now$", "", text)
    if not text.startswith("every "):
        return now.astimezone(UTC) + parse_duration(span), None, None
    period = parse_duration(re.sub("^every (?=[a-z])", "every 1", text).removeprefix("every "))
    return now.astimezone(UTC) + period, period.total_seconds(), None


def _on_a_day(found: re.Match[str], now: datetime) -> tuple[datetime, None, str | None]:
    hour = int(found["hour"])
    if found["half"] and hour <= 12:
        hour = hour % 12 + 12 * (found["half"] == "pm")
    clock = time(hour, int(found["minute"] or 0))
    if found["day"] in ("today", "tomorrow") and not found["every"]:
        day = now.date() + timedelta(days=found["day"] == "tomorrow")
        return datetime.combine(day, clock, now.tzinfo), None, None
    cron = f"{clock.minute} {clock.hour} * * {_DAYS.get(found['day'] or 'day', '?')}"
    return next(CronSim(cron, now)), None, cron if found["every"] else None
