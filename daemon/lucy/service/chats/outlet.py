"""Sending a chat its messages: in order for each room, and with no room waiting for another."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime

import anyio
from anyio.to_thread import run_sync

from lucy.errors import LucyError, NoAgentError
from lucy.logs import log
from lucy.messages import Address, File, Outgoing
from lucy.service.daemon import Daemon

MOST_AT_ONCE = 16  # agents that are being sent for
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 300.0


Send = Callable[[str, Outgoing, list[File]], Awaitable[None]]  # given the agent's name


class TryLaterError(LucyError):
    """The service asks for a pause before the next message to this room."""

    def __init__(self, seconds: float) -> None:
        super().__init__("The service has asked for a pause.")
        self.seconds = seconds


class RejectedError(LucyError):
    """The service will never take this message."""


class UnreachableError(RejectedError):
    """Nor any other for this room: it is gone, has blocked Lucy, or is no longer private."""


@dataclass
class _Rest:
    until: float
    pause: float


class ChatOutlet:
    def __init__(self, daemon: Daemon, chat: str, send: Send) -> None:
        self._daemon = daemon
        self._chat = chat
        self._send = send
        self._news: dict[str, anyio.Event] = {}  # by the agent that is being drained
        self._resting: dict[str | None, _Rest] = {}  # by room
        # Sent, but not yet marked so. While a disk is full, they must not go out again and again.
        self._unmarked: set[tuple[str, int, datetime]] = set()
        self._slots = anyio.Semaphore(MOST_AT_ONCE)

    async def run(self) -> None:
        """For as long as the chat is connected."""
        delivery = self._daemon.delivery
        try:
            async with anyio.create_task_group() as tasks:
                while True:
                    for agent in await delivery.take_owing(self._chat):
                        if agent not in self._news:
                            self._news[agent] = anyio.Event()
                            tasks.start_soon(self._drain, agent)
                        self._news[agent].set()
        finally:
            while self._news:
                delivery.owe(self._chat, self._news.popitem()[0])

    async def _drain(self, agent: str) -> None:
        while True:
            self._news[agent] = news = anyio.Event()
            try:
                async with self._slots:
                    again = await self._send_next(agent)
            except NoAgentError:
                again = math.inf
            except Exception as error:  # one agent's file is locked or damaged
                log.error("chat.unread", agent=agent, exc_info=not isinstance(error, LucyError))
                again = anyio.current_time() + 5
            if again == math.inf and not news.is_set():
                del self._news[agent]
                return
            with anyio.CancelScope(deadline=again):
                await news.wait()

    async def _send_next(self, name: str) -> float:
        """Returns when to look again."""
        async with self._daemon.agent(name) as agent:
            heads = agent.store.outbox.next_for_each_room(self._chat)
            now = anyio.current_time()
            if not (message := next((one for one in heads if self._due(one) <= now), None)):
                return min(map(self._due, heads), default=math.inf)
            files = [await run_sync(file.read) for file in message.files]
        address, identity = message.reply_to or Address(), (name, message.id, message.time)
        is_refused = False
        try:
            if identity not in self._unmarked:
                if not self._daemon.people.may_get(self._chat, address, message.is_owners):
                    raise RejectedError("Its recipient is no longer let in.")
                await self._send(name, message, files)
                self._unmarked.add(identity)
        except RejectedError as error:
            log.warning("chat.undelivered", chat=self._chat, agent=name, reason=str(error))
            if isinstance(error, UnreachableError) and address.person:
                self._daemon.places.drop(self._chat, address.person)
            is_refused = True
        except Exception as error:
            self._rest(address.reply_to, error)
            return now
        self._resting.pop(address.reply_to, None)
        async with self._daemon.agent(name) as agent:
            await agent.store.database.writable()
            if is_refused and message.is_owners:
                agent.store.outbox.readdress(message.id, None, address)
                self._daemon.delivery.dispatch(name, agent.store)
            else:  # a guest who has left is owed nothing, and it stays in their conversation
                agent.store.outbox.mark_delivered([message.id])
                self._unmarked.discard(identity)
        return now

    def _due(self, message: Outgoing) -> float:
        rest = self._resting.get(message.reply_to.reply_to if message.reply_to else None)
        return rest.until if rest else -math.inf

    def _rest(self, room: str | None, error: Exception) -> None:
        before = self._resting.get(room)
        pause = min(before.pause * 2, LONGEST_PAUSE) if before else FIRST_PAUSE
        seconds = error.seconds if isinstance(error, TryLaterError) else pause
        self._resting[room] = _Rest(anyio.current_time() + seconds, pause)
