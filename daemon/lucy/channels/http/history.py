"""A chat client sends its whole history every time. This finds the part that is new."""

import hashlib
import secrets
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, BaseModel

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.service.hub import Hub
from lucy.service.limits import FORGET_COMMAND, LONGEST_TEXT, refuse_forget_command
from lucy.store.rows import InboxEvent
from lucy.store.sqlite.tombstones import history_key

# After this long, the same conversation word for word is somebody asking again.
REPEATS_WITHIN = timedelta(hours=1)


class Part(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    role: Annotated[str, AfterValidator(str.lower)]
    content: str | list[Part] | None = None

    @property
    def is_instruction(self) -> bool:
        return self.role in ("system", "developer")

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


def event_for(agent: Agent, hub: Hub, messages: list[Message], *, retried: bool) -> InboxEvent:
    """The user's words since the last answer; or, if this request was seen before, its event."""
    said = [one for one in messages if not one.is_instruction]
    if not said or said[-1].role != "user":
        raise InvalidInputError("The last of the messages must be the user's.")
    _check(said[-1])
    inbox, receipts, first = agent.deps.store.inbox, _receipts(said), len(said) - 1
    seen = _recent(agent, receipts[-1])
    if seen and (retried or _is_repeat(agent, hub, seen, said, receipts)):
        return seen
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
    return InboxEvent(
        key=secrets.token_hex(8),
        kind="message",
        text=_words(said[first:]),
        time=agent.deps.memory.clock(),
        receipt=receipts[-1],
    )


def _receipts(messages: list[Message]) -> list[str]:
    """For each message, a digest of the conversation up to it."""
    digest, receipts = hashlib.sha256(), []
    for message in messages:
        digest.update(f"{message.role}\0{message.text}\0".encode())
        receipts.append(digest.hexdigest())
    return receipts


def _recent(agent: Agent, receipt: str) -> InboxEvent | None:
    event = agent.deps.store.inbox.with_receipt(None, receipt)
    if event and (
        event.state == "pending" or agent.deps.memory.clock() < event.time + REPEATS_WITHIN
    ):
        return event
    return None


def _is_forgotten(agent: Agent, receipt: str) -> bool:
    return bool(agent.deps.store.tombstones.among([history_key(receipt)]))


def _is_repeat(
    agent: Agent, hub: Hub, seen: InboxEvent, said: list[Message], receipts: list[str]
) -> bool:
    """Many chats begin alike, and in doubt a message is better answered twice than never."""
    if seen.state == "parked":
        return False
    answered = [at for at in range(len(said) - 1) if said[at].role == "user" != said[at + 1].role]
    if not answered:  # an opening repeats only one that was turned away, and is still waiting
        return seen.state == "pending" and not hub.is_awaited(agent.name, seen.key)
    # If more chats got as far as the last answer than have sent this, it comes from another.
    inbox, since = agent.deps.store.inbox, seen.time - REPEATS_WITHIN
    got_there = inbox.count_receipts(receipts[answered[-1]], since)
    return got_there <= inbox.count_receipts(receipts[-1], since)


def _check(message: Message) -> None:
    refuse_forget_command(message.text)
    parts = message.content if isinstance(message.content, list) else []
    if other := next((part.type for part in parts if part.type != "text"), None):
        raise InvalidInputError(f"Lucy reads only text. Leave out the {other[:40]} part.")
    if not message.text.strip():
        raise InvalidInputError("The message is blank.")
    if len(message.text) > LONGEST_TEXT:
        raise InvalidInputError(f"A message may have at most {LONGEST_TEXT:,} characters.")


def _words(messages: list[Message]) -> str:
    """What was refused in an earlier message stays in the client's history, and is passed over."""
    words = messages[-1].text
    for earlier in reversed(messages[:-1]):
        if earlier.text.strip() and len(joined := f"{earlier.text}\n\n{words}") <= LONGEST_TEXT:
            words = joined
    return words
