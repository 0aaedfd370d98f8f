"""A chat's message, as its service gives it."""

import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime

from lucy.messages import Address


@dataclass(frozen=True, kw_only=True)
class Download:
    """A file, which is fetched only if its sender has been let in."""

    name: str  # a document's needs its suffix
    size: int | None = None  # in bytes, if the service says
    quoted: bool = False  # forwarded, so that speech in it is not the sender's own message
    fetch: Callable[[], Awaitable[bytes]]  # InvalidInputError if it can never be had


@dataclass(frozen=True, kw_only=True)
class Received:
    """A new message, or the press of a button, whose command is then the text. Never an edit."""

    id: str  # the same at each redelivery, and unique within its room
    room: str  # where a reply goes
    sender: str  # their id, which the service must have proven
    name: str = ""  # whatever they call themselves
    text: str = ""  # without the mention that addressed Lucy
    files: tuple[Download, ...] = ()
    thread: str | None = None  # it comes back with each reply
    time: datetime | None = None  # when it was sent
    is_group: bool = False  # whether anyone but the sender can read the room
    is_addressed: bool = False  # in a group: it mentions Lucy, or answers one of its messages

    @property
    def address(self) -> Address:
        person = None if self.is_group else self.sender
        return Address(reply_to=self.room, id=self.id, correlation=self.thread, person=person)

    def key(self, chat: str) -> str:
        """A digest, since an id may name someone who is to be forgotten."""
        return f"{chat}/{hashlib.sha256(repr((self.room, self.id)).encode()).hexdigest()[:24]}"
