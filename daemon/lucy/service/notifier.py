"""Giving `notify.command` and `notify.urls` the unprompted messages that no chat has taken."""

import json
import math
import os
import subprocess
import sys
from collections import Counter, defaultdict

import anyio
from anyio.abc import TaskGroup
from pydantic import SecretStr

from lucy.errors import LucyError, NoAgentError, StorageError
from lucy.home import DEFAULT_AGENT
from lucy.logs import log
from lucy.service.delivery import Delivery
from lucy.settings.schema import NotifySettings

TIMEOUT = 30
PAUSES = (5, 30, 120, 600, 3600)  # between tries of a failing target; the last one repeats


class Notifier:
    def __init__(self, settings: NotifySettings, delivery: Delivery, tasks: TaskGroup) -> None:
        self._command = settings.command
        self._urls = {f"url {number}": url for number, url in enumerate(settings.urls, 1)}
        self._targets = {*self._urls, *(["command"] if settings.command else [])}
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
        told: defaultdict[int, set[str]] = defaultdict(set)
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
                continue
            await self._tell(name, message.text, reached := told[message.id])
            # One that stays dead is given up, or each restart would tell the others everything.
            if reached == self._targets or (reached and failures[message.id] >= len(PAUSES)):
                sent.append(message.id)
                del told[message.id]
                if reached == self._targets:
                    retries.clear()
            else:
                pause = PAUSES[min(failures[message.id], len(PAUSES) - 1)]
                retries[message.id] = anyio.current_time() + pause
                failures[message.id] += 1

    async def _tell(self, name: str, text: str, told: set[str]) -> None:
        """Adds to `told` each target that takes it."""

        async def tell(target: str) -> None:
            if url := self._urls.get(target):
                title = "Lucy" if name == DEFAULT_AGENT else f"Lucy: {name}"
                code = await _run_apprise(url, text=text, title=title)
            else:
                code = await _run(str(self._command), text, LUCY_AGENT=name)
            if code == 0:
                told.add(target)
            else:
                log.warning("notify.failed", agent=name, target=target, code=code)

        async with anyio.create_task_group() as tasks:
            for target in self._targets - told:
                tasks.start_soon(tell, target)


async def check_url(url: SecretStr) -> None:
    """Sends nothing."""
    if await _run_apprise(url):
        raise LucyError("Apprise cannot read it. Check it against Apprise's list of services.")


async def _run_apprise(url: SecretStr, **message: str) -> int | str:
    order = json.dumps({"url": url.get_secret_value(), **message})
    return await _run([sys.executable, "-P", "-m", "lucy.service.apprise_child"], order)


async def _run(command: str | list[str], stdin: str, **variables: str) -> int | str:
    code: int | str = "timeout"
    try:
        with anyio.move_on_after(TIMEOUT):
            finished = await anyio.run_process(
                command,
                input=stdin.encode(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | variables,
                check=False,
            )
            code = finished.returncode
    except* (OSError, anyio.BrokenResourceError):
        code = "broken"
    return code
