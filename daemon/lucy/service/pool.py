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
from lucy.errors import LucyError, StorageError
from lucy.logs import log
from lucy.model.messages import Json
from lucy.service.timers import Timers
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.home import HomeStore


@dataclass
class OpenAgent:
    name: str
    agent: Agent | None = None  # while it is open
    failure: Exception | None = None  # why it would not open
    opened: anyio.Event = field(default_factory=anyio.Event)  # or failed to
    users: int = 0
    working: bool = True
    is_put_away: bool = False  # the home knows all that it must, and its file is closing
    alarm: anyio.Event = field(default_factory=anyio.Event)
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)


class Pool:
    def __init__(
        self,
        open_agent: Callable[[str], Awaitable[Agent]],
        is_owed: Callable[[AgentStore], bool],
        glance: Callable[[Agent], Json],
        size: int,
        store: HomeStore,
        tasks: TaskGroup,
        clock: Clock,
    ) -> None:
        self._load = open_agent
        self._is_owed = is_owed
        self._glance = glance
        self._size = size
        self._store = store
        self._tasks = tasks
        self._clock = clock
        self._open_agents: dict[str, OpenAgent] = {}  # least recently used first
        self._kept_closed: set[str] = set()
        self._queue = anyio.Lock()
        self._unopened = 0  # callers in the queue whose agent was not open
        self._crowded = False  # one of them waits, and every open agent is busy
        self._changed = anyio.Event()
        self.timers = Timers(self.wake, clock)

    def agents(self) -> list[Agent]:
        entries = self._open_agents.values()
        return [entry.agent for entry in entries if entry.agent and not entry.is_put_away]

    def glances(self, name: str | None = None) -> dict[str, Json]:
        """What waits in each agent, or in that one. None is opened for it."""
        wanted = (agent for agent in self.agents() if name in (None, agent.name))
        return self._store.glances(name) | {agent.name: self._glance(agent) for agent in wanted}

    def has(self, name: str) -> bool:
        return name in self._open_agents or name in self._kept_closed

    @asynccontextmanager
    async def use(self, name: str, *, brings_work: bool = False) -> AsyncIterator[Agent]:
        """What the block has committed is on disk once it has ended."""
        entry = await self._reserve(name, brings_work)
        self._open_agents[name] = self._open_agents.pop(name)
        entry.users += 1
        try:
            if not entry.opened.is_set():
                await entry.opened.wait()
            if not entry.agent:
                raise entry.failure or LucyError("The daemon is stopping. Try again.")
            database = entry.agent.store.database
            await (database.writable() if brings_work else database.after_upkeep())
            yield entry.agent
        finally:
            entry.users -= 1
            self._announce_change()
        await database.sync()

    def wake(self, name: str) -> None:
        """Have the agent look for work, opening it if need be."""
        entry = self._open_agents.get(name)
        if entry and not entry.scope.cancel_called:
            entry.working = True
            entry.alarm.set()
        else:
            self._tasks.start_soon(self._open_to_work, name)

    def wake_to_index(self, name: str) -> None:
        """The same, with its indexing, which otherwise wakes only for its own writes."""
        if (entry := self._open_agents.get(name)) and entry.agent:
            entry.agent.memory.index.wake()
        self.wake(name)

    @asynccontextmanager
    async def closed(self, name: str) -> AsyncIterator[None]:
        """Close an agent, and keep it from being opened."""
        while name in self._kept_closed:
            await self._changed.wait()
        self._kept_closed.add(name)
        try:
            while entry := self._open_agents.get(name):
                if entry.users:
                    raise LucyError(f"{name} is in use. Try again when its senders are answered.")
                entry.scope.cancel()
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

    async def _reserve(self, name: str, brings_work: bool) -> OpenAgent:
        """Agents that are not open yet go first, so that busy ones cannot starve them."""
        while True:
            while self._is_closing(name):  # outside the queue, where it would hold up the others
                await self._changed.wait()
            entry = self._open_agents.get(name)
            if entry and not (brings_work and self._unopened):
                return entry
            unopened = not entry
            self._unopened += unopened
            try:
                if entry := await self._wait_for_room(name):
                    return entry
            finally:
                self._unopened -= unopened

    async def _wait_for_room(self, name: str) -> OpenAgent | None:
        async with self._queue:
            while not self._is_closing(name):
                if name not in self._open_agents and len(self._open_agents) < self._size:
                    self._open_agents[name] = OpenAgent(name)
                    self._tasks.start_soon(self._host, self._open_agents[name])
                if entry := self._open_agents.get(name):
                    return entry
                self._crowded = not self._close_one()
                try:
                    await self._changed.wait()
                finally:
                    self._crowded = False
        return None

    def _is_closing(self, name: str) -> bool:
        entry = self._open_agents.get(name)
        return entry.scope.cancel_called if entry else name in self._kept_closed

    def _close_one(self) -> bool:
        """Whether an agent is closing, which will make room."""
        if any(entry.scope.cancel_called for entry in self._open_agents.values()):
            return True
        resting = (s for s in self._open_agents.values() if not s.users and not s.working)
        if entry := next(resting, None):
            entry.scope.cancel()
        return entry is not None

    def _give_way(self, entry: OpenAgent) -> bool:
        """Between two events, an agent that nobody is waiting on goes to the back of the line."""
        if not self._crowded or entry.users:
            return False
        self._crowded = False
        entry.scope.cancel()
        self.wake(entry.name)
        return True

    async def _host(self, entry: OpenAgent) -> None:
        structlog.contextvars.clear_contextvars()
        structlog.contextvars.bind_contextvars(agent=entry.name)
        try:
            with entry.scope:
                entry.agent = agent = await self._open(entry.name)
                entry.opened.set()
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(agent.memory.index.run)
                    await self._serve(entry, agent)
        except Exception as error:
            entry.failure = error
            if entry.agent:
                log.error("agent.crashed", exc_info=True)
        finally:
            entry.scope.cancel()  # nobody may use it while it closes
            entry.opened.set()
            if entry.agent:
                with anyio.CancelScope(shield=True):
                    await self._close(entry, entry.agent)
            del self._open_agents[entry.name]
            self._announce_change()

    async def _open(self, name: str) -> Agent:
        # If the daemon dies while this agent is open, the next one opens it at once.
        await self._store.database.writable()
        self._store.set_wake(name, self._clock(), self._clock())
        await self._store.database.sync()
        return await self._load(name)

    async def _close(self, entry: OpenAgent, agent: Agent) -> None:
        with suppress(StorageError):
            await agent.store.database.sync()
            await self._store.database.after_upkeep()
            owing = self._is_owed(agent.store)  # the next start sends it
            now = self._clock()
            with self._store.database.transaction():
                self._store.set_wake(agent.name, now if owing else agent.next_wake(), now)
                self._store.set_glance(agent.name, self._glance(agent))
        entry.is_put_away = True
        with suppress(StorageError):
            await agent.memory.aclose()

    async def _serve(self, entry: OpenAgent, agent: Agent) -> None:
        while True:
            entry.alarm = anyio.Event()
            try:
                await agent.work(partial(self._give_way, entry))
                await agent.store.database.sync()
                wake = agent.next_wake()
            except Exception as error:  # one agent's trouble is not the daemon's
                log.error("agent.failed", exc_info=True)
                known = isinstance(error, LucyError)
                wake = agent.hold(error if known else LucyError("Internal error: see the log."))
            self.timers.set(agent.name, wake)
            entry.working = entry.alarm.is_set()
            self._announce_change()
            await entry.alarm.wait()

    def _announce_change(self) -> None:
        self._changed.set()
        self._changed = anyio.Event()
