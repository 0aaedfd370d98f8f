"""A chat client sends its whole history every time. This finds the part that is new."""

import hashlib
import secrets
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.messages import File, Incoming, Part, Text, TurnState, text_of
from lucy.service.delivery import Delivery
from lucy.service.file_limits import check_files
from lucy.service.intake import FORGET_COMMAND, LONGEST_TEXT, check
from lucy.store.sqlite.tombstones import history_key

# After this long, the same conversation word for word is somebody asking again.
REPEATS_WITHIN = timedelta(hours=1)


@dataclass(frozen=True)
class Said:
    role: str
    parts: tuple[Part, ...]

    @property
    def text(self) -> str:
        return text_of(self.parts)

    @property
    def files(self) -> list[File]:
        return [part for part in self.parts if isinstance(part, File)]


def new_message(agent: Agent, delivery: Delivery, said: list[Said], *, retried: bool) -> Incoming:
    """The user's words since the last answer; or, if this request was seen before, its message."""
    if not said or said[-1].role != "user":
        raise InvalidInputError("The last of the messages must be the user's.")
    inbox, receipts, first = agent.store.inbox, _receipts(said), len(said) - 1
    latest = Incoming(
        parts=said[-1].parts,
        time=agent.memory.clock(),
        conversation=secrets.token_hex(8),  # each request waits for an answer of its own
        receipt=receipts[-1],
    )
    check(latest)
    seen = _recent(agent, receipts[-1])
    if seen and (retried or _is_repeat(agent, delivery, seen, said, receipts)):
        return seen.message
    if len(said) > 1 and _is_forgotten(agent, receipts[-1]):  # an opening may be said afresh
        raise InvalidInputError("That message was forgotten. To send it again, start a new chat.")
    # A message that was taken but went unanswered is still in the client's history.
    while first and said[first - 1].role == "user":
        earlier = inbox.with_receipt(None, receipts[first - 1])
        if earlier and (earlier.state == "parked" or _recent(agent, receipts[first - 1])):
            break
        if _is_forgotten(agent, receipts[first - 1]) or FORGET_COMMAND.match(said[first - 1].text):
            break
        first -= 1
    return replace(latest, parts=(Text(_words(said[first:])), *_files(said[first:])))


def _receipts(messages: list[Said]) -> list[str]:
    """For each message, a digest of the conversation up to it."""
    digest, receipts = hashlib.sha256(), []
    for message in messages:
        digest.update(f"{message.role}\0{message.text}\0".encode())
        for file in message.files:
            digest.update(file.data)
        receipts.append(digest.hexdigest())
    return receipts


def _recent(agent: Agent, receipt: str) -> TurnState | None:
    turn = agent.store.inbox.with_receipt(None, receipt)
    is_recent = turn and agent.memory.clock() < turn.message.time + REPEATS_WITHIN
    return turn if turn and (is_recent or turn.state == "pending") else None


def _is_forgotten(agent: Agent, receipt: str) -> bool:
    return bool(agent.store.tombstones.among([history_key(receipt)]))


def _is_repeat(
    agent: Agent, delivery: Delivery, seen: TurnState, said: list[Said], receipts: list[str]
) -> bool:
    """Many chats begin alike, and in doubt a message is better answered twice than never."""
    if seen.state == "parked":
        return False
    answered = [at for at in range(len(said) - 1) if said[at].role == "user" != said[at + 1].role]
    if not answered:  # an opening repeats only one that was turned away, and is still waiting
        return seen.state == "pending" and not delivery.is_awaited(agent.name, seen.message.key)
    # If more chats got as far as the last answer than have sent this, it comes from another.
    inbox, since = agent.store.inbox, seen.message.time - REPEATS_WITHIN
    got_there = inbox.count_receipts(receipts[answered[-1]], since)
    return got_there <= inbox.count_receipts(receipts[-1], since)


def _words(messages: list[Said]) -> str:
    """What was refused in an earlier message stays in the client's history, and is passed over."""
    words = messages[-1].text
    for earlier in reversed(messages[:-1]):
        if earlier.text.strip() and len(joined := f"{earlier.text}\n\n{words}") <= LONGEST_TEXT:
            words = joined.rstrip() if not words else joined
    return words


def _files(messages: list[Said]) -> list[File]:
    files = messages[-1].files
    for earlier in reversed(messages[:-1]):
        with suppress(InvalidInputError):
            check_files(more := earlier.files + files)
            files = more
    return files
