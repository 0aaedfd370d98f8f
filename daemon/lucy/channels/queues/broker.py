"""What Lucy needs of a broker, and what connecting to any of them takes."""

import hashlib
import ssl
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol, cast
from urllib.parse import unquote

import anyio
from pydantic_core import to_json

from lucy.channels.connecting import load_adapter
from lucy.errors import LucyError, first_of
from lucy.model.messages import Json
from lucy.service.queue_intake import Received
from lucy.settings.queues import QueueSettings

PATIENCE = 30  # seconds for a broker to answer

Acknowledge = Callable[[], Awaitable[object]]


class CallerGoneError(Exception):
    """The reply address that a delivery brought with it no longer exists."""


@dataclass(frozen=True, kw_only=True)
class Publication:
    address: str
    fields: Json
    id: str  # the same each time it is sent
    correlation: str | None

    @property
    def body(self) -> bytes:
        return to_json(self.fields)


class Broker(Protocol):
    """One connection. Any error but CallerGoneError ends it; the channel makes another."""

    async def subscribe(self) -> None:
        """Create whatever is missing, and resume after the last acknowledged delivery."""

    async def receive(self) -> tuple[Received, Acknowledge]:
        """The next delivery. Acknowledging returns once the broker has taken it in."""

    async def publish(self, message: Publication) -> None:
        """Returns once the broker has confirmed it."""


class Connect(Protocol):
    def __call__(
        self, queue: QueueSettings, *, visiting: bool = False
    ) -> AbstractAsyncContextManager[Broker]: ...


def connector(queue: QueueSettings) -> Connect:
    adapter = load_adapter(f"{__package__}.{queue.broker}", f"The queue {queue.label}")
    return cast(Connect, adapter.connect)


def subscriber(queue: QueueSettings) -> str:
    """The same on every machine, so that an entry can move with its agent."""
    return f"{queue.group}-{hashlib.sha256(queue.source.encode()).hexdigest()[:12]}"


def login(queue: QueueSettings) -> tuple[str | None, str | None]:
    """Files are read at each connection, so that secrets can be rotated."""
    user, password = queue.location.username, queue.location.password
    if queue.password_file:
        password = queue.password_file.read_text(encoding="utf-8-sig").rstrip("\r\n")
    elif password:
        password = unquote(password)
    return unquote(user) if user else None, password or None


def tls(queue: QueueSettings) -> ssl.SSLContext | None:
    if not queue.is_tls:
        return None
    for file in filter(None, (queue.ca_file, queue.cert_file, queue.key_file)):
        file.stat()  # ssl does not say which one is missing
    context = ssl.create_default_context(cafile=queue.ca_file)
    if queue.cert_file:
        context.load_cert_chain(queue.cert_file, queue.key_file)
    return context


def explain(queue: QueueSettings, error: BaseException) -> str:
    error = first_of(error)
    if isinstance(error, LucyError):
        return str(error)
    said = " ".join(str(error).split()).rstrip(".") or type(error).__name__
    for secret in filter(None, (queue.location.password, queue.location.username)):
        said = said.replace(secret, "***").replace(unquote(secret), "***")
    if isinstance(error, OSError) and error.filename:
        advice = "Check that file."
    elif any(word in said.lower() for word in ("ssl", "certificate", "tls")):
        advice = "Check the url's scheme and host, ca_file and cert_file."
    elif any(word in said.lower() for word in ("auth", "password", "access", "perm")):
        advice = "Check the user, the password and their rights."
    elif any(word in said.lower() for word in ("wrongtype", "consumer", "stream", "no_route")):
        advice = "Check source and reply_to."
    else:
        advice = "Check that it is running, and the url."
    place = f"{queue.location.hostname}:{queue.port}"
    return f"Cannot use {queue.broker} at {place}: {said[:200]}. {advice}"


async def check(queue: QueueSettings) -> None:
    """Log in and leave, without disturbing a daemon that is attached."""
    connect = connector(queue)
    try:
        with anyio.fail_after(PATIENCE):
            async with connect(queue, visiting=True):
                pass
    except Exception as error:
        raise LucyError(explain(queue, error)) from None
