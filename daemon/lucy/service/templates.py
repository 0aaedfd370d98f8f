"""The templates that guests' agents read. Each is opened once, for all of its guests.

That is beside the pool and only for reading, so a guest never waits for its template to get a
place or to finish a turn.
"""

from asyncio import Lock
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from weakref import WeakValueDictionary

from anyio.to_thread import run_sync

from lucy.errors import InvalidInputError, LucyError
from lucy.home import Home
from lucy.memory.template import Template
from lucy.model.embeddings import Embedder
from lucy.settings.chats.entry import ChatSettings
from lucy.settings.queues import QueueSettings
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.templates import guests_of, is_one_guests, template_problem


class Templates:
    def __init__(
        self,
        home: Home,
        entries: Iterable[QueueSettings | ChatSettings],
        embedder: Embedder,
        wake: Callable[[str], None],
    ) -> None:
        self._home = home
        self._named = {
            one.template: f"the {'chat' if isinstance(one, ChatSettings) else 'queue'} {one.label}"
            for one in entries
            if one.template
        }
        self._embedder = embedder
        self._wake = wake
        self._open: dict[str, Template] = {}
        self._waiting: defaultdict[str, set[str]] = defaultdict(set)  # guests, by what they lack
        self._locks: WeakValueDictionary[str, Lock] = WeakValueDictionary()

    def opening(self, name: str) -> Lock:
        """Held to create or open an agent's file, which two must not migrate at once."""
        return self._locks.setdefault(name, Lock())

    async def get(self, name: str, guest: str | None = None) -> Template:
        """If it raises, `guest` is woken when that agent is next opened."""
        if name not in self._open:
            async with self.opening(name):
                try:
                    self._open[name] = self._open.get(name) or await self._load(name)
                except LucyError:
                    self._waiting[name].update(filter(None, [guest]))
                    raise
        return self._open[name]

    def note_opened(self, name: str) -> None:
        for guest in self._waiting.pop(name, ()):
            if self._home.agent(guest).exists():
                self._wake(guest)

    async def problems(self) -> dict[str, str | None]:
        """Of those that the settings name, or that a guest has asked for."""
        found: dict[str, str | None] = {}
        for name in sorted({*self._named, *self._open, *filter(self._waiting.get, self._waiting)}):
            is_open = name in self._open
            found[name] = None if is_open else await run_sync(template_problem, self._home, name)
        return found

    async def release(self, name: str) -> None:
        """Before an agent is deleted, with `opening` held. One that is in use is refused."""
        if entry := self._named.get(name):
            raise InvalidInputError(
                f"{name} is the template of {entry}. Take it out of the settings first."
            )
        if name not in self._open and await run_sync(is_one_guests, self._home, name):
            return  # deleting each of a thousand guests must not read all the others
        if guests := await run_sync(guests_of, self._home, name):
            others = f" and {len(guests) - 1:,} more" if guests[1:] else ""
            raise InvalidInputError(
                f"{name} is the template of {guests[0]}{others}. Delete its guests' agents first."
            )
        if template := self._open.pop(name, None):
            await run_sync(template.store.close)

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].store.close()

    async def _load(self, name: str) -> Template:
        if problem := await run_sync(template_problem, self._home, name):
            raise InvalidInputError(problem)
        store = await run_sync(AgentStore, self._home.agent(name))
        return Template(store, self._embedder, partial(self._wake, name))
