"""What comes in, how far its turn has got, and what goes out. Every channel speaks in these."""

import hashlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from lucy.media import media_type_of


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class File:
    """A document, a voice note or any other file. Make one with `attachment` or `left_out`."""

    name: str  # as its sender gave it; it never becomes a path
    data: bytes = field(repr=False)
    quoted: bool = False  # forwarded, so that speech in it is not the sender's own message
    problem: str | None = None  # why it has no bytes


class Image(File):
    """A file whose bytes are a picture."""


Part = Text | Image | File


def attachment(name: str, data: bytes, *, quoted: bool = False) -> Image | File:
    """A document needs its suffix in the name. Pictures and sound are known by their bytes."""
    kind = Image if media_type_of(name, data).startswith("image/") else File
    return kind(name, data, quoted)


def left_out(name: str, problem: str) -> File:
    """For a file that a channel did not fetch, so that the reply can say why. The problem follows
    a colon, as `media.too_large(size)` or "it could not be downloaded." does."""
    return File(name, b"", problem=problem)


def text_of(parts: tuple[Part, ...]) -> str:
    return "\n".join(part.text for part in parts if isinstance(part, Text))


@dataclass(frozen=True, kw_only=True)
class Address:
    """How a channel gets a reply back to a sender who is not waiting on a connection."""

    reply_to: str | None = None  # if the message brought one; otherwise the channel has its own
    id: str | int | None = None  # the message's, as its sender wrote it
    correlation: str | None = None
    person: str | None = None  # in a chat, whose private room it is; None for a group


@dataclass(frozen=True, kw_only=True)
class Incoming:
    """Whatever starts a turn: a message, a reminder, a task, a heartbeat or an approval."""

    parts: tuple[Part, ...]
    time: datetime
    key: str = field(default_factory=lambda: secrets.token_hex(8))  # unique within its agent
    kind: str = "message"  # or schedule, task, heartbeat, allowed, denied; or refused: never run
    rights: str = "owner"  # where it is from: or queue, webhook, heartbeat, agent
    sender: str | None = None  # the name that they gave, which nobody has checked
    subject: str | None = None  # the topic that it was published to
    conversation: str = ""  # the owner's chat is ""
    channel: str | None = None  # None if the socket or HTTP brought it
    reply_to: Address | None = None
    receipt: str | None = None  # a digest that tells a repeat, where the sender gives no id
    hops: int = 0  # how many agents have passed it on
    depth: int = 0  # how many schedules in a row led to it
    origin: int | None = None  # the first of those, or 0 for any heartbeat
    task_id: int | None = None  # the task that its turn works on
    zone: str | None = None  # the time zone that its sender is in, if they said
    # The intake sets it if there are files. Once they are stored, they are no longer among `parts`.
    files_digest: str | None = None

    @property
    def text(self) -> str:
        return text_of(self.parts)

    @property
    def turn_kind(self) -> str:
        """An approval's turn is a task's too, if a task asked."""
        return "task" if self.task_id else self.kind

    @property
    def files(self) -> list[File]:
        return [part for part in self.parts if isinstance(part, File)]


def conversation_in(channel: str, *marks: str | None) -> str:
    """The marks tell a channel's senders apart. Only a digest is kept, as a name may be erased."""
    digest = hashlib.sha256(repr(marks).encode()).hexdigest()[:16]
    return f"{channel}/{digest}" if any(marks) else channel


@dataclass(kw_only=True)
class TurnState:
    """The progress of one message's turn. The journal commits it with each step."""

    id: int
    message: Incoming
    state: str = "pending"  # or done, parked
    attempts: int = 0  # tries since the last committed step
    error: str | None = None
    record_id: int | None = None  # the message's place in recall, once the turn has begun
    steps: int = 0
    last_calls: str | None = None  # a digest of the latest step's calls
    repeats: int = 0  # how often in a row they were repeated
    running_call: str | None = None  # the intent to run a tool with outside effects
    failed: bool = False  # a call of the latest step failed
    ending: bool = False  # a call of the latest step ends the turn
    acted: bool = False  # the turn spoke, edited memory or had outside effects
    read_with: int | None = None  # the earlier turn that read this message too
    stopped: bool = False  # by the owner
    draft: str = ""  # what has streamed of the reply, until its step is committed
    # Later messages of the same chat that this turn is reading. They stay pending until the model
    # has answered, so that each gets a turn of its own if this one fails.
    fragments: list["TurnState"] = field(default_factory=list)
    # The results that quote the agent's template, by record. The model sees them during this try,
    # and they are never stored, so that no copy outlives an edit to the template.
    borrowed: dict[int, str] = field(default_factory=dict)
    withheld: set[int] = field(default_factory=set)  # pictures left out, to find one at fault


@dataclass(frozen=True)
class StoredFile:
    """A file that the agent sends. `read` works while the agent is open, as it is during a
    channel's `send`, and raises LucyError if the file has been forgotten meanwhile."""

    id: int
    name: str
    media_type: str
    size: int
    read: Callable[[], Image | File] = field(compare=False, repr=False)

    @property
    def listed(self) -> dict[str, str | int]:
        """As the socket announces it."""
        return {"id": self.id, "name": self.name, "media_type": self.media_type, "size": self.size}


@dataclass(frozen=True, kw_only=True)
class Outgoing:
    """Something that an agent has said, as it waits in the outbox."""

    id: int
    text: str
    time: datetime
    answers: tuple[str, ...] = ()  # the keys of the messages that it replies to, if any
    interim: bool = False  # it only says why the reply is delayed
    recipient: str | None = None
    reply_to: Address | None = None
    hops: int = 0
    files: tuple[StoredFile, ...] = ()  # the text names them too, for a channel that carries none
    is_owners: bool = False  # only the owner may get it
    is_notice: bool = False  # Lucy's own words, and not a model's
    approval: int | None = None  # the call that it asks about

    @property
    def in_reply_to(self) -> str | None:
        return self.answers[0] if self.answers else None
