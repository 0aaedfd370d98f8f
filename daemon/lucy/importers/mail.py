"""Mail: one message in a .eml file, or many in an mbox."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from email import message_from_bytes
from email.message import Message
from email.utils import getaddresses
from functools import partial
from mimetypes import guess_extension

from lucy.importers import formats, mime
from lucy.importers.contents import (
    LARGEST_FILE,
    MIB,
    File,
    Json,
    UnreadableError,
    check_size,
    digest,
)
from lucy.importers.documents import titled_items
from lucy.importers.foreign import message_items, person

LARGEST_MAILBOX = 64 * LARGEST_FILE
LARGEST_MESSAGE = 256 * MIB
_SEPARATOR = re.compile(rb"(\xef\xbb\xbf)?From (\S+ .{,60}\d:\d\d.{,40}|-?)\s*$")
_HEADERS = re.compile(rb"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+")
_JUNK = {"spam", "trash"}  # Gmail's export includes both


@dataclass
class Mail:
    id: str
    parents: list[str]  # the ids of what it answers, oldest first
    sender: str
    time: datetime | None
    head: str
    body: str = ""
    passages: list[Json] = field(default_factory=list)  # of its attachments


def is_mail(start: bytes) -> bool:
    """For a file whose name does not say, such as one of Thunderbird's or a Maildir's."""
    first, _, rest = start.partition(b"\n")
    found = _HEADERS.match(rest if _SEPARATOR.match(first) else start)
    names = set(re.findall(rb"(?m)^([\w-]+):", found[0].lower())) if found else set()
    return b"received" in names or (b"from" in names and bool(names & {b"date", b"message-id"}))


def mail_items(file: File) -> list[Json]:
    check_size(file.size, LARGEST_MAILBOX)
    mails: list[Mail] = []
    failures: list[UnreadableError] = []
    junk, unread = 0, list[str]()
    for line, data in _split(file):
        try:
            message = message_from_bytes(data)
            if _JUNK.intersection(mime.raw_header(message, "x-gmail-labels").lower().split(",")):
                junk += 1
            else:
                mails.append(_mail(message, replace(file, notes=unread)))
        except (UnreadableError, RecursionError, LookupError, ValueError) as error:
            cause = str(error) if isinstance(error, UnreadableError) else "its structure is broken."
            failures.append(UnreadableError(cause, f"the message at line {line}"))
    if failures and not mails:
        raise failures[0]
    if failures:
        first = f"{failures[0].place}: {failures[0]}"
        file.notes.append(f"messages left out: {len(failures):,}. The first is {first}")
    if junk:
        file.notes.append(f"messages passed over as spam or trash: {junk:,}.")
    if unread:
        file.notes.append(f"attachments not read: {len(unread):,}. The first is {unread[0]}")
    return list(_items(mails, file))


def _split(file: File) -> Iterator[tuple[int, bytes]]:
    """Each message and its line. Only one is in memory at a time."""
    if (start := file.start()).startswith((b"\xff\xfe", b"\xfe\xff")) or b"\n" not in start:
        file = file.holding(file.name, file.text(LARGEST_MESSAGE).encode())
    data, first, is_mbox = bytearray(), 1, file.suffix in formats.MAILBOXES
    with file.open() as stream:
        for number, line in enumerate(iter(partial(stream.readline, MIB), b""), 1):
            if (is_mbox or not data) and _SEPARATOR.match(line):
                if data:
                    yield first, bytes(data)
                data, first, is_mbox = bytearray(), number, True
            elif data:
                data += line[1:] if is_mbox and re.match(rb">+From ", line) else line
                check_size(len(data), LARGEST_MESSAGE)
            else:
                data += line.removeprefix(b"\xef\xbb\xbf").lstrip()
    if data:
        yield first, bytes(data)


def _items(mails: list[Mail], file: File) -> Iterator[Json]:
    threads: dict[str, str] = {}
    for mail in sorted(mails, key=lambda mail: mail.time or file.time):
        key = (mail.id or mail.body, mail.sender, str(mail.time), mail.head.partition("\n")[0])
        known = [threads[id] for id in mail.parents if id in threads]
        root = next(iter(mail.parents), mail.id or key)
        thread = known[0] if known else f"mail:{digest(root)}"
        is_answer = bool(mail.parents) and mail.parents[-1] in threads
        threads[mail.id] = thread
        yield from message_items(
            f"{mail.head}\n\n{_unquoted(mail.body) if is_answer else mail.body}".strip(),
            speaker=mail.sender,
            time=mail.time or file.time,
            thread=thread,
            scope="mail",
            key=key,
            id=mail.id,
            source=file.source,
        )
        yield from mail.passages


def _unquoted(body: str) -> str:
    """Without the copy, at its end, of a message that is imported itself."""
    lines = body.split("\n")
    while lines and (lines[-1].startswith(">") or not lines[-1].strip()):
        lines.pop()
    if lines and len(lines) <= body.count("\n") and re.search(r"\d:\d\d.*:\s*$", lines[-1][-300:]):
        lines.pop()  # "On Monday at 9:30, Ana wrote:"
    return "\n".join(lines).strip() or body


def _mail(message: Message, file: File, *, forwarded: bool = False) -> Mail:
    if not any(name in message for name in ("from", "to", "subject", "date")):
        raise UnreadableError("this is not mail, as it has no From, To, Subject or Date.")
    header = partial(mime.header, message, encoding=file.encoding)
    senders = getaddresses([mime.raw_header(message, "from", file.encoding)])
    mail = Mail(
        id=mime.raw_header(message, "message-id").strip("<> "),
        parents=mime.parents_of(message),
        sender=person(mime.decoded(senders[0][0] or senders[0][1]) if senders else header("from")),
        time=mime.time_of(message),
        head="",
    )
    texts, names = [], []
    for part in mime.shown_parts(message):
        kind, name = part.get_content_type(), mime.file_name(part, file.encoding)
        if kind == "message/rfc822" and isinstance(held := part.get_payload(), list):
            with suppress(UnreadableError):
                inner = _mail(held[0], file, forwarded=True)  # type: ignore[arg-type]
                texts.append(f"Forwarded message:\n{inner.head}\n\n{inner.body}")
                mail.passages += inner.passages
        elif kind in ("text/plain", "text/html") and not name:
            texts.append(mime.text_in(part, file.encoding))
        elif name or part.get_content_disposition() == "attachment":
            names.append(name := name or f"attachment{guess_extension(kind) or ''}")
            mail.passages += _attachment(part, name, file, mail.time)
    shown = ["Subject", "From", "To", "Cc", *(["Date"] if forwarded or not mail.time else [])]
    fields = {name: header(name) for name in shown} | {"Attached": ", ".join(names)}
    mail.head = "\n".join(f"{name}: {value[:1000]}" for name, value in fields.items() if value)
    mail.body = "\n\n".join(filter(None, texts))
    return mail


def _attachment(part: Message, name: str, file: File, time: datetime | None) -> list[Json]:
    attached = replace(file.holding(name, mime.data_in(part)), notes=[])
    if attached.suffix not in formats.DOCUMENTS:
        return []
    attached = replace(attached, encoding=part.get_content_charset() or file.encoding)
    try:
        found = list(formats.paragraphs(attached))
    except UnreadableError as error:
        file.notes.append(f"{name!r}: {error}")
        return []
    return titled_items(name, found, file.source, (time or file.time).isoformat())
