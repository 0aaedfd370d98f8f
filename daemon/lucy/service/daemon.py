"""The daemon: owns a home, and wires its agents to a model, tools and listeners."""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    closing,
)
from datetime import datetime
from functools import cache, partial
from typing import Protocol

import anyio
import anyio.abc
from anyio.to_thread import run_sync

from lucy.agent.agent import Agent
from lucy.agent.context.budget import TokenBudget
from lucy.agent.deps import AgentDeps
from lucy.agent.people import is_guests
from lucy.agent.tools import as_configured, built_in_tools, core_specs, guests_tools
from lucy.agent.tools.web import web_tools
from lucy.clock import Clock, living_in, system_clock
from lucy.errors import LucyError, first_of
from lucy.home import DEFAULT_AGENT, Home
from lucy.learning.chores import CHORES
from lucy.learning.code.tools import CodeSkills
from lucy.logs import log
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.experience import Experience
from lucy.memory.search.catalogue import Catalogue
from lucy.memory.skills import Library
from lucy.model.embeddings import make_embedder
from lucy.model.gateway import Gateway
from lucy.model.litellm_compat import load_litellm
from lucy.model.messages import Json
from lucy.model.models import Models
from lucy.model.spend import SpendCaps
from lucy.model.voice import make_transcriber
from lucy.prompts import Prompts
from lucy.service.agent_calls import AgentCalls
from lucy.service.allocator import give_back_memory, keep_the_heap_small
from lucy.service.changes import Changes
from lucy.service.chats.people import ChatPeople
from lucy.service.chats.places import OwnerPlaces
from lucy.service.chats.status import ChatStatus
from lucy.service.delivery import Delivery
from lucy.service.glance import glance_at
from lucy.service.handovers import HandoverNotices
from lucy.service.intake import Intake
from lucy.service.notifier import Notifier
from lucy.service.pool import Pool
from lucy.service.subscribers import Subscribers
from lucy.service.templates import Templates
from lucy.service.transfers import Transfers
from lucy.settings.credentials import private_folders
from lucy.settings.schema import check_settings
from lucy.settings.sources import fingerprints, read_raw
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.home import HomeStore
from lucy.store.vectors.chroma_server import ChromaServer
from lucy.store.vectors.index import VectorIndex
from lucy.toolbox.mcp.servers import Servers
from lucy.toolbox.plugins import Plugins
from lucy.toolbox.sandbox import Sandbox
from lucy.toolbox.toolbox import Toolbox, ToolSource

SLIM_EVERY = 60  # seconds


class HttpChannel(Protocol):
    url: str | None  # while it is listening

    def invitation(self) -> Json:
        """Starts listening if need be."""


class Daemon:
    http: HttpChannel  # its channel supplies it

    def __init__(
        self, home: Home, store: HomeStore, tasks: anyio.abc.TaskGroup, clock: Clock
    ) -> None:
        raw = read_raw(home)
        self.home = home
        self.clock = clock
        self.started = clock()
        self.last_erasure: datetime | None = None
        self.settings = settings = check_settings(raw)
        self.fingerprints = fingerprints(raw)
        self.stopping = anyio.Event()
        self.jobs: dict[str, anyio.CancelScope] = {}  # by the agent that is on a suite
        self.transfers: defaultdict[str, Transfers] = defaultdict(Transfers)  # by agent
        labels = (queue.label for queue in settings.queues)
        self.queue_problems: dict[str, str | None] = dict.fromkeys(labels, "Not connected yet.")
        self.subscribers = Subscribers()
        self.chats = {chat.label: ChatStatus(chat.label, chat.service) for chat in settings.chats}
        self.people = ChatPeople(settings.chats, store, clock)
        self.places = OwnerPlaces(self.people, store)
        self.delivery = Delivery(self.agent, self.subscribers, settings, self.places, tasks, clock)
        prompts = Prompts(home.prompts)
        self.ledger = store.ledger
        self.caps = SpendCaps(store.ledger, settings.budget, clock)
        self.models = Models(settings, prompts, self.caps, tasks, self.subscribers.broadcast, clock)
        self.model = self.models.gateway()
        self._embedder = make_embedder(settings.embedding, self.subscribers.broadcast, self.caps)
        self._transcriber = make_transcriber(settings.voice, self.subscribers.broadcast, self.caps)
        self.chroma = ChromaServer.named_in(settings.chroma, home)
        self._catalogue = Catalogue(self._embedder)
        self._servers = Servers(home.mcp_servers, prompts)
        tools = [as_configured(tool, settings, prompts) for tool in built_in_tools()]
        tools += web_tools(settings.web)
        self.toolbox = Toolbox(tools, [Plugins(home.tools), self._servers], prompts)
        self.sandbox = Sandbox(settings.workspace, [home.path, *private_folders()])
        self._prompts = {False: prompts, True: Prompts(home.prompts, for_guests=True)}
        self.budget = cache(self._budget)
        self.budget(self.model)  # refuses a window that is too small
        self.store = store
        self.deleting = anyio.Lock()  # there is one place for trash
        tasks.start_soon(self._servers.run)
        self._library = Library(home, settings.skills)
        glance, room = partial(glance_at, self.delivery), settings.agents.max_open
        self.pool = Pool(self._open_agent, self._is_owed, glance, room, store, tasks, clock)
        self.changes = Changes(self.subscribers, self.pool.glances)
        store.database.on_commit = partial(self.changes.committed, None)
        self.templates = Templates(home, settings.channels, self._embedder, self.pool.wake_to_index)
        self.handovers = HandoverNotices(home, self.agent, prompts, tasks)
        self.intake = Intake(self.agent, self.pool.wake, self.delivery)
        self._agent_calls = AgentCalls(self.intake)
        if settings.notify.command or settings.notify.urls:
            self.delivery.notify = Notifier(settings.notify, self.delivery, tasks)

    def agent(self, name: str, *, create: bool = False) -> AbstractAsyncContextManager[Agent]:
        if not create:
            self.home.existing_agent(name)
        return self.pool.use(name, brings_work=create)

    async def resume(self) -> None:
        """Set every agent's timer, and load what the first turn would otherwise wait for."""
        self.home.clear_leftovers()
        wakes, seen = self.store.wakes(self.clock()), self.store.glances()
        for name in self.home.agents():
            # One that was never seen may have been copied in, and one with no time may have been
            # closed while heartbeats were off.
            unknown = name not in seen or (not wakes[name] and self.settings.heartbeat.every)
            self.pool.timers.set(name, self.clock() if unknown else wakes[name])
        self.pool.wake(DEFAULT_AGENT)
        async with anyio.create_task_group() as loading:
            loading.start_soon(load_litellm)
            try:
                await self._embedder.load()
            except LucyError as error:
                log.warning("embedder.unavailable", reason=str(error))
        if self.chroma:
            await run_sync(self.chroma.sweep)

    async def slim_down(self) -> None:
        while True:
            await anyio.sleep(SLIM_EVERY)
            self._embedder.unload_if_unused()
            for transfers in self.transfers.values():
                transfers.expire()
            await run_sync(VectorIndex.stop_idle_process)
            give_back_memory()

    async def _open_agent(self, name: str) -> Agent:
        is_new = not self.home.has_agent(name)
        async with self.templates.opening(name):
            store = await run_sync(AgentStore, self.home.agent(name))
        try:
            memory = AgentMemory(store, self._embedder, self.clock, self.chroma, self._library)
            deps = await self._refit(self._assemble(name, memory))
            self.delivery.dispatch(name, store)  # whatever a crash left unsent
            self.templates.note_opened(name)
            agent = Agent(deps, CHORES, self._refit)
            store.database.on_commit = partial(self.changes.committed, name)  # opening is no change
            if is_new:
                self.changes.note(name, ["agents"])
            return agent
        except BaseException:
            await store.aclose()
            raise

    async def _refit(self, deps: AgentDeps) -> AgentDeps:
        """The same, unless the agent's template or its people have changed."""
        name, store, memory = deps.name, deps.store, deps.memory
        if name == DEFAULT_AGENT:
            return deps
        self.handovers.look_in(name, store)
        wanted = store.state().template
        if wanted != (memory.template and memory.template.name):
            try:
                memory.inherit(await self.templates.get(wanted, name) if wanted else None)
            except LucyError as error:
                memory.inherit(None)
                return self._assemble(name, memory, problem=str(error))
        elif deps.is_guests == is_guests(name, store, self.settings.queues) and not deps.problem:
            return deps
        return await self._refit(self._assemble(name, memory))

    def _budget(self, model: Gateway, for_guests: bool = False) -> TokenBudget:
        return TokenBudget(model, core_specs(for_guests=for_guests), self._prompts[for_guests])

    def _is_owed(self, store: AgentStore) -> bool:
        return self.delivery.is_owed(store) or bool(store.handovers.untold())

    def _assemble(self, name: str, memory: AgentMemory, problem: str | None = None) -> AgentDeps:
        store, for_guests = memory.store, is_guests(name, memory.store, self.settings.queues)
        inherited = memory.template.store.state().model if memory.template else None
        model = self.models.router(name, store.state().model or inherited)
        kinds = self.settings.learning.kinds_for(small=model.profile.small)
        sources: list[ToolSource] = [self.toolbox]
        if "code" in kinds:
            sources.append(CodeSkills(store.lessons, self.toolbox, self.sandbox, self.settings))
        budget = self.budget(model.main, for_guests)
        return AgentDeps(
            name=name,
            memory=memory,
            model=model,
            caps=self.caps,
            toolbox=Toolbox(guests_tools() if for_guests else (), sources, budget.prompts),
            sandbox=self.sandbox,
            transcriber=self._transcriber,
            catalogue=self._catalogue,
            experience=Experience(store.lessons, self._catalogue, kinds),
            ask=partial(self._agent_calls.ask, name),
            budget=budget,
            settings=self.settings,
            publish=partial(self.delivery.publish, name, store),
            unprompted_to=self.delivery.unprompted_channel(name),
            problem=problem,
        )


@asynccontextmanager
async def run_daemon(home: Home, clock: Clock = system_clock) -> AsyncIterator[Daemon]:
    """Leaving the block stops every agent. An interrupted turn resumes at the next start."""
    keep_the_heap_small()
    home.create()
    with (
        home.owned("or set LUCY_HOME to another folder"),
        living_in(check_settings(read_raw(home)).user.zone),
        closing(HomeStore(home.database)) as store,
    ):
        try:
            async with AsyncExitStack() as afterwards, anyio.create_task_group() as tasks:
                daemon = Daemon(home, store, tasks, clock)
                afterwards.callback(daemon.templates.close)
                tasks.start_soon(daemon.resume)
                tasks.start_soon(daemon.slim_down)
                tasks.start_soon(daemon.changes.run)
                tasks.start_soon(daemon.changes.watch_skills, daemon.pool.agents)
                tasks.start_soon(daemon.pool.timers.watch_clock)
                try:
                    yield daemon
                finally:
                    daemon.pool.timers.stop()
                    tasks.cancel_scope.cancel()
        except* LucyError as refusals:
            raise first_of(refusals) from None
