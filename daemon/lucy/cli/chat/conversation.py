"""A terminal chat's traffic with the daemon. Threads do the waiting; all else is on the loop."""

import asyncio
import secrets
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from lucy.cli.chat.phrases import describe
from lucy.cli.chat.screen import Screen
from lucy.cli.files import saved
from lucy.cli.forget import Forgetting
from lucy.client import Client, Json
from lucy.errors import LucyError, NoDaemonError

T = TypeVar("T")

HEAD_START = 0.1  # seconds. Each message has its own connection, and must not overtake the last.


class Conversation:
    def __init__(self, client: Client, screen: Screen) -> None:
        self.client = client
        self.screen = screen
        self.leaving = False
        self.forgetting = Forgetting(client)
        self._sent: asyncio.Queue[tuple[str, asyncio.Task[Json]] | None] = asyncio.Queue()
        self._sending = asyncio.Lock()
        self._turn: str | None = None  # the id of the message being answered
        self._shown: dict[str, int] = {}  # for each unanswered message, how many of its replies
        self._answered: set[str] = set()
        self._stopped = False
        self._unconfirmed: list[int] = []  # messages that may have been printed to a dead link

    @property
    def busy(self) -> bool:
        return self._turn is not None

    def say(self, text: str, files: Json | None = None, typed: str = "") -> None:
        """It is sent at once, so that the daemon can read those that pile up together."""
        id = secrets.token_hex(8)
        self.screen.waiting.append(typed or text)
        self._shown[id] = 0
        self._sent.put_nowait((id, asyncio.create_task(self._send(text, id, files or {}))))

    def leave(self) -> None:
        """After whatever has been typed is answered."""
        self.leaving = True
        self._sent.put_nowait(None)
        if self.busy:
            self.screen.doing("leaving after this reply")

    def confirm(self) -> None:
        """The terminal has just shown a sign of life, so what was printed has reached it."""
        if self._unconfirmed and self.screen.is_flushed:
            ids, self._unconfirmed = self._unconfirmed, []
            # Unlike `in_thread`, this outlasts a Ctrl-D.
            threading.Thread(target=self._acknowledge, args=[ids]).start()

    async def stop_turn(self) -> None:
        turn, self._stopped = self._turn, True
        self.screen.doing("stopping")
        with suppress(LucyError):
            while turn and turn == self._turn and not await in_thread(self.client.cancel):
                await asyncio.sleep(0.1)  # it has not begun yet

    async def talk(self) -> None:
        """Show each message's answer in turn, until it is time to leave."""
        while sent := await self._sent.get():
            await self._follow(*sent)

    async def listen(self, events: Iterator[Json]) -> None:
        while event := await in_thread(lambda: next(events, None)):
            self._hear(event)
            await self.save_files(event)

    async def save_files(self, answer: Json) -> None:
        for line in (
            await in_thread(lambda: saved(self.client, answer)) if "files" in answer else ()
        ):
            self.screen.report(line)

    def _acknowledge(self, ids: list[int]) -> None:
        for id in ids:
            self.client.acknowledge(id)

    async def _send(self, text: str, id: str, files: Json) -> Json:
        async with self._sending:
            if len(self._shown) > 1:
                await asyncio.sleep(HEAD_START)
        return await in_thread(lambda: self.client.call("send", text=text, id=id, **files))

    def _show_waiting(self) -> None:
        while self.screen.waiting:
            self.screen.you(self.screen.waiting.pop(0))

    async def _follow(self, id: str, answering: asyncio.Task[Json]) -> None:
        screen = self.screen
        self._turn, self._stopped = id, False
        if len(screen.waiting) == len(self._shown):
            self._show_waiting()
        screen.doing("thinking")
        try:
            answer = await answering
        except NoDaemonError:
            raise
        except LucyError as error:
            screen.problem(str(error))
            screen.forget_progress()
        else:
            if answer.get("read_with") not in self._answered:
                await self._finish(id, answer["replies"])
                await self.save_files(answer)
            self._answered.add(id)
        finally:
            if not self._shown.pop(id):
                screen.draft = ""
            self._turn = None
            screen.doing("")

    async def _finish(self, id: str, replies: list[str]) -> None:
        if self._shown[id] < len(replies) or not replies:
            await asyncio.sleep(0.2)  # events travel on another connection, and may lag a little
        for reply in replies[self._shown[id] :]:
            self.screen.agent(reply)
        if self._stopped and not replies:
            if self.screen.draft.strip():
                self.screen.agent(f"{self.screen.draft.rstrip()}…")
            self.screen.note("stopped", last=True)
        elif not replies:
            self.screen.note("no reply", last=True)

    def _hear(self, event: Json) -> None:
        screen, id = self.screen, event.get("in_reply_to", "")
        if (ours := id in self._shown) and id != self._turn and event["type"] != "message":
            self._show_waiting()  # its turn has begun before the last one's answer was shown
        match event["type"]:
            case "text" if ours:
                screen.draft += event["text"]
            case "retract" | "step":
                screen.draft = ""
            case "reply" if ours:
                screen.draft = ""
                screen.agent(event["text"])
                self._shown[id] += 1
            case "message":
                if event["in_reply_to"]:
                    screen.note("in reply to an earlier message")
                screen.agent(event["text"])
                self._unconfirmed.append(event["id"])
            case "thought":
                screen.thought(event["text"])
            case "progress":
                screen.progress(event)
            case "activity" | "tool_call" if line := describe(event):
                screen.note(line)


async def in_thread(function: Callable[[], T]) -> T:
    """As asyncio.to_thread, but the process may exit while the thread still waits."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
