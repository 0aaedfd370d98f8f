"""When the timer next wakes an agent."""

import secrets
from datetime import datetime, timedelta

from lucy.messages import Incoming
from lucy.settings.schema import HeartbeatSettings
from lucy.store.rows import State

LONGEST_INTERVAL = timedelta(days=1)


def next_beat(state: State, settings: HeartbeatSettings, now: datetime) -> datetime | None:
    """Each beat in which the agent did nothing doubles the interval, up to a day."""
    if not settings.every or not state.last_woken:
        return None
    interval = settings.every
    if settings.backoff and interval < LONGEST_INTERVAL:
        interval = min(interval * 2 ** min(state.idle_beats, 28), LONGEST_INTERVAL)
    due = state.last_woken + interval
    return settings.quiet.put_off(max(due, state.paused_until or due), now)


def beat(time: datetime) -> Incoming:
    key = f"heartbeat-{secrets.token_hex(8)}"
    return Incoming(key=key, kind="heartbeat", parts=(), time=time, rights="heartbeat")
