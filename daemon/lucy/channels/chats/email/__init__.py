"""E-mail: IMAP in and SMTP out. A person's address is both their id and their room."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from lucy.channels.chats.chat import Host, Post
from lucy.channels.chats.email import imap, smtp
from lucy.channels.chats.email.inbox import Inbox
from lucy.channels.chats.email.loops import LoopBrake
from lucy.channels.chats.email.reading import subject_of
from lucy.channels.chats.email.writing import compose
from lucy.clock import system_clock
from lucy.errors import LucyError
from lucy.settings.chats.email import EmailSettings


class Mailbox:
    limit = 500_000
    most_spans: int | None = None

    def __init__(
        self, settings: EmailSettings, folder: imap.Folder, tls: ssl.SSLContext, files: Path
    ) -> None:
        self.account = settings.address
        self._settings = settings
        self._tls = tls
        self._brake = LoopBrake(settings.max_rounds)
        self._inbox = Inbox(settings, folder, self._brake, files)

    async def listen(self, host: Host) -> None:
        await self._inbox.watch(host)

    async def send(self, post: Post) -> None:
        subject, warning = await self._subject(post), self._brake.warning(post.room)
        mail = compose(post, self.account, subject, warning)
        await smtp.send(self._settings, self._tls, post.room, mail)
        self._brake.wrote(post.room, system_clock(), warned=bool(warning))

    async def typing(self, room: str, thread: str | None, is_on: bool) -> None:
        """Mail has no such thing."""

    async def _subject(self, post: Post) -> str | None:
        """Of the mail that it answers. No copy is kept on disk, where forgetting would miss it."""
        if not (post.is_answer and post.follows):
            return None
        if (known := self._inbox.subjects.get((post.room, post.follows))) is not None:
            return known
        async with imap.opened(self._settings, self._tls) as folder:  # the other one is in IDLE
            await folder.look()
            found = await folder.find(post.follows, post.room)
        return subject_of(found.headers) if found else None


@asynccontextmanager
async def connect(
    settings: EmailSettings, folder: Path, *, visiting: bool = False
) -> AsyncIterator[Mailbox]:
    try:
        tls = ssl.create_default_context(cafile=settings.ca_file)
    except OSError:
        raise LucyError(f"Cannot read certificates from {settings.ca_file}. Fix ca_file.") from None
    async with imap.opened(settings, tls) as opened:
        await opened.look()
        if visiting:  # otherwise mail is taken in even while none can go out
            await smtp.check(settings, tls)
        yield Mailbox(settings, opened, tls, folder)
