"""What Lucy needs of a chat service, and what it gives in return.

An adapter is the module that is named after its service. It has one function, `connect`, and only
translates: who may write, which agent they reach and where a message goes are decided elsewhere.
"""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, cast

import anyio
from pydantic import SecretStr

from lucy.channels.chats.formatted import Formatted
from lucy.channels.connecting import load_adapter
from lucy.errors import LucyError, first_of
from lucy.home import Home
from lucy.service.chats.outlet import RejectedError, TryLaterError, UnreachableError
from lucy.service.chats.received import Download, Received
from lucy.settings.chats.entry import ChatSettings, read_secret

__all__ = [
    "PATIENCE",
    "Button",
    "Chat",
    "Download",
    "Host",
    "Post",
    "Received",
    "RejectedError",
    "TryLaterError",
    "UnreachableError",
    "Upload",
]

PATIENCE = 60  # seconds for a service to answer


@dataclass(frozen=True)
class Button:
    """Pressing it, or reacting with its emoji, is a `Received` whose text is the command."""

    label: str
    emoji: str
    command: str


@dataclass(frozen=True)
class Upload:
    name: str
    media_type: str
    data: bytes


@dataclass(frozen=True, kw_only=True)
class Post:
    """One message of the service's. A long reply is several, and the last has buttons and files."""

    id: str  # the same each time that it is sent, for a service that can drop a repeat
    room: str
    person: str | None  # who alone may be in the room; None for a group
    thread: str | None
    follows: str | None  # the id of the message that led to it, or else of the owner's latest
    is_answer: bool  # to that message; a reminder is not
    is_owners: bool
    text: Formatted  # never blank
    buttons: tuple[Button, ...] = ()
    files: tuple[Upload, ...] = ()


class Host(Protocol):
    """Lucy, as an adapter sees it."""

    async def take(self, received: Received) -> None:
        """Returns once it is on disk, or dealt with. Only then may it be acknowledged. Giving the
        same one again is harmless. Let any error through, so that it comes again."""

    def cursor(self) -> str | None:
        """As last saved. None on the first connection ever."""

    async def save_cursor(self, position: str) -> None:
        """Once everything before it has been taken."""

    def role(self, id: str) -> str | None:
        """Of a person or a group: "owner", "guest" or "group", or None for a stranger."""

    def is_pairing(self) -> bool:
        """Whether a code is waiting to be used, so that a stranger may have reason to come."""

    async def let_in(self, room: str, by: str, name: str = "") -> bool:
        """Someone has added Lucy to a group. Returns whether it may speak there."""


class Chat(Protocol):
    """One connection. `send` and `typing` may be called for several rooms at once."""

    account: str  # how people find Lucy there, such as "@lucy_bot"
    limit: int  # of one post's text, in UTF-16 units
    most_spans: int | None  # of styled text in one post

    async def listen(self, host: Host) -> None:
        """Gives the host every message after the cursor, in order, until it is cancelled. Any
        error ends the connection, and another is made after a pause."""

    async def send(self, post: Post) -> None:
        """Returns once the service has it. After RejectedError or UnreachableError it is given up.
        After any other error its room rests, and it is tried again. Link previews stay off."""

    async def typing(self, room: str, thread: str | None, is_on: bool) -> None:
        """Called every few seconds during a turn, and once after it. Errors are ignored."""


class Connect(Protocol):
    def __call__(
        self, settings: Any, folder: Path, *, visiting: bool = False
    ) -> AbstractAsyncContextManager[Chat]:
        """Logs in, or raises a LucyError that says what to fix. `folder` is for what it must keep,
        and may not exist yet. A visit changes nothing, and leaves a running daemon undisturbed."""


def connector(chat: ChatSettings) -> Connect:
    adapter = load_adapter(f"{__package__}.{chat.service}", f"The chat {chat.label}")
    return cast(Connect, adapter.connect)


def explain(chat: ChatSettings, error: BaseException) -> str:
    """Without any secret of the entry's, whether it stands in `KEY` or in `KEY_file`."""
    error = first_of(error)
    said = " ".join(str(error).split()) or type(error).__name__
    for secret in filter(None, _secrets(chat)):
        said = said.replace(secret, "***")
    if isinstance(error, LucyError):
        return said
    return f"Cannot use {chat.service}: {said[:200].rstrip('.')}. Check the network and the entry."


async def check(chat: ChatSettings, home: Home) -> str:
    """Logs in and leaves. Returns the account."""
    connect = connector(chat)
    try:
        with anyio.fail_after(PATIENCE):
            async with connect(chat, home.chat(chat.label), visiting=True) as connection:
                return connection.account
    except Exception as error:
        raise LucyError(explain(chat, error)) from None


def _secrets(chat: ChatSettings) -> list[str]:
    found = []
    for key, value in chat:
        if isinstance(value, SecretStr):
            found.append(value.get_secret_value())
        elif key.endswith(("token_file", "password_file")):
            try:
                found.append(read_secret(None, value).strip())
            except LucyError:
                continue
    return found
