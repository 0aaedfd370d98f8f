"""Telling subscribers what to read again. The topics follow from the tables that a commit wrote."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress

import anyio

from lucy.agent.agent import Agent
from lucy.errors import StorageError
from lucy.events import Changed
from lucy.service.subscribers import Subscribers

GATHER = 0.03  # seconds for which a burst of commits becomes one event
REST = 0.15  # seconds between events, while commits go on
LOOK_EVERY = 2  # seconds, in the folders of skills

# Each topic, and the tables that it is read from. No method that only reads may write to these.
_TABLES = {
    "conversation": ("record", "event", "outgoing", "file", "recalled", "call"),
    "context": ("entry", "block", "state"),
    "core": ("block", "change"),
    "archive": ("record", "fact", "restatement", "digest", "change"),
    "schedules": ("schedule",),
    "tasks": ("task",),
    "approvals": ("approval",),
    "lessons": ("lesson", "link", "episode"),
    "skills": ("skill_version", "skill_pin", "lesson"),
    "handovers": ("handover",),
    "spend": ("spend",),
    "pairings": ("pairing",),
}
_FOR_EVERYONE = {"agents", "handovers", "spend", "pairings"}


class Changes:
    """While nobody listens, it costs a commit one test."""

    def __init__(self, subscribers: Subscribers, glance: Callable[[str], object]) -> None:
        self._subscribers = subscribers
        self._glance = glance
        self._loop = asyncio.get_running_loop()
        self._untold: defaultdict[str | None, set[str]] = defaultdict(set)  # by agent
        self._glances: dict[str, object] = {}  # as they were last told
        self._noted = anyio.Event()

    def committed(self, agent: str | None, tables: set[str]) -> None:
        """In an agent's file, or with None in the home's. Any thread may call it."""
        if self._subscribers.of_changes:
            topics = [topic for topic, read in _TABLES.items() if not tables.isdisjoint(read)]
            if topics:
                self._loop.call_soon_threadsafe(self.note, agent, topics)
        else:
            self._glances.clear()

    def note(self, agent: str | None, topics: Iterable[str]) -> None:
        """For a change that is no commit, such as a folder that comes or goes."""
        self._untold[agent].update(topics)
        self._noted.set()

    async def run(self) -> None:
        while True:
            await self._noted.wait()
            await anyio.sleep(GATHER)
            untold, self._untold, self._noted = self._untold, defaultdict(set), anyio.Event()
            shared = set().union(*untold.values()) & _FOR_EVERYONE
            if [name for name in untold if name and self._looks_different(name)]:
                shared.add("agents")
            for subscriber, agent in self._subscribers.of_changes.items():
                if topics := shared | untold.get(agent, set()):
                    subscriber.send(Changed(sorted(topics)))
            await anyio.sleep(REST)

    async def watch_skills(self, open_agents: Callable[[], list[Agent]]) -> None:
        """A person's skill is a folder, which a command or an editor changes with no commit."""
        seen: dict[str, object] = {}
        while True:
            await anyio.sleep(LOOK_EVERY)
            heard, before, seen = {*self._subscribers.of_changes.values()}, seen, {}
            for agent in open_agents():
                if agent.name in heard and not agent.store.database.is_locked():
                    with suppress(StorageError):
                        seen[agent.name] = skills = agent.memory.skills.scan()
                        if skills != before.get(agent.name, skills):
                            self.note(agent.name, ["skills"])

    def _looks_different(self, name: str) -> bool:
        before = self._glances.get(name)
        with suppress(StorageError):
            self._glances[name] = self._glance(name)
        return self._glances.get(name) != before
