"""Times as people and programs write them. What could mean two things is refused."""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo

from dateutil import parser, tz

_ADVICE = "Write it as 2024-01-31 or 2024-01-31T09:30:00Z."
# Two defaults that differ in every part of the date show whether any part was left out.
_DEFAULTS = (datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-02"))


def parse_time(text: str) -> datetime:
    """The moment, in UTC. A time without a zone is local."""
    try:
        readings = {reading.astimezone(UTC) for reading in _readings(text)}
    except LookupError as zone:
        raise ValueError(
            f"the zone in {text[:60]!r} is unclear. Write {zone} as an offset, such as +01:00."
        ) from None
    except (ValueError, ArithmeticError, OSError):
        raise ValueError(f"the time {text[:60]!r} is not a whole date. {_ADVICE}") from None
    if len(readings) > 1:
        raise ValueError(
            f"the date {text[:60]!r} is ambiguous, as its parts can be read in more than one "
            f"order. {_ADVICE}"
        )
    return readings.pop()


def _readings(text: str) -> list[datetime]:
    if re.fullmatch(r"\d{9,10}(\d{3}){0,3}(\.\d+)?", text):
        seconds = float(text)
        while seconds >= 1e10:  # milli-, micro- or nanoseconds
            seconds /= 1000
        return [datetime.fromtimestamp(seconds, UTC)]
    with suppress(ValueError):
        return [datetime.fromisoformat(text)]
    if re.fullmatch(r"[\d.]{,7}|\d+\.\d+", text):
        raise ValueError(text)
    # dateutil takes GMT+2 as POSIX does, for two hours behind; people mean ahead.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|\s*\([A-Za-z ]+\)$", "", text)
    first, second = (_parse(text, default) for default in _DEFAULTS)
    if first != second:
        raise ValueError(text)
    if re.search(r"\d{4}[-/. ]+\d\d?[-/. ]+\d", text):
        return [first]
    orders = [first, _parse(text, dayfirst=True)]
    if re.match(r"\d\d-\d\d-\d\d\b", text):
        orders.append(_parse(text, yearfirst=True))
    return orders


def _parse(
    text: str, default: datetime = _DEFAULTS[0], *, dayfirst: bool = False, yearfirst: bool = False
) -> datetime:
    return parser.parse(
        text, default=default, dayfirst=dayfirst, yearfirst=yearfirst, tzinfos=_zone
    )


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if name and offset is None:
        raise LookupError(name)  # IST, CST and BST each name several zones
    return None if offset is None else tz.tzoffset(name, offset)
