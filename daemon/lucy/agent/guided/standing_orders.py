"""Which standing orders apply now. A small model would carry one out whatever its condition."""

import re
from datetime import datetime, timedelta

from lucy.agent.schedules.when import next_due
from lucy.errors import InvalidInputError
from lucy.memory.search.time_words import WEEKDAYS

_NAMED_DAYS = {name: {number} for number, name in enumerate(WEEKDAYS)} | {
    "weekday": {0, 1, 2, 3, 4},
    "weekend": {5, 6},
}
_HOURS = {"morning": range(5, 12), "afternoon": range(12, 18), "evening": range(17, 23)}
_SILENCE = re.compile(
    r"\b(?:quiet|silent|away|gone|\w+n't \w+|not \w+)\b[^.,]*?\b(?:for|in) (?:more than |over )?"
    r"((?:[\w']+ ){1,3}(?:minute|hour|day|week|month)s?)\b"
)


def applying(orders: str, now: datetime, silence: timedelta) -> str:
    """An order whose condition cannot be read is left to the model."""
    sentences = re.split(r"\n+|(?<=[.!?]) +(?=[A-Z])", orders)
    return "\n".join(one for one in sentences if _applies(one.lower(), now, silence))


def _applies(order: str, now: datetime, silence: timedelta) -> bool:
    days = {day for name, some in _NAMED_DAYS.items() if name in order for day in some}
    hours = {hour for name, some in _HOURS.items() if name in order for hour in some}
    if not re.search(r"\b(?:except|not|never|apart)\b", order) and (
        (days and now.weekday() not in days) or (hours and now.hour not in hours)
    ):
        return False
    if not (found := _SILENCE.search(order)):
        return True
    try:
        return now + silence >= next_due(f"in {found[1]}", now)
    except InvalidInputError:
        return True
