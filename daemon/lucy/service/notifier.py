"""Giving the owner's `notify.command` the unprompted messages that no chat has taken."""

import math
import os
import subprocess
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

import anyio
import structlog
from anyio.abc import TaskGroup

from lucy.agent.agent import Agent
from lucy.errors import NoAgentError
from lucy.service.hub import Hub
from lucy.store.sqlite.database import StorageError
from lucy.store.sqlite.mail import Letter

log = structlog.get_logger()

TIMEOUT = 30
PAUSES = (5, 30, 120, 600, 3600)  # between tries of a failing command; the last one repeats


class Notifier:
    def __init__(
        self,
        command: str,
        use_agent: Callable[[str], AbstractAsyncContextManager[Agent]],
        hub: Hub,
        tasks: TaskGroup,
    ) -> None:
        self._command = command
        self._use_agent = use_agent
        self._hub = hub
        self._tasks = tasks
        self._news: dict[str, anyio.Event] = {}  # by the agent that is being drained

    def __call__(self, agent: str) -> None:
        if agent not in self._news:
            self._news[agent] = anyio.Event()
            self._tasks.start_soon(self._drain, agent)
        self._news[agent].set()

    async def _drain(self, name: str) -> None:
        try:
            await self._hand_over_all(name)
        except NoAgentError:
            pass
        except Exception:
            log.error("notify.crashed", agent=name, exc_info=True)
        finally:
            del self._news[name]

    async def _hand_over_all(self, name: str) -> None:
        """Oldest first, and at least once. A message that keeps failing holds up no other."""
        sent: list[int] = []
        failures: Counter[int] = Counter()
        retries: dict[int, float] = {}
        while True:
            self._news[name] = news = anyio.Event()
            try:
                letters = await self._mark_and_look(name, sent)
            except StorageError:
                await anyio.sleep(PAUSES[0])
                continue
            if not letters and not news.is_set():
                return
            now = anyio.current_time()
            due = {one: max(retries.get(one.id, now), grace) for one, grace in letters.items()}
            if not (letter := next((one for one in letters if due[one] <= now), None)):
                with anyio.CancelScope(deadline=min(due.values(), default=math.inf)):
                    await news.wait()
            elif await self._run(name, letter.text):
                sent.append(letter.id)
                retries.clear()
            else:
                pause = PAUSES[min(failures[letter.id], len(PAUSES) - 1)]
                retries[letter.id] = anyio.current_time() + pause
                failures[letter.id] += 1

    async def _mark_and_look(self, name: str, sent: list[int]) -> dict[Letter, float]:
        """The messages that are left, each with the end of its grace."""
        async with self._use_agent(name) as agent:
            outbox = agent.deps.store.outbox
            while sent:
                outbox.mark_notified(sent[-1])
                sent.pop()
            unread = self._hub.unread(name, outbox.unnotified())
            return {
                one: self._hub.grace_ends(name, one.id)
                for one in unread
                if not self._hub.is_awaited(name, one.in_reply_to)
            }

    async def _run(self, name: str, text: str) -> bool:
        code: int | str = "timeout"
        try:
            with anyio.move_on_after(TIMEOUT):
                finished = await anyio.run_process(
                    self._command,
                    input=text.encode(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | {"LUCY_AGENT": name},
                    check=False,
                )
                code = finished.returncode
        except* (OSError, anyio.BrokenResourceError):
            code = "broken"
        if code != 0:
            log.warning("notify.failed", agent=name, code=code)
        return code == 0
