"""Time is passed in, so that a week can pass in a test.

Local time is the owner's. The process takes on `user.zone`, so `moment.astimezone()` is right
everywhere, in plug-ins and libraries too. For arithmetic across a clock change, use `local_zone()`.
A sender may say that they are in another zone. Their turn then tells the time by `speakers_zone()`.
"""

import difflib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from zoneinfo import TZPATH, ZoneInfo, available_timezones

from lucy.errors import InvalidInputError

Clock = Callable[[], datetime]

_chosen: ZoneInfo | None = None
_speakers: ContextVar[ZoneInfo | None] = ContextVar("speakers_zone", default=None)


def was_set_back(earlier: datetime | None, now: datetime) -> bool:
    """By more than time servers correct it, since `earlier` was read from it."""
    return earlier is not None and earlier > now + timedelta(minutes=1)


def system_clock() -> datetime:
    return datetime.now(UTC)


def local_zone() -> ZoneInfo:
    """`user.zone`, or else the machine's."""
    import tzlocal

    return _chosen or tzlocal.get_localzone()


def speakers_zone() -> ZoneInfo:
    return _speakers.get() or local_zone()


def for_speaker(moment: datetime) -> datetime:
    return moment.astimezone(_speakers.get())


@contextmanager
def speaking_from(name: str | None) -> Iterator[None]:
    zone = None
    with suppress(InvalidInputError):  # the message may have come here from another machine
        zone = zone_named(name) if name else None
    token = _speakers.set(zone)
    try:
        yield
    finally:
        _speakers.reset(token)


def zone_named(name: str) -> ZoneInfo:
    """From a name such as Europe/Oslo, in any case, or only its city."""
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    if name == "local":  # tzlocal's name for a zone file that says not which it is
        return local_zone()
    names, key = zone_names(), name.strip().lower().replace(" ", "_")
    if key in names:
        return ZoneInfo(names[key])
    nearest = difflib.get_close_matches(key, names, n=1, cutoff=0.8)
    advice = f"The nearest is {names[nearest[0]]}." if nearest else "Write one as Europe/Oslo."
    raise InvalidInputError(f"{name[:60]!r} is no time zone. {advice}")


@cache
def zone_names() -> dict[str, str]:
    """Each zone's name, by that name and by its city in lower case."""
    names = sorted(available_timezones() - {"localtime"}, reverse=True)
    # Etc/GMT+2 is two hours behind, which is not what people mean by GMT+2.
    cities = {n.rpartition("/")[2].lower(): n for n in names if not n.startswith(("Etc/", "US/"))}
    return cities | {name.lower(): name for name in names}


@contextmanager
def living_in(name: str | None) -> Iterator[None]:
    """Makes this zone the local one, for the whole process and the programs that it starts."""
    if not name:
        yield
        return
    before, zone = (_chosen, os.environ.get("TZ")), zone_named(name)
    _set_zone(zone, _for_libc(zone.key))
    try:
        yield
    finally:
        _set_zone(*before)


def _for_libc(name: str) -> str:
    """The C library would silently take a zone that the system lacks for UTC."""
    if any(Path(folder, name).is_file() for folder in TZPATH):
        return name
    import tzdata

    return f":{Path(tzdata.__file__).parent / 'zoneinfo' / name}"


def _set_zone(zone: ZoneInfo | None, variable: str | None) -> None:
    global _chosen
    _chosen = zone
    if variable is None:
        del os.environ["TZ"]
    else:
        os.environ["TZ"] = variable
    time.tzset()
