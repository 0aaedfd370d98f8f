"""Noticing turns that only cause each other, and stopping them long before a spend cap would.

An event's `hops` count the agents that have passed it on, by message_agent or through a queue. Its
`depth` counts the schedules in a row, each set by the turn of the one before.
"""

from datetime import timedelta
from typing import Literal

import structlog

from lucy.agent.deps import AgentDeps
from lucy.agent.speech import post_to_owner
from lucy.store.rows import InboxEvent, Schedule

log = structlog.get_logger()

PERIOD = timedelta(hours=1)
FREE_DEPTH = 2  # what was asked for, and what that sets: a daily plan may hold many reminders
MOST_RUNS = 4  # in a period, of the schedules beyond that depth that have one origin
HEARTBEATS = 0  # as an origin
ECHO = timedelta(seconds=30)  # any later, the same words are likelier to be chance


def inherit(deps: AgentDeps, event: InboxEvent, schedule: Schedule) -> None:
    """A schedule's event carries on the counts of the turn that set it."""
    event.depth, event.origin = 1, schedule.id
    if not (parent := deps.store.inbox.lookup(schedule.event_id)):
        return
    event.hops = parent.hops
    if parent.kind == "heartbeat":  # nobody asked, and the next beat could start the loop afresh
        event.depth, event.origin = FREE_DEPTH + 1, HEARTBEATS
    elif parent.origin is not None:
        # Only one that repeats outlives its run. If it sets more that repeat, they pile up.
        piles_up = (schedule.every or schedule.cron) and deps.store.schedules.has(parent.origin)
        event.depth, event.origin = parent.depth + (2 if piles_up else 1), parent.origin


def park_if_looping(deps: AgentDeps, event: InboxEvent) -> bool:
    """For an event that is about to be saved. Parked, it is not lost, and can be retried."""
    if event.state != "pending":
        return False
    if event.source in ("queue", "webhook") and event.kind == "message":
        echoed = deps.store.outbox.hops_of(event.text.strip(), event.time - ECHO)
        event.hops = max(event.hops, 0 if echoed is None else echoed + 1)
    if event.hops > deps.settings.agents.max_hops:
        event.state, event.error = "parked", "A loop: it was passed on more than agents.max_hops."
    elif event.depth > FREE_DEPTH and _runs(deps, event) >= MOST_RUNS:
        event.state, event.error = "parked", "A loop: each schedule set the next."
    return event.state == "parked"


def tell_owner(deps: AgentDeps, kind: Literal["replies", "schedules", "agents"]) -> None:
    """Once a period, since the telling may itself be answered."""
    text = deps.prompts("notices/loop", kind=kind, agent=deps.name)
    if deps.store.outbox.hops_of(text, deps.memory.clock() - PERIOD) is None:
        log.warning("loop.stopped", kind=kind)
        with deps.store.transaction():
            notice = post_to_owner(deps, deps.memory.keep("notice", text))
        deps.publish(notice)


def _runs(deps: AgentDeps, event: InboxEvent) -> int:
    return deps.store.inbox.runs_from(event.origin, FREE_DEPTH, event.time - PERIOD)
