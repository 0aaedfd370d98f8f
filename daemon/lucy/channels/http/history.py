"""A chat client sends its whole history every time. This finds the part that is new."""

import hashlib
import secrets
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, BaseModel

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.service.limits import LONGEST_TEXT
from lucy.store.tables import InboxEvent

# After this long, the same conversation word for word is somebody asking again.
REPEATS_WITHIN = timedelta(hours=1)


class Part(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    role: Annotated[str, AfterValidator(str.lower)]
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


def event_for(agent: Agent, messages: list[Message], *, retried: bool) -> InboxEvent:
    """The user's words since the last answer; or, if this request was seen before, its event."""
    said = [one for one in messages if one.role not in ("system", "developer")]
    if not said or said[-1].role != "user":
        raise InvalidInputError("The last of the messages must be the user's.")
    receipts, first = _receipts(said), len(said) - 1
    seen = _recent(agent, receipts[-1])
    if seen and (retried or _is_repeat(agent, seen, said)):
        return seen
    # A message that was taken but went unanswered is still in the client's history.
    while first and said[first - 1].role == "user" and not _recent(agent, receipts[first - 1]):
        first -= 1
    return InboxEvent(
        key=secrets.token_hex(8),
        kind="message",
        text=_words(said[first:]),
        time=agent.desk.mind.clock(),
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
    event = agent.desk.store.inbox.with_receipt(None, receipt)
    if event and (
        event.state == "pending" or agent.desk.mind.clock() < event.time + REPEATS_WITHIN
    ):
        return event
    return None


def _is_repeat(agent: Agent, seen: InboxEvent, said: list[Message]) -> bool:
    """Many conversations open with the same words, so alone they repeat only what is owed."""
    if seen.state == "parked":
        return False
    owed = any(letter.in_reply_to == seen.key for letter in agent.desk.store.outbox.waiting())
    return seen.state == "pending" or owed or any(one.role != "user" for one in said)


def _words(messages: list[Message]) -> str:
    parts = [part for one in messages if isinstance(one.content, list) for part in one.content]
    if other := next((part.type for part in parts if part.type != "text"), None):
        raise InvalidInputError(f"Lucy reads only text. Leave out the {other[:40]} part.")
    text = "\n\n".join(one.text for one in messages)
    if not text.strip():
        raise InvalidInputError("The message is blank.")
    if len(text) > LONGEST_TEXT:
        raise InvalidInputError(f"A message may have at most {LONGEST_TEXT:,} characters.")
    return text
