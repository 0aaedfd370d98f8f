"""Choosing what an agent does next: the inbox, then schedules, tasks, tidying and a heartbeat."""

from datetime import datetime

from lucy.agent.deps import AgentDeps
from lucy.agent.idle import Idle
from lucy.agent.schedules.heartbeat import next_beat
from lucy.messages import TurnState


class Priorities:
    def __init__(self, deps: AgentDeps, idle: Idle) -> None:
        self._deps = deps
        self._store = deps.store
        self._now = deps.memory.clock
        self._idle = idle

    def next_turn(self) -> TurnState | None:
        """A task's turn makes way for every other, and for a reminder that is due."""
        turn = self._store.inbox.next()
        if turn and turn.message.task_id and self.outranks_tasks():
            return self._store.inbox.next_beside_tasks()
        return turn

    async def start_what_is_due(self) -> bool:
        """False if nothing is, apart from tidying or a heartbeat."""
        deps = self._deps
        if self._is_due(deps.reminders.next_due()):
            deps.reminders.fire_soonest()
        elif self._is_due(self._store.approvals.next_expiry()):
            deps.approvals.expire()
        elif self._is_due(deps.outbox.next_release()):
            deps.outbox.release()
        elif self._is_due(deps.tasks.next_due()):
            await deps.tasks.start_soonest()
        else:
            return False
        return True

    def is_tidying_due(self) -> bool:
        return self._is_due(self._idle.due)

    def next_due(self) -> datetime | None:
        """Of all but the inbox."""
        deps = self._deps
        times = (
            deps.reminders.next_due(),
            self._store.approvals.next_expiry(),
            deps.outbox.next_release(),
            deps.tasks.next_due(),
            self._idle.due,
            self.next_beat(),
        )
        return min(filter(None, times), default=None)

    def next_beat(self) -> datetime | None:
        if self._deps.is_on_a_queue and not self._deps.unprompted_to:
            return None  # it could tell its guests nothing, and there may be thousands of them
        return next_beat(self._store.state(), self._deps.settings.heartbeat, self._now())

    def outranks_tasks(self) -> bool:
        """Whether anything that is waiting does."""
        is_reminder_due = self._is_due(self._deps.reminders.next_due())
        return is_reminder_due or self._store.inbox.next_beside_tasks() is not None

    async def outranks_tidying(self) -> bool:
        deps = self._deps
        return bool(self._is_due(deps.reminders.next_due()) or await deps.tasks.find_due())

    def is_pointless(self, turn: TurnState) -> bool:
        """A heartbeat that would hold up others or fail again, or the turn of a stopped task."""
        if turn.message.turn_kind != "heartbeat":
            return self._deps.progress.was_stopped(turn)
        others_wait = self._store.inbox.count("pending") > 1
        return self._deps.model.refused or turn.attempts > 0 or others_wait

    def _is_due(self, time: datetime | None) -> bool:
        return time is not None and time <= self._now()
