"""Noticing turns that only cause each other, and stopping them long before a spend cap would.

A message's `hops` count the agents that have passed it on, by message_agent or through a queue. Its
`depth` counts the schedules in a row, each set by the turn of the one before.
"""

from dataclasses import replace
from datetime import timedelta
from typing import Literal

from lucy.agent.outbox import Outbox
from lucy.logs import log
from lucy.messages import Incoming, TurnState
from lucy.store.rows import Schedule
from lucy.store.sqlite.agent import AgentStore

PERIOD = timedelta(hours=1)
FREE_DEPTH = 2  # what was asked for, and what that sets: a daily plan may hold many reminders
MOST_RUNS = 4  # in a period, of the schedules beyond that depth that have one origin
HEARTBEATS = 0  # as an origin
ECHO = timedelta(seconds=30)  # any later, the same words are likelier to be chance


class LoopGuard:
    def __init__(self, store: AgentStore, outbox: Outbox, max_hops: int) -> None:
        self._store = store
        self._outbox = outbox
        self._max_hops = max_hops

    def descended(self, message: Incoming, schedule: Schedule, parent: Incoming | None) -> Incoming:
        """A schedule's message carries on the counts of the turn that set it."""
        depth, origin = 1, schedule.id
        if parent and parent.kind == "heartbeat":  # the next beat could start the loop afresh
            depth, origin = FREE_DEPTH + 1, HEARTBEATS
        elif parent and parent.origin is not None:
            # Only one that repeats outlives its run. If it sets more that repeat, they pile up.
            piles_up = schedule.repeats and self._store.schedules.get(parent.origin)
            depth, origin = parent.depth + (2 if piles_up else 1), parent.origin
        return replace(message, hops=parent.hops if parent else 0, depth=depth, origin=origin)

    def add_to_inbox(self, message: Incoming) -> TurnState:
        """Part of a loop is parked, so it is not lost and can be retried."""
        inbox = self._store.inbox
        if message.rights in ("queue", "webhook") and message.kind == "message":
            echoed = self._store.outbox.hops_of(message.text.strip(), message.time - ECHO)
            message = replace(message, hops=max(message.hops, 0 if echoed is None else echoed + 1))
        if message.hops > self._max_hops:
            return inbox.add(message, parked="A loop: it was passed on more than agents.max_hops.")
        since, is_deep = message.time - PERIOD, message.depth > FREE_DEPTH
        if is_deep and inbox.runs_from(message.origin, FREE_DEPTH, since) >= MOST_RUNS:
            return inbox.add(message, parked="A loop: each schedule set the next.")
        return inbox.add(message)

    def tell_owner(self, kind: Literal["replies", "schedules", "agents"]) -> None:
        """Once a period, since the telling may itself be answered."""
        if self._outbox.tell_owner("notices/loop", unless_within=PERIOD, kind=kind):
            log.warning("loop.stopped", kind=kind)
