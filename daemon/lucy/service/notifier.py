"""Giving unprompted messages to the owner's `notify.command` when no chat is open."""

import os
import subprocess
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

import anyio
import structlog
from anyio.abc import TaskGroup

from lucy.agent.agent import Agent
from lucy.store.mail import Letter, Outbox

log = structlog.get_logger()

TIMEOUT = 30
PAUSES = (5, 30)  # between tries of a failing command


class Notifier:
    def __init__(
        self,
        command: str,
        use_agent: Callable[[str], AbstractAsyncContextManager[Agent]],
        is_awaited: Callable[[str, str | None], bool],
        tasks: TaskGroup,
    ) -> None:
        self._command = command
        self._use_agent = use_agent
        self._is_awaited = is_awaited
        self._tasks = tasks
        self._busy: set[str] = set()

    def __call__(self, agent: str) -> None:
        if agent not in self._busy:
            self._busy.add(agent)
            self._tasks.start_soon(self._drain, agent)

    async def _drain(self, name: str) -> None:
        """In order, and at least once: a message is marked only after the command succeeds."""
        try:
            async with self._use_agent(name) as agent:
                outbox = agent.desk.store.outbox
                while letter := self._next_letter(name, outbox):
                    if not await self._hand_over(name, letter.text):
                        return
                    outbox.mark_notified(letter.id)
        except Exception:
            log.error("notify.crashed", agent=name, exc_info=True)
        finally:
            self._busy.remove(name)

    def _next_letter(self, name: str, outbox: Outbox) -> Letter | None:
        letters = outbox.unnotified()
        return next((one for one in letters if not self._is_awaited(name, one.in_reply_to)), None)

    async def _hand_over(self, name: str, text: str) -> bool:
        for pause in (0, *PAUSES):
            await anyio.sleep(pause)
            code: int | str = "timeout"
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
            if code == 0:
                return True
            log.warning("notify.failed", agent=name, code=code)
        return False
