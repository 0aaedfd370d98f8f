"""Backing off while the inbox cannot move, and telling those who wait why."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from lucy.agent.deps import AgentDeps
from lucy.errors import StorageError
from lucy.model.failures import BusyError, CapError, OutageError, SetupError

NOTICEABLE = 8  # seconds until the next try, from which the owner is told in a chat why they wait


@dataclass(frozen=True)
class Stall:
    """Why the inbox is not moving, and when it will be tried again."""

    reason: str
    since: datetime
    until: datetime
    capped: bool = False


def back_off(error: Exception, earlier_stalls: int) -> float:
    """In seconds. A wrong key is retried far less eagerly than a server that is down."""
    first, factor, most = (15, 4, 86400) if isinstance(error, SetupError) else (2, 2, 300)
    seconds: float = min(first * factor ** min(earlier_stalls, 20), most)
    return max(seconds, error.retry_after or 0) if isinstance(error, BusyError) else seconds


def stall_for(error: Exception, now: datetime, seconds: float) -> Stall:
    if isinstance(error, CapError):
        return Stall(str(error), now, error.until, capped=True)
    return Stall(str(error), now, now + timedelta(seconds=seconds))


def explain_any_cap(deps: AgentDeps, stall: Stall | None) -> None:
    if stall and stall.capped:
        with suppress(StorageError):
            deps.outbox.explain_delay("notices/capped", until=stall.until.astimezone())


def explain_any_outage(deps: AgentDeps, stall: Stall, error: Exception, seconds: float) -> None:
    if isinstance(error, OutageError):
        with suppress(StorageError):
            deps.reminders.tell_of_delays(stall.until)
            if seconds >= NOTICEABLE:
                deps.outbox.explain_delay("notices/stalled", only_owner=True, reason=error)
