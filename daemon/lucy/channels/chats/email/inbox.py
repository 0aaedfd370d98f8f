"""Following the folder: each new mail is taken in, turned down, or looked at again later."""

import hashlib
import re
from contextlib import suppress
from datetime import datetime, timedelta
from email import message_from_bytes
from email.message import Message
from email.utils import parseaddr
from pathlib import Path

from anyio.to_thread import run_sync
from pydantic import BaseModel

from lucy.channels.chats.chat import Download, Host, Received
from lucy.channels.chats.email import reading
from lucy.channels.chats.email.imap import Envelope, Folder, UnfetchedError
from lucy.channels.chats.email.loops import LoopBrake
from lucy.channels.chats.email.proof import (
    TurnedDownError,
    UndecidedError,
    claimed_sender,
    signed_part,
    vouched_for,
)
from lucy.channels.chats.email.writing import as_command, is_id
from lucy.channels.chats.turned_down import note_turned_down
from lucy.clock import system_clock
from lucy.importers import mime
from lucy.logs import log
from lucy.settings.chats.email import EmailSettings

LARGEST_MAIL = 40_000_000  # bytes. Large providers allow 25 MB of files, which encoding swells
LONGEST_DOUBT = timedelta(days=1)  # in which DNS may come back
LONGEST_JOURNEY = timedelta(days=7)  # servers give up sooner, so an older mail is a replay
CLOCK_ERROR = timedelta(hours=1)
LONGEST_IDLE = 300  # seconds, after which a router may have forgotten the connection
MOST_SUBJECTS = 1000
QUICK_TRIES = 3  # at a mail that the server does not give, before those behind it go first
SHORTEST_REST, LONGEST_REST = timedelta(minutes=1), timedelta(hours=1)  # between later tries
MOST_TRIES = 175  # which take about a week, and none is made while the server is down


class Refusal(BaseModel):
    tries: int = 0
    again: datetime | None = None


class Cursor(BaseModel):
    """It goes by UID and not by the Seen flag, since a person may read the same folder."""

    mailbox: str
    since: datetime  # the set-up; older mail is never answered
    latest: datetime  # when the newest mail that was looked at arrived
    validity: int | None = None  # the UIDVALIDITY under which the UIDs hold
    last: int = 0
    waiting: dict[int, datetime] = {}  # UIDs up to `last` that are still to do, and since when
    refused: dict[int, Refusal] = {}  # those of them that the server did not give


class Inbox:
    def __init__(
        self, settings: EmailSettings, folder: Folder, brake: LoopBrake, files: Path
    ) -> None:
        self.subjects: dict[tuple[str, str], str] = {}  # by sender and id
        self._settings = settings
        self._folder = folder
        self._brake = brake
        self._files = files
        self._put_off: set[int] = set()  # the UIDs for which that has been logged

    async def watch(self, host: Host) -> None:
        saved, began = host.cursor(), self._folder.opened
        mailbox = f"{self._settings.address} {self._settings.folder}"
        if not saved or (cursor := Cursor.model_validate_json(saved)).mailbox != mailbox:
            cursor = Cursor(mailbox=mailbox, since=began, latest=began)
        longest = min(self._settings.poll.total_seconds(), LONGEST_IDLE)
        pause = 1.0  # short after news, as word of mail that comes just before IDLE can be missed
        while True:
            before = cursor.last
            await self._catch_up(host, cursor)
            pause = min(pause * 2 if cursor.last == before else 1.0, longest)
            await self._folder.wait(pause)

    async def _catch_up(self, host: Host, cursor: Cursor) -> None:
        validity, top = await self._folder.look()
        now = system_clock()
        if cursor.validity != validity:
            # Mail that comes round again has the same id, and is known by that.
            start = min([cursor.latest, *cursor.waiting.values()])
            start = max(cursor.since, start - CLOCK_ERROR)
            found = [uid for uid in await self._folder.since(start) if uid <= top]
            cursor.validity, cursor.last = validity, top
            cursor.waiting, cursor.refused = dict.fromkeys(found, now), {}
            await host.save_cursor(cursor.model_dump_json())
        new = await self._folder.between(cursor.last + 1, top) if top > cursor.last else []
        for uid in [*cursor.waiting, *new]:
            refusal = cursor.refused.get(uid, Refusal())
            if refusal.again and now < refusal.again <= now + LONGEST_REST:
                continue
            cursor.waiting.setdefault(uid, now)
            cursor.last = max(cursor.last, uid)
            try:
                await self._look_at(host, cursor, uid, now)
            except UnfetchedError:
                self._note_refusal(cursor, uid, now)
                await host.save_cursor(cursor.model_dump_json())
                raise  # the connection may be of no more use
            await host.save_cursor(cursor.model_dump_json())
        cursor.last = max(cursor.last, top)

    async def _look_at(self, host: Host, cursor: Cursor, uid: int, now: datetime) -> None:
        envelope, is_settled = await self._folder.envelope(uid), True
        if envelope and envelope.arrived > cursor.since - CLOCK_ERROR:  # not old mail, moved in
            may_wait = now - cursor.waiting[uid] < LONGEST_DOUBT
            is_settled = await self._settle(host, uid, envelope, may_wait)
            cursor.latest = max(cursor.latest, min(envelope.arrived, now))
        cursor.refused.pop(uid, None)
        if is_settled:
            del cursor.waiting[uid]

    def _note_refusal(self, cursor: Cursor, uid: int, now: datetime) -> None:
        refusal = cursor.refused.setdefault(uid, Refusal())
        refusal.tries += 1
        if refusal.tries == QUICK_TRIES:
            log.warning("mail.unfetched", chat=self._settings.label, uid=uid)
        if refusal.tries >= MOST_TRIES:
            log.error("mail.given_up", chat=self._settings.label, uid=uid)
            del cursor.refused[uid], cursor.waiting[uid]
        elif refusal.tries >= QUICK_TRIES:
            refusal.again = now + min(max(now - cursor.waiting[uid], SHORTEST_REST), LONGEST_REST)

    async def _settle(self, host: Host, uid: int, envelope: Envelope, may_wait: bool) -> bool:
        """False if it must be looked at again. A stranger's mail is not even fetched."""
        try:
            sender, flaw = self._screen(envelope)
        except Exception as error:  # anyone can send headers that break the parser
            log.warning("mail.unreadable", chat=self._settings.label, error=type(error).__name__)
            return True
        if not ((role := host.role(sender)) or (host.is_pairing() and not flaw)):
            return True
        try:
            if flaw:
                raise TurnedDownError(flaw)
            if received := await self._read(uid, sender, envelope, is_owners=role == "owner"):
                await host.take(received)
        except TurnedDownError as error:
            is_put_off = isinstance(error, UndecidedError) and may_wait
            if not (is_put_off and uid in self._put_off):
                reason = f"{error}, so it will be tried again" if is_put_off else str(error)
                with suppress(OSError):
                    note_turned_down(self._files, self._settings.label, role, reason)
            if is_put_off:
                self._put_off.add(uid)
            return not is_put_off
        return True

    def _screen(self, envelope: Envelope) -> tuple[str, str | None]:
        """Whom it claims to be from, and why it is not worth fetching."""
        if not (sender := claimed_sender(envelope.headers)):
            likely = parseaddr(mime.raw_header(envelope.headers, "from"))[1].lower()
            return likely, "its From line does not name exactly one address"
        if sender == self._settings.address:
            return sender, "it is from Lucy's own address"
        if envelope.size > LARGEST_MAIL:
            return sender, f"it is larger than {LARGEST_MAIL // 1_000_000} MB"
        return sender, reading.automatic(envelope.headers, sender)

    async def _read(
        self, uid: int, sender: str, envelope: Envelope, *, is_owners: bool
    ) -> Received | None:
        if not (data := await self._folder.whole(uid)):
            return None
        try:
            received, subject = await run_sync(
                read_mail, data, sender, envelope.arrived, self._settings, is_owners
            )
        except TurnedDownError:
            raise
        except Exception as error:  # one mail must never hold up those behind it
            raise TurnedDownError(f"it cannot be read ({type(error).__name__})") from None
        if not self._brake.admits(sender, received.text, envelope.arrived):
            raise TurnedDownError("it went on a long, quick exchange that looks like a loop")
        self.subjects[sender, received.id] = subject
        if len(self.subjects) > MOST_SUBJECTS:
            del self.subjects[next(iter(self.subjects))]
        return received


def read_mail(
    data: bytes, sender: str, arrived: datetime, settings: EmailSettings, is_owners: bool
) -> tuple[Received, str]:
    """The message and its subject, if `sender` provably wrote it to Lucy."""
    mail = _proven(data, sender, settings)
    # A signed mail stays signed when whoever got it sends it on.
    if not reading.is_addressed(mail, settings.address):
        raise TurnedDownError(f"{settings.address} is not in a signed To or Cc line")
    if not (sent := mime.time_of(mail)):
        raise TurnedDownError("it has no signed date")
    if arrived - sent > LONGEST_JOURNEY:
        raise TurnedDownError("it is dated over a week before it arrived")
    found, parents = reading.contents(mail, settings.address), mime.parents_of(mail)
    name = mime.decoded(parseaddr(mime.raw_header(mail, "from"))[0])
    text = found.text or ("" if found.attachments else found.subject)
    if is_owners and (command := as_command(text, next(reversed(parents), None), name)):
        text = command
    elif found.is_new and not text.startswith(("/", "!", found.subject)):
        text = f"{found.subject}\n\n{text}".strip()
    id = mime.raw_header(mail, "message-id").strip("<> ")
    if not is_id(id):  # a signature may allow added spaces and headers, so neither counts
        words = re.split(rb"\r?\n\r?\n", data, maxsplit=1)[-1].split()
        id = hashlib.sha256(repr((sent, found.subject, words)).encode()).hexdigest()
    received = Received(
        id=id,
        room=sender,  # never its Reply-To, which proves nothing
        sender=sender,
        name=name,
        text=text,
        files=tuple(map(_download, found.attachments)),
        thread=next(filter(is_id, parents), id),
        time=arrived,
    )
    return received, found.subject


def _proven(data: bytes, sender: str, settings: EmailSettings) -> Message:
    if not (server := settings.trusted_server):
        return signed_part(data, sender, settings.nameserver)
    if vouched_for(mail := message_from_bytes(data), sender, server):
        return mail
    try:
        return signed_part(data, sender, settings.nameserver)
    except TurnedDownError as error:
        raise type(error)(f"{server} does not vouch for it, and {error}") from None


def _download(file: reading.Attachment) -> Download:
    async def fetch() -> bytes:
        return file.data

    return Download(name=file.name, size=len(file.data), quoted=file.quoted, fetch=fetch)
