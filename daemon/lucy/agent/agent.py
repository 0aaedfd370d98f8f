"""An agent: takes messages into its inbox, and does whatever is due, one thing at a time."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta

import anyio
import structlog

from lucy.agent.attempts import Attempts
from lucy.agent.deps import AgentDeps
from lucy.agent.idle import Chore, Idle
from lucy.agent.journal import Journal
from lucy.agent.priorities import Priorities
from lucy.agent.schedules.heartbeat import beat
from lucy.agent.stalls import Stall, back_off, explain_any_cap, explain_any_outage, stall_for
from lucy.agent.turn import Turn
from lucy.clock import speaking_from, was_set_back
from lucy.errors import LucyError, QueuedError, StorageError, first_of
from lucy.events import Done
from lucy.logs import log
from lucy.memory.forgetting.erase import scrub
from lucy.memory.search.query import clean
from lucy.messages import Incoming, TurnState
from lucy.model.failures import CapError, OutageError
from lucy.store.rows import Task

# Called before each piece of work. An open agent may become a guest's, or get a template.
Refit = Callable[[AgentDeps], Awaitable[AgentDeps]]
TEMPLATE_RETRY = timedelta(minutes=5)


class Agent:
    def __init__(self, deps: AgentDeps, chores: Sequence[Chore], refit: Refit) -> None:
        self.name = deps.name
        self.store = deps.store
        self.memory = deps.memory
        self.stall: Stall | None = None
        self.activity: str | None = None  # a message's kind, or "tidying"
        self._turn: TurnState | None = None  # the one that is running, or ran last
        self._now = deps.memory.clock
        self._scope = anyio.CancelScope()
        self._is_restarting = False  # the running turn was cancelled only to be tried afresh
        self._progress = anyio.Event()
        self._working = anyio.Lock()
        self._stalls = 0
        self._last_clock_reading = self.store.state().last_woken
        self._chores = chores
        self._refit = refit
        self._work_with(deps)
        if not self.store.state().last_woken:
            self.store.set_state(last_woken=self._now())
        deps.memory.core.refresh_head()

    def take(self, message: Incoming, refusal: str | None = None) -> None:
        """Commit a message to the inbox. With a `refusal` it is parked there, for that reason."""
        if refusal:
            self.store.inbox.add(message, parked=refusal)
            return
        if not self.store.inbox.has_pending():  # recall will want it once the disk is done
            self.memory.index.active.prefetch(clean(message.text))
        with self.store.transaction():
            is_loop = self.deps.loops.add_to_inbox(message).state == "parked"
            self.store.set_state(last_woken=self._now(), idle_beats=0)
        if is_loop:
            self.deps.loops.tell_owner("replies")
        if message.rights == "owner":  # they are awake
            self.deps.outbox.release()
        self.interrupt(tasks_too=message.rights == "owner")
        explain_any_cap(self.deps, self.stall)

    def count(self, state: str) -> int:
        """Of the messages that are "pending" or "parked"."""
        return self.store.inbox.count(state)

    async def room(self, depth: int) -> None:
        """Wait until fewer messages than that are pending."""
        while self.store.inbox.count("pending") >= depth:
            await self._progress.wait()

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        """Lets a running turn finish. A turn in flight could write back what is being erased."""
        self.interrupt(tasks_too=True)
        async with self._working:
            try:
                yield
            finally:
                self.idle.after_a_while()
                self._tell_waiters()

    def retry_now(self) -> None:
        self.stall = None

    async def answer(self, key: str) -> TurnState:
        """Wait for the turn that reads an accepted message to end."""
        inbox = self.store.inbox
        while (turn := inbox.find(key)) and (turn := inbox.lookup(turn.read_with) or turn):
            if turn.state == "done":
                return turn
            if turn.state == "parked":
                reason = turn.error or "Each try stopped the daemon."
                raise LucyError(f"The message failed three times and was parked. {reason}")
            if self.stall:
                kept = "Your message is kept, and will be answered as soon as possible."
                raise QueuedError(f"{self.stall.reason} {kept}", key)
            await self._progress.wait()
        raise LucyError("The message was forgotten before it could be answered.")

    def unpark(self, turn: TurnState) -> None:
        turn.state, turn.error, turn.last_calls, turn.ending = "pending", None, None, False
        turn.attempts = turn.steps = turn.repeats = 0
        self.store.inbox.save(turn)
        self.retry_now()

    def drop(self, turn: TurnState) -> None:
        """Its key stays, so that sending it again starts no second turn."""
        turn.state, turn.error, turn.stopped = "done", None, True
        with self.store.transaction():
            self.store.inbox.save(turn)
            self.store.window.remove_event(turn.id)
            files = self.store.files.of_event(turn.id)
            self.store.files.remove(file.id for file in files if file.state == "new")

    @property
    def running(self) -> TurnState | None:
        return None if self.activity in (None, "tidying") else self._turn

    def cancel(self, key: str | None = None) -> bool:
        """Stops the turn of that message, begun or not. With no key it is the running one, or the
        owner's that waits for the model to come back. A task then waits to be resumed."""
        running = self.running
        turn = self.store.inbox.find(key) if key else running or self._owners_stalled_turn()
        if turn and turn.read_with:
            turn = self.store.inbox.lookup(turn.read_with)
        if not turn or turn.state != "pending":
            return False
        if (task := self.deps.tasks.of(turn)) and task.state == "open":
            self.deps.tasks.wait(task, "resume")
        if running and running.id == turn.id:
            if key:  # the later messages that it was reading get a turn of their own
                running.fragments = []
            self._is_restarting = False
            self._scope.cancel()
        elif not task:
            self._withdraw(turn)
        return True

    def _owners_stalled_turn(self) -> TurnState | None:
        turn = self.store.inbox.next_beside_tasks() if self.stall else None
        is_asked = turn and turn.message.rights == "owner" and turn.message.kind != "schedule"
        return turn if is_asked else None

    def _withdraw(self, turn: TurnState) -> None:
        journal, running = Journal(self.deps, turn), self.running
        if turn.steps and not running:
            journal.stop()
        else:
            journal.withdraw()
        if running and any(later.id == turn.id for later in running.fragments):
            running.fragments = [later for later in running.fragments if later.id != turn.id]
            self._is_restarting = not self._scope.cancel_called  # the model has read it
            self._scope.cancel()
        if not self.store.inbox.has_pending():
            self.stall = None
        self._tell_waiters()

    def cancel_task(self, task: Task) -> None:
        self.deps.tasks.cancel(task)
        if self.running and (its := self.deps.tasks.of(self.running)) and its.has_ended:
            self._scope.cancel()

    def interrupt(self, *, tasks_too: bool = False) -> None:
        """Has its own business make way. A task's call with outside effects is left to finish."""
        is_between_calls = self.activity == "task" and self._turn and not self._turn.running_call
        if self.activity in ("heartbeat", "tidying") or (tasks_too and is_between_calls):
            self._scope.cancel()

    def prewarm(self) -> None:
        self.idle.prewarm(afresh=True)
        self.idle.due = self._now()

    def next_wake(self) -> datetime | None:
        if self.deps.problem or self.store.inbox.has_pending():
            return self._next_try(self.stall) if self.stall else self._now()
        return self.priorities.next_due()

    async def work(self, give_way: Callable[[], bool]) -> None:
        """Do everything that is due. After each turn, `give_way` may put the rest off."""
        handled = False
        async with self._working:
            with suppress(StorageError):  # it stays owed, and holds up no message
                await scrub(self.deps.memory)  # if forgetting was interrupted, or had to wait
        while True:
            async with self._working:
                if (deps := await self._refit(self.deps)) is not self.deps:
                    self._work_with(deps)
                if deps.problem:
                    self.stall = Stall(deps.problem, self._now(), self._now() + TEMPLATE_RETRY)
                    self._tell_waiters()
                    return
                self._follow_clock()
                if self.stall and not self.store.inbox.has_pending():
                    self.stall = None
                if not (due := self.next_wake()) or due > self._now() or (handled and give_way()):
                    return
                if self.store.database.is_locked():
                    await self.store.database.writable()
                elif turn := self.priorities.next_turn():
                    await self._handle(turn)
                    handled = True
                elif await self.priorities.start_what_is_due():
                    continue
                elif self.priorities.is_tidying_due():
                    await self._tidy()
                else:
                    self.store.inbox.add(beat(due))

    def hold(self, error: Exception) -> datetime:
        """Back off, and return the time of the next try."""
        seconds = back_off(error, self._stalls)
        self._stalls += 1
        self.stall = stall_for(error, self._now(), seconds)
        self._tell_waiters()
        explain_any_cap(self.deps, self.stall)
        explain_any_outage(self.deps, self.stall, error, seconds)
        return self.stall.until

    def _work_with(self, deps: AgentDeps) -> None:
        self.deps, self.stall = deps, None
        self.idle = Idle(deps, self._chores)
        self.priorities = Priorities(deps, self.idle)
        self._attempts = Attempts(deps)

    async def _tidy(self) -> None:
        """It may take minutes, so it makes way for a reminder or a task that falls due."""

        async def make_way() -> None:
            while not await self.priorities.outranks_tidying():
                await anyio.sleep(1)
            self._scope.cancel()

        try:
            with self._doing("tidying"):
                async with anyio.create_task_group() as watching:
                    watching.start_soon(make_way)
                    await self.idle.run()
                    watching.cancel_scope.cancel()
        except* LucyError as problems:
            raise first_of(problems) from None

    def _others_wait(self) -> bool:
        return self.priorities.outranks_tasks() or self._working.statistics().tasks_waiting > 0

    def _next_try(self, stall: Stall) -> datetime:
        """A schedule that falls due is as good a reason to try again as a new message."""
        due = self.store.schedules.first_due_after(stall.since)
        return min(stall.until, due or stall.until)

    def _follow_clock(self) -> None:
        """Whatever was put off while the clock was ahead would otherwise wait for it."""
        now = self._now()
        if was_set_back(self._last_clock_reading, now):
            self.stall, self.idle.due = None, now
            self.store.set_state(last_woken=now, paused_until=None)
        self._last_clock_reading = now
        self.deps.reminders.follow_clock()

    async def _handle(self, turn: TurnState) -> None:
        kind, abandon = turn.message.turn_kind, self.priorities.is_pointless(turn)
        self.stall, self._turn, began = None, turn, anyio.current_time()
        with structlog.contextvars.bound_contextvars(turn=turn.id):
            stopped = self._is_restarting = False
            try:
                with self._doing(kind) as scope, speaking_from(turn.message.zone):
                    if not abandon and await self._attempts.may_try(turn):
                        await self._run(turn)
                if scope.cancelled_caught and kind != "task":  # which goes on later
                    abandon |= kind == "heartbeat"
                    stopped = not (abandon or self._is_restarting)
            except (OutageError, StorageError) as error:
                abandon = kind == "heartbeat"
                if kind == "task" and isinstance(error, CapError):  # people may still have room
                    self.deps.progress.put_off(turn, error.until)
                elif not abandon:
                    self.hold(error)
            # What a failed commit changed in memory is not on disk.
            draft = turn.draft
            turn = replace(self.store.inbox.get(turn.id), fragments=turn.fragments)
            if abandon:
                Journal(self.deps, turn).close()
            elif stopped and turn.state == "pending":
                Journal(self.deps, turn).stop(draft)
            if turn.state != "pending":
                self.deps.publish(Done(kind, turn.acted, round(anyio.current_time() - began, 3)))
                self._finished(turn)

    async def _run(self, turn: TurnState) -> None:
        async with self._attempts.counted(turn):
            await self.store.database.sync()
            await self.store.database.writable()
            Journal(self.deps, turn).park_others()
            await Turn(self.deps, turn, self._others_wait).run()

    def _finished(self, turn: TurnState) -> None:
        log.info("turn.ended", kind=turn.message.kind, steps=turn.steps, state=turn.state)
        self._stalls = 0
        if turn.message.kind in ("heartbeat", "task") and not turn.acted:
            self.store.inbox.remove(turn.id)
        else:
            if not turn.message.task_id:
                self.idle.prewarm()
            self.idle.after_a_while()
        self._tell_waiters()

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
