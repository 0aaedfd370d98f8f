"""Giving the owner's `notify.command` the unprompted messages that no chat has taken."""

import math
import os
import subprocess
from collections import Counter

import anyio
from anyio.abc import TaskGroup

from lucy.errors import NoAgentError, StorageError
from lucy.logs import log
from lucy.service.delivery import Delivery

TIMEOUT = 30
PAUSES = (5, 30, 120, 600, 3600)  # between tries of a failing command; the last one repeats


class NotifyCommand:
    def __init__(self, command: str, delivery: Delivery, tasks: TaskGroup) -> None:
        self._command = command
        self._delivery = delivery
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
                waiting = await self._delivery.due_for_notifying(name, sent)
            except StorageError:
                await anyio.sleep(PAUSES[0])
                continue
            if not waiting and not news.is_set():
                return
            now = anyio.current_time()
            due = {one: max(retries.get(one.id, now), grace) for one, grace in waiting.items()}
            if not (message := next((one for one in waiting if due[one] <= now), None)):
                with anyio.CancelScope(deadline=min(due.values(), default=math.inf)):
                    await news.wait()
            elif await self._run(name, message.text):
                sent.append(message.id)
                retries.clear()
            else:
                pause = PAUSES[min(failures[message.id], len(PAUSES) - 1)]
                retries[message.id] = anyio.current_time() + pause
                failures[message.id] += 1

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
