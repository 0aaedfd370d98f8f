"""Time is passed in, so that a week can pass in a test."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

Clock = Callable[[], datetime]


def was_set_back(earlier: datetime | None, now: datetime) -> bool:
    """By more than time servers correct it, since `earlier` was read from it."""
    return earlier is not None and earlier > now + timedelta(minutes=1)


def system_clock() -> datetime:
    return datetime.now(UTC)
