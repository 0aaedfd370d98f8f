"""Telling the owner that a guest's agent has handed a conversation over.

The notice is an unprompted message of main. It is in no turn and no index, so that main's model
never reads a stranger's words. Its fingerprint keeps a crash from sending it twice.
"""

import hashlib
from contextlib import suppress

import anyio
from anyio.abc import TaskGroup

from lucy.agent.agent import Agent
from lucy.agent.people import one_line
from lucy.errors import LucyError, NoAgentError
from lucy.home import DEFAULT_AGENT, Home
from lucy.logs import log
from lucy.memory.forgetting.erase import scrub
from lucy.model.tokens import both_ends
from lucy.prompts import Prompts
from lucy.service.channel import UseAgent
from lucy.store.rows import Handover, Record
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.handovers import MARKER

LONGEST_QUOTE = 200  # tokens
PAUSE = 5  # seconds between tries, while a disk is full or locked
_PATIENCE = 5  # seconds for which another program may hold up a scrub


class HandoverNotices:
    """It holds one agent at a time, since the pool may have room for no more."""

    def __init__(self, home: Home, use_agent: UseAgent, prompts: Prompts, tasks: TaskGroup) -> None:
        self._home = home
        self._use_agent = use_agent
        self._prompts = prompts
        self._tasks = tasks
        self._telling: set[str] = set()
        self._copying = anyio.Lock()  # or words could reach main just after they were forgotten

    def agents(self) -> list[str]:
        """Those with an open hand-over, the longest waiting first."""
        marked = []
        for marker in self._home.path.glob(f"agents/*/{MARKER}"):
            with suppress(OSError):
                marked.append((marker.stat().st_mtime_ns, marker.parent.name))
        return [name for _, name in sorted(marked)]

    def look_in(self, name: str, store: AgentStore) -> None:
        with suppress(OSError):  # a full disk; the next look tries again
            store.handovers.update_marker()
        if name not in self._telling and store.handovers.untold():
            self._telling.add(name)
            self._tasks.start_soon(self._tell_of_all, name)

    async def withdraw(self, name: str, *, deleted: bool = False) -> None:
        """Erases a guest's words from main. Until it is deleted, a notice still names the agent."""
        async with self._copying, self._use_agent(DEFAULT_AGENT) as main:
            store = main.store
            notices = store.erasure.records("thread", [_thread(name)])
            bare = {one.id: self._notice(name, one.source_id) for one in notices}
            if not (any(one.text != bare[one.id] for one in notices) or (notices and deleted)):
                return
            async with main.paused():
                await store.database.writable()
                store.erasure.replace_notices(bare, {} if deleted else bare)
                await scrub(main.memory, _PATIENCE)

    async def _tell_of_all(self, name: str) -> None:
        while name in self._telling:
            try:
                async with self._copying:
                    await self._tell_of_next(name)
            except NoAgentError:
                self._telling.discard(name)
            except Exception as error:
                log.error("handover.untold", agent=name, exc_info=not isinstance(error, LucyError))
                await anyio.sleep(PAUSE)

    async def _tell_of_next(self, name: str) -> None:
        async with self._use_agent(name) as guest:
            if not (handover := next(iter(guest.store.handovers.untold()), None)):
                self._telling.discard(name)
                return
            notice = self._record(guest, handover)
        async with self._use_agent(DEFAULT_AGENT) as main:
            await main.store.database.writable()
            main.deps.outbox.pass_on(notice)
        async with self._use_agent(name) as guest:
            await guest.store.database.writable()
            guest.store.handovers.mark_told(handover)

    def _record(self, guest: Agent, handover: Handover) -> Record:
        about, thread = guest.deps.handovers, _thread(guest.name)
        text = self._notice(
            guest.name,
            handover.id,
            sender=one_line(about.sender(handover) or ""),
            reason=both_ends(about.reason(handover), LONGEST_QUOTE),
            words=both_ends(about.last_words(handover), LONGEST_QUOTE),
        )
        return Record(
            kind="notice",
            text=text,
            time=handover.time,
            thread=thread,
            source_id=str(handover.id),
            fingerprint=f"{thread}/{handover.event_id}/{handover.time.timestamp()}",
        )

    def _notice(self, agent: str, id: object, **quoted: str) -> str:
        quoted = {"sender": "", "reason": "", "words": ""} | quoted
        return self._prompts("notices/handover", agent=agent, id=id, **quoted)


def _thread(agent: str) -> str:
    """A digest, since the agent may be named after a guest who is to be forgotten."""
    return hashlib.sha256(f"hand-over {agent}".encode()).hexdigest()[:16]
