"""An agent: takes events into its inbox, and does whatever is due, one thing at a time."""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

import anyio
import structlog

from lucy.agent import approvals, loops
from lucy.agent.attempt import attempt
from lucy.agent.deps import AgentDeps
from lucy.agent.idle import Chore, Idle
from lucy.agent.journal import Journal
from lucy.agent.schedules import reminders
from lucy.agent.schedules.heartbeat import beat, next_beat
from lucy.agent.speech import explain_the_cap
from lucy.clock import was_set_back
from lucy.errors import LucyError, QueuedError
from lucy.events import Done
from lucy.memory.forgetting.scrub import scrub
from lucy.model.failures import BusyError, CapError, OutageError, SetupError
from lucy.store.rows import InboxEvent
from lucy.store.sqlite.database import StorageError
from lucy.store.sqlite.mail import Letter

log = structlog.get_logger()


@dataclass(frozen=True)
class Stall:
    """Why the inbox is not moving, and when it will be tried again."""

    reason: str
    since: datetime
    until: datetime
    capped: bool = False


class Agent:
    def __init__(self, deps: AgentDeps, chores: Sequence[Chore] = ()) -> None:
        self.name = deps.name
        self.deps = deps
        self.store = deps.store
        self.memory = deps.memory
        self.stall: Stall | None = None
        self.activity: str | None = None  # an event's kind, or "tidying"
        self._store = deps.store
        self._now = deps.memory.clock
        self._scope = anyio.CancelScope()
        self._progress = anyio.Event()
        self._working = anyio.Lock()
        self._stalls = 0
        self._last_looked = self._store.state().last_woken  # at the clock
        self.idle = Idle(deps, chores)
        if not self._store.state().last_woken:
            self._store.set_state(last_woken=self._now())
        deps.memory.core.refresh_head()

    def take(self, event: InboxEvent) -> None:
        """Commit an event to the inbox. A key that is already there changes nothing."""
        with self._store.transaction():
            if self._store.inbox.state_of(event.key):
                return
            is_loop = loops.park_if_looping(self.deps, event)
            self._store.inbox.save(event)
            self._store.set_state(last_woken=self._now(), idle_beats=0)
        if is_loop:
            loops.tell_owner(self.deps, "replies")
        self._interrupt_own_business()
        self._explain_any_cap()

    async def room(self, depth: int) -> None:
        """Wait until fewer events than that are pending."""
        while self._store.inbox.count("pending") >= depth:
            await self._progress.wait()

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        """Lets a running turn finish. A turn in flight could write back what is being erased."""
        self._interrupt_own_business()
        async with self._working:
            try:
                yield
            finally:
                self.idle.after_a_while()
                self._tell_waiters()

    def retry_now(self) -> None:
        self.stall = None

    async def answer(self, key: str) -> list[Letter]:
        """Wait for the turn of an accepted message to end."""
        while self._store.inbox.state_of(key) == "pending":
            if self.stall:
                kept = "Your message is kept, and will be answered as soon as possible."
                raise QueuedError(f"{self.stall.reason} {kept}", key)
            await self._progress.wait()
        if (event := self._store.inbox.find(key)) and event.state == "parked":
            reason = event.error or "Each try stopped the daemon."
            raise LucyError(f"The message failed three times and was parked. {reason}")
        return self._store.outbox.of_event(event.id) if event else []

    def cancel(self) -> bool:
        running = self.activity not in (None, "tidying")
        if running:
            self._scope.cancel()
        return running

    def prewarm(self) -> None:
        self.idle.prewarm(afresh=True)
        self.idle.due = self._now()

    def next_wake(self) -> datetime | None:
        if self._store.inbox.has_pending():
            return self._next_try(self.stall) if self.stall else self._now()
        expiry = self._store.approvals.next_expiry()
        times = (self.idle.due, self.next_beat(), reminders.next_due(self.deps), expiry)
        return min((time for time in times if time), default=None)

    def next_beat(self) -> datetime | None:
        return next_beat(self._store.state(), self.deps.settings.heartbeat)

    async def work(self, give_way: Callable[[], bool]) -> None:
        """Do everything that is due: the inbox, then schedules, tidying and a heartbeat.

        After each turn, `give_way` may put the rest off.
        """
        handled = False
        async with self._working:
            with suppress(StorageError):  # it stays owed, and holds up no message
                await scrub(self.deps.memory)  # if forgetting was interrupted, or had to wait
        while True:
            async with self._working:
                self._follow_clock()
                if self.stall and not self._store.inbox.has_pending():
                    self.stall = None
                if not (due := self.next_wake()) or due > self._now() or (handled and give_way()):
                    return
                if self._store.database.is_locked():
                    await self._store.database.writable()
                elif event := self._store.inbox.next():
                    await self._handle(event)
                    handled = True
                elif due == reminders.next_due(self.deps):
                    reminders.fire_soonest(self.deps)
                elif due == self._store.approvals.next_expiry():
                    approvals.expire(self.deps)
                elif self.idle.due and self.idle.due <= self._now():
                    with self._doing("tidying"):
                        await self.idle.run()
                else:
                    self._store.inbox.save(beat(due))

    def hold(self, error: Exception) -> datetime:
        """Back off. A wrong key is retried far less eagerly than a server that is down."""
        first, factor, most = (15, 4, 86400) if isinstance(error, SetupError) else (2, 2, 300)
        seconds = min(first * factor ** min(self._stalls, 20), most)
        if isinstance(error, BusyError):
            seconds = max(seconds, error.retry_after or 0)
        self._stalls += 1
        until = self._now() + timedelta(seconds=seconds)
        if isinstance(error, CapError):
            self.stall = Stall(str(error), self._now(), error.until, capped=True)
        else:
            self.stall = Stall(str(error), self._now(), until)
        self._tell_waiters()
        self._explain_any_cap()
        if isinstance(error, OutageError):
            with suppress(StorageError):
                reminders.tell_of_delays(self.deps, self.stall.until)
        return self.stall.until

    def _next_try(self, stall: Stall) -> datetime:
        """A schedule that falls due is as good a reason to try again as a new message."""
        due = self._store.schedules.first_due_after(stall.since)
        return min(stall.until, due or stall.until)

    def _follow_clock(self) -> None:
        """Whatever was put off while the clock was ahead would otherwise wait for it."""
        now = self._now()
        if was_set_back(self._last_looked, now):
            self.stall, self.idle.due = None, now
            self._store.set_state(last_woken=now, paused_until=None)
        self._last_looked = now
        reminders.follow_clock(self.deps)

    def _explain_any_cap(self) -> None:
        if self.stall and self.stall.capped:
            with suppress(StorageError):
                explain_the_cap(self.deps, self.stall.until)

    async def _handle(self, event: InboxEvent) -> None:
        is_beat = event.kind == "heartbeat"
        abandon = is_beat and self._beat_is_pointless(event)
        self.stall, began = None, anyio.current_time()
        with structlog.contextvars.bound_contextvars(turn=event.id):
            try:
                with self._doing(event.kind) as scope:
                    if not abandon:
                        await attempt(self.deps, event)
                abandon |= scope.cancelled_caught
            except (OutageError, StorageError) as error:
                abandon = is_beat
                if not is_beat:
                    self.hold(error)
            if abandon:
                Journal(self.deps, self._store.inbox.get(event.id)).close()
            event = self._store.inbox.get(event.id)
            if event.state != "pending":
                seconds = round(anyio.current_time() - began, 3)
                self.deps.publish(Done(event.kind, event.acted, seconds))
                self._finished(event)

    def _beat_is_pointless(self, event: InboxEvent) -> bool:
        return (
            self.deps.model.refused or event.attempts > 0 or self._store.inbox.count("pending") > 1
        )

    def _finished(self, event: InboxEvent) -> None:
        log.info("turn.ended", kind=event.kind, steps=event.steps, state=event.state)
        self._stalls = 0
        if event.kind == "heartbeat" and not event.acted:
            self._store.inbox.remove(event.id)
        else:
            self.idle.prewarm()
            self.idle.after_a_while()
        self._tell_waiters()

    def _interrupt_own_business(self) -> None:
        if self.activity in ("heartbeat", "tidying"):
            self._scope.cancel()

    @contextmanager
    def _doing(self, activity: str) -> Iterator[anyio.CancelScope]:
        self.activity = activity
        try:
            with anyio.CancelScope() as self._scope:
                yield self._scope
        finally:
            self.activity = None

    def _tell_waiters(self) -> None:
        self._progress.set()
        self._progress = anyio.Event()


async def retry_scrub(deps: AgentDeps) -> datetime | None:
    """An agent tries an owed scrub whenever it wakes, so this only has it wake."""
    return deps.memory.clock() + timedelta(minutes=1) if deps.store.state().scrubbing else None
