"""The one way in. Only this tells a repeat from a new message, pushes back, and wakes an agent."""

import re
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

import anyio
from anyio.to_thread import run_sync

from lucy.agent.agent import Agent
from lucy.errors import BacklogError, InvalidInputError
from lucy.logs import log
from lucy.messages import Incoming, StoredFile
from lucy.model.messages import Json
from lucy.service.channel import UseAgent
from lucy.service.delivery import Delivery
from lucy.service.file_limits import check_files, digest_of, within_limits
from lucy.store.sqlite.inbox import REUSED

LONGEST_TEXT = 2_000_000
LONGEST_LABEL = 1000
LONGEST_HOLD = 300  # seconds between tries of a failing model, while its inbox is full
FORGET_COMMAND = re.compile(r"/forget(?:\s|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Answer:
    replies: list[str]
    read_with: str | None  # the key of the earlier message whose turn read this one too
    files: list[StoredFile]

    @property
    def result(self) -> Json:
        """As the socket gives it."""
        rare = {"read_with": self.read_with, "files": [file.listed for file in self.files]}
        return {"replies": self.replies} | {name: value for name, value in rare.items() if value}


class Intake:
    def __init__(
        self, use_agent: UseAgent, wake: Callable[[str], None], delivery: Delivery
    ) -> None:
        self._use_agent = use_agent
        self._wake = wake
        self._delivery = delivery

    async def accept(
        self,
        agent: Agent,
        message: Incoming,
        *,
        most_pending: int = 0,
        wait: bool = True,
        redelivered: bool = False,
        refusal: str | None = None,
    ) -> bool:
        """Commits the message, and says whether it is new. With `most_pending` others unanswered,
        it waits for room or raises BacklogError.

        Its files are in the same commit. If a channel brought it, one that is over a limit is no
        error: it is left out, and the reply says why.
        """
        inbox = agent.store.inbox
        if message.rights == "owner" and message.kind == "message":
            check(message)
            if not message.channel:
                self._delivery.places.note()
        if message.files:
            message = replace(message, files_digest=await run_sync(digest_of, message))
            await agent.store.database.writable()
        receipt = message.receipt if redelivered else None  # else the same words are a new message
        was_seen = inbox.holds(message) or (
            receipt and inbox.with_receipt(message.channel, receipt)
        )
        if is_new := not was_seen:
            while most_pending and inbox.count("pending") >= most_pending:
                self._retry_now(agent)
                if not wait:
                    raise BacklogError(f"{most_pending:,} events are waiting already.")
                with anyio.move_on_after(LONGEST_HOLD):
                    await agent.room(most_pending)
            if message.files:
                message = within_limits(message, agent.store, agent.deps.settings.files.guest_mb)
            agent.take(
                _under_a_free_key(message) if inbox.has_key(message.key) else message, refusal
            )
        else:
            log.info("delivery.repeated", queue=message.channel)
        self._retry_now(agent, even_if_capped=message.rights == "owner")
        return is_new

    async def leave(self, name: str, message: Incoming, *, create: bool = False) -> None:
        """Returns once it is on disk. Its replies go wherever the owner is."""
        async with self._use_agent(name, create=create) as agent:
            await self.accept(agent, message)
            await agent.store.database.sync()

    @asynccontextmanager
    async def send_and_wait(
        self, name: str, message: Incoming, *, create: bool = False
    ) -> AsyncIterator[Answer]:
        """The replies count as delivered only if the sender is there to take them, in the block."""
        async with self._use_agent(name, create=create) as agent:
            with self._delivery.awaiting(name, agent.store, message.key):
                await self.accept(agent, message)
                try:
                    turn = await agent.answer(message.key)
                finally:
                    await agent.store.database.sync()
                replies = agent.store.outbox.of_turn(turn.id)
                read_with = None if turn.message.key == message.key else turn.message.key
                async with self._delivery.sending(agent.store, replies):
                    files = [file for reply in replies for file in reply.files]
                    yield Answer([reply.text for reply in replies], read_with, files)

    def _retry_now(self, agent: Agent, *, even_if_capped: bool = False) -> None:
        """A message is a reason to try a failing model again."""
        if even_if_capped or not (agent.stall and agent.stall.capped):
            agent.retry_now()
        self._wake(agent.name)


def check(message: Incoming) -> None:
    """Refuses what the owner typed, if it cannot be taken as a message."""
    if FORGET_COMMAND.match(message.text):  # it would be remembered
        raise InvalidInputError("That was not sent. To erase something, run `lucy forget TEXT`.")
    if not message.channel:
        check_files(message.files)
    if not (message.text.strip() or message.files or message.files_digest):
        raise InvalidInputError("The message is blank.")
    if len(message.text) > LONGEST_TEXT:
        raise InvalidInputError(f"A message may have at most {LONGEST_TEXT:,} characters.")


def _under_a_free_key(message: Incoming) -> Incoming:
    """A sender on a queue or a webhook would never see an error, so theirs is a new message."""
    if message.rights in ("queue", "webhook"):
        return replace(message, key=message.key + REUSED + secrets.token_hex(4))
    raise InvalidInputError(
        "That id was used for other words, or for ones since forgotten. "
        "Give each message an id of its own."
    )
