"""The open agents: opened on demand, each with its own task, and closed when room is needed."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

import anyio
import structlog
from anyio.abc import TaskGroup

from lucy.agent.agent import Agent
from lucy.clock import Clock
from lucy.errors import LucyError
from lucy.service.timers import Timers
from lucy.store.database import StorageError
from lucy.store.home import HomeStore
from lucy.store.mail import Outbox

log = structlog.get_logger()


@dataclass
class Seat:
    name: str
    agent: Agent | None = None  # while it is open
    failure: Exception | None = None  # why it would not open
    opened: anyio.Event = field(default_factory=anyio.Event)  # or failed to
    users: int = 0
    working: bool = True
    alarm: anyio.Event = field(default_factory=anyio.Event)
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)


class Pool:
    def __init__(
        self,
        open_agent: Callable[[str], Awaitable[Agent]],
        is_owed: Callable[[Outbox], bool],
        size: int,
        store: HomeStore,
        tasks: TaskGroup,
        clock: Clock,
    ) -> None:
        self._open_agent = open_agent
        self._is_owed = is_owed
        self._size = size
        self._store = store
        self._tasks = tasks
        self._clock = clock
        self._seats: dict[str, Seat] = {}  # least recently used first
        self._kept_closed: set[str] = set()
        self._queue = anyio.Lock()
        self._unseated = 0  # callers in the queue whose agent was not open
        self._crowded = False  # one of them waits, and every open agent is busy
        self._changed = anyio.Event()
        self.timers = Timers(self.wake, clock)

    def agents(self) -> list[Agent]:
        return [seat.agent for seat in self._seats.values() if seat.agent]

    def has(self, name: str) -> bool:
        return name in self._seats or name in self._kept_closed

    @asynccontextmanager
    async def use(self, name: str, *, brings_work: bool = False) -> AsyncIterator[Agent]:
        """What the block has committed is on disk once it has ended."""
        seat = await self._take_seat(name, brings_work)
        self._seats[name] = self._seats.pop(name)
        seat.users += 1
        try:
            if not seat.opened.is_set():
                await seat.opened.wait()
            if not seat.agent:
                raise seat.failure or LucyError("The daemon is stopping. Try again.")
            database = seat.agent.desk.store.database
            await (database.writable() if brings_work else database.after_upkeep())
            yield seat.agent
        finally:
            seat.users -= 1
            self._announce_change()
        await database.sync()

    def wake(self, name: str) -> None:
        """Have the agent look for work, opening it if need be."""
        seat = self._seats.get(name)
        if seat and not seat.scope.cancel_called:
            seat.working = True
            seat.alarm.set()
        else:
            self._tasks.start_soon(self._open_to_work, name)

    @asynccontextmanager
    async def closed(self, name: str) -> AsyncIterator[None]:
        """Close an agent, and keep it from being opened."""
        while name in self._kept_closed:
            await self._changed.wait()
        self._kept_closed.add(name)
        try:
            while seat := self._seats.get(name):
                if seat.users:
                    raise LucyError(f"{name} is in use. Try again when its senders are answered.")
                seat.scope.cancel()
                await self._changed.wait()
            yield
        finally:
            self._kept_closed.remove(name)
            self._announce_change()

    async def _open_to_work(self, name: str) -> None:
        try:
            async with self.use(name):
                self.wake(name)
        except Exception:
            log.error("agent.unopenable", agent=name, exc_info=True)
            self.timers.set(name, self._clock() + timedelta(minutes=5))

    async def _take_seat(self, name: str, brings_work: bool) -> Seat:
        """More work for an open agent waits behind those that have no seat, lest they starve."""
        while True:
            while self._is_closing(name):  # outside the queue, where it would hold up the others
                await self._changed.wait()
            seat = self._seats.get(name)
            if seat and not (brings_work and self._unseated):
                return seat
            unseated = not seat
            self._unseated += unseated
            try:
                if seat := await self._queue_for_seat(name):
                    return seat
            finally:
                self._unseated -= unseated

    async def _queue_for_seat(self, name: str) -> Seat | None:
        async with self._queue:
            while not self._is_closing(name):
                if name not in self._seats and len(self._seats) < self._size:
                    self._seats[name] = Seat(name)
                    self._tasks.start_soon(self._host, self._seats[name])
                if seat := self._seats.get(name):
                    return seat
                self._crowded = not self._close_one()
                try:
                    await self._changed.wait()
                finally:
                    self._crowded = False
        return None

    def _is_closing(self, name: str) -> bool:
        seat = self._seats.get(name)
        return seat.scope.cancel_called if seat else name in self._kept_closed

    def _close_one(self) -> bool:
        """Whether a seat is on its way to being free."""
        if any(seat.scope.cancel_called for seat in self._seats.values()):
            return True
        resting = (s for s in self._seats.values() if not s.users and not s.working)
        if seat := next(resting, None):
            seat.scope.cancel()
        return seat is not None

    def _give_way(self, seat: Seat) -> bool:
        """Between two events, an agent that nobody is waiting on goes to the back of the line."""
        if not self._crowded or seat.users:
            return False
        self._crowded = False
        seat.scope.cancel()
        self.wake(seat.name)
        return True

    async def _host(self, seat: Seat) -> None:
        structlog.contextvars.clear_contextvars()
        structlog.contextvars.bind_contextvars(agent=seat.name)
        try:
            with seat.scope:
                seat.agent = agent = await self._open(seat.name)
                seat.opened.set()
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(agent.desk.mind.index.run)
                    await self._serve(seat, agent)
        except Exception as error:
            seat.failure = error
            if seat.agent:
                log.error("agent.crashed", exc_info=True)
        finally:
            seat.scope.cancel()  # nobody may take the seat while it closes
            seat.opened.set()
            if seat.agent:
                with anyio.CancelScope(shield=True):
                    await self._close(seat.agent)
            del self._seats[seat.name]
            self._announce_change()

    async def _open(self, name: str) -> Agent:
        # If the daemon dies while this agent is open, the next one opens it at once.
        await self._store.database.writable()
        self._store.set_wake(name, self._clock(), self._clock())
        await self._store.database.sync()
        return await self._open_agent(name)

    async def _close(self, agent: Agent) -> None:
        with suppress(StorageError):
            await agent.desk.store.database.sync()
            await self._store.database.after_upkeep()
            owing = self._is_owed(agent.desk.store.outbox)  # the next start sends it
            now = self._clock()
            self._store.set_wake(agent.name, now if owing else agent.next_wake(), now)
        with suppress(StorageError):
            await agent.desk.mind.aclose()

    async def _serve(self, seat: Seat, agent: Agent) -> None:
        while True:
            seat.alarm = anyio.Event()
            try:
                await agent.work(partial(self._give_way, seat))
                await agent.desk.store.database.sync()
                wake = agent.next_wake()
            except Exception as error:  # one agent's trouble is not the daemon's
                log.error("agent.failed", exc_info=True)
                known = isinstance(error, LucyError)
                wake = agent.hold(error if known else LucyError("Internal error: see the log."))
            self.timers.set(agent.name, wake)
            seat.working = seat.alarm.is_set()
            self._announce_change()
            await seat.alarm.wait()

    def _announce_change(self) -> None:
        self._changed.set()
        self._changed = anyio.Event()
