"""One folder of an IMAP server, which is only read: no mail is marked, moved or deleted."""

import logging
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.message import Message
from email.parser import BytesHeaderParser
from functools import partial
from typing import Any, TypeVar

import anyio
from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

from lucy.channels.chats.chat import PATIENCE
from lucy.clock import system_clock
from lucy.errors import LucyError
from lucy.settings.chats.email import EmailSettings, MailServer

LOGIN_ADVICE = (
    "refused the login. Check `user` and `password`; most providers want an app password."
)
_T = TypeVar("_T")

logging.getLogger("imapclient").setLevel(logging.ERROR)  # below that, it logs whole mails


class UnfetchedError(LucyError):
    """The server refused one mail, or hung up when asked for it, as Dovecot does."""


@dataclass(frozen=True)
class Envelope:
    arrived: datetime
    size: int
    headers: Message


class Folder:
    def __init__(self, client: IMAPClient, name: str, opened: datetime) -> None:
        self.opened = opened
        self._client = client
        self._name = name

    async def look(self) -> tuple[int, int]:
        """Its UIDVALIDITY, and the highest UID that it has given out."""
        try:
            found = await _blocking(self._client.select_folder, self._name, readonly=True)
        except IMAPClientAbortError:
            raise
        except IMAPClientError:
            raise LucyError(f"The IMAP server cannot open {self._name}. Check `folder`.") from None
        if b"UIDNEXT" in found:
            return found[b"UIDVALIDITY"], found[b"UIDNEXT"] - 1
        return found[b"UIDVALIDITY"], max(await _blocking(self._client.search, "ALL"), default=0)

    async def between(self, first: int, last: int) -> list[int]:
        return sorted(await _blocking(self._client.search, ["UID", f"{first}:{last}"]))

    async def since(self, moment: datetime) -> list[int]:
        day = (moment - timedelta(days=1)).date()  # a search knows only days, in the server's zone
        uids = sorted(await _blocking(self._client.search, ["SINCE", day]))
        found: dict[int, Any] = {}
        for start in range(0, len(uids), 500):
            found |= await _blocking(self._client.fetch, uids[start : start + 500], "INTERNALDATE")
        return sorted(uid for uid, one in found.items() if one[b"INTERNALDATE"] >= moment)

    async def envelope(self, uid: int) -> Envelope | None:
        """None if someone has deleted the mail meanwhile."""
        found = await self._fetch(uid, "INTERNALDATE", "RFC822.SIZE", "BODY.PEEK[HEADER]")
        if not (head := found.get(b"BODY[HEADER]")):
            return None
        headers = BytesHeaderParser().parsebytes(head)
        return Envelope(found[b"INTERNALDATE"].astimezone(UTC), found[b"RFC822.SIZE"], headers)

    async def find(self, id: str, sender: str) -> Envelope | None:
        try:
            uids = await _blocking(
                self._client.search, ["HEADER", "Message-ID", id, "FROM", sender]
            )
        except IMAPClientAbortError:
            raise
        except IMAPClientError:  # not every server searches headers
            return None
        return await self.envelope(min(uids)) if uids else None

    async def whole(self, uid: int) -> bytes | None:
        return (await self._fetch(uid, "BODY.PEEK[]")).get(b"BODY[]") or None

    async def wait(self, seconds: float) -> None:
        """Returns early if the server has IDLE, and says that something has changed."""
        if not await _blocking(self._client.has_capability, "IDLE"):
            await anyio.sleep(seconds)
            return
        await _blocking(self._client.idle)
        with anyio.move_on_after(seconds):
            await anyio.wait_readable(self._client.socket())
        await _blocking(self._client.idle_done)

    async def _fetch(self, uid: int, *items: str) -> dict[bytes, Any]:
        try:
            return dict((await _blocking(self._client.fetch, [uid], items)).get(uid, {}))
        except Exception as error:  # its text may quote the mail
            reason = type(error).__name__
            raise UnfetchedError(f"The IMAP server did not give a mail ({reason}).") from None


@asynccontextmanager
async def opened(settings: EmailSettings, tls: ssl.SSLContext) -> AsyncIterator[Folder]:
    server, began = settings.server("imap"), system_clock().replace(microsecond=0)
    options = {"ssl": server.is_tls, "ssl_context": tls, "timeout": PATIENCE}
    try:
        client = await _blocking(IMAPClient, server.host, server.port, **options)
    except (OSError, IMAPClientError) as error:
        raise unreachable("imap", server, error) from None
    try:
        client.normalise_times = False
        await _blocking(_log_in, client, server, tls, *settings.login())
        yield Folder(client, settings.folder, began)
    finally:
        with suppress(OSError):  # this frees a thread that still reads, which closing would await
            client.socket().shutdown(socket.SHUT_RDWR)
        with suppress(OSError):
            client.shutdown()


def unreachable(protocol: str, server: MailServer, error: Exception) -> LucyError:
    place = f"{protocol.upper()} server {server.host}:{server.port}"
    if isinstance(cause := error.__cause__ or error, ssl.SSLCertVerificationError):
        advice = "If it has an authority of its own, name that in `ca_file`."
        problem = cause.verify_message.rstrip(".")
        return LucyError(f"The certificate of the {place} is not trusted: {problem}. {advice}")
    said = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
    return LucyError(f"Cannot reach the {place}: {said}. Check `{protocol}` and the network.")


def _log_in(
    client: IMAPClient, server: MailServer, tls: ssl.SSLContext, user: str, password: str
) -> None:
    try:
        if server.needs_starttls:
            if not client.has_capability("STARTTLS"):
                raise LucyError(f"{server.host} offers no STARTTLS, so no password was sent.")
            client.starttls(tls)
        (client.login if f"{user}{password}".isascii() else client.plain_login)(user, password)
    except LoginError:
        raise LucyError(f"The IMAP server {server.host} {LOGIN_ADVICE}") from None
    except (OSError, IMAPClientError) as error:
        raise unreachable("imap", server, error) from None


async def _blocking(call: Callable[..., _T], *arguments: Any, **options: Any) -> _T:
    work = partial(call, *arguments, **options)
    return await anyio.to_thread.run_sync(work, abandon_on_cancel=True)
