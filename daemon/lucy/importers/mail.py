"""Mail: one message in a .eml file, or many in an mbox."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from email import message_from_bytes, policy
from email.errors import MessageError
from email.message import Message
from email.utils import getaddresses, parsedate_to_datetime
from functools import partial
from mimetypes import guess_extension

from lucy.importers import formats
from lucy.importers.contents import (
    LARGEST_FILE,
    MIB,
    File,
    Json,
    UnreadableError,
    check_size,
    codec,
    decode,
    digest,
)
from lucy.importers.documents import titled_items, without_data
from lucy.importers.foreign import message_items, person

LARGEST_MAILBOX = 64 * LARGEST_FILE
LARGEST_MESSAGE = 256 * MIB
_SEPARATOR = re.compile(rb"(\xef\xbb\xbf)?From (\S+ .{,60}\d:\d\d.{,40}|-?)\s*$")
_HEADERS = re.compile(rb"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+")
_ID = re.compile(r"<([^<>\s]+)>")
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
            if _JUNK.intersection(_raw(message, "x-gmail-labels").lower().split(",")):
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
    header = partial(_header, message, file)
    senders = getaddresses([_raw(message, "from", file)])
    mail = Mail(
        id=_raw(message, "message-id").strip("<> "),
        parents=_ID.findall(f"{_raw(message, 'references')} {_raw(message, 'in-reply-to')}"),
        sender=person(_decoded(senders[0][0] or senders[0][1]) if senders else header("from")),
        time=_time(message),
        head="",
    )
    texts, names = [], []
    for part in _shown_parts(message):
        kind, name = part.get_content_type(), _file_name(part, file)
        if kind == "message/rfc822" and isinstance(held := part.get_payload(), list):
            with suppress(UnreadableError):
                inner = _mail(held[0], file, forwarded=True)  # type: ignore[arg-type]
                texts.append(f"Forwarded message:\n{inner.head}\n\n{inner.body}")
                mail.passages += inner.passages
        elif kind in ("text/plain", "text/html") and not name:
            texts.append(_text(part, file))
        elif name or part.get_content_disposition() == "attachment":
            names.append(name := name or f"attachment{guess_extension(kind) or ''}")
            mail.passages += _attachment(part, name, file, mail.time)
    shown = ["Subject", "From", "To", "Cc", *(["Date"] if forwarded or not mail.time else [])]
    fields = {name: header(name) for name in shown} | {"Attached": ", ".join(names)}
    mail.head = "\n".join(f"{name}: {value[:1000]}" for name, value in fields.items() if value)
    mail.body = "\n\n".join(filter(None, texts))
    return mail


def _shown_parts(part: Message) -> Iterator[Message]:
    """Of a text's alternatives, the plain one, unless it is only a stub."""
    if part.get_content_maintype() != "multipart":
        yield part
    elif not part.is_multipart():  # its boundary is missing
        part.set_type("text/plain")
        yield part
    else:
        parts = [one for one in part.get_payload() if isinstance(one, Message)]
        if part.get_content_subtype() == "alternative":
            plain = [one for one in parts if one.get_content_type() == "text/plain"]
            rich = [one for one in parts if one.is_multipart() or "html" in one.get_content_type()]
            is_enough = plain and not any(one.is_multipart() for one in rich)
            is_stub = (
                plain and rich and len(_data(plain[0]).strip()) < 200 < len(_data(rich[-1])) / 10
            )
            is_empty = not (plain and _data(plain[0]).strip())
            parts = plain if is_enough and not (is_stub or is_empty) else rich[-1:] or parts
        for one in parts:
            yield from _shown_parts(one)


def _text(part: Message, file: File) -> str:
    data, charset = _data(part).replace(b"\0", b""), part.get_content_charset()
    if (name := codec(charset)) and name.startswith(("utf-16", "utf-32", "utf-7")):
        data = _data(part).decode(name, "replace").encode(errors="replace")
    try:
        text = decode(data, charset, file.encoding)
    except UnreadableError:
        if not name:
            raise
        text = decode(data.decode(name, "replace").encode())  # a damaged letter or two
    if part.get_content_subtype() == "html":
        from lucy.importers.html import html_body

        text = html_body(text)
    elif str(part.get_param("format")).lower() == "flowed":
        space = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?m)^(?!>|-- $)(.*) \n(?=[^>\n])", rf"\1{space}", text)
    return without_data(text).strip()


def _attachment(part: Message, name: str, file: File, time: datetime | None) -> list[Json]:
    attached = replace(file.holding(name, _data(part)), notes=[])
    if attached.suffix not in formats.DOCUMENTS:
        return []
    attached = replace(attached, encoding=part.get_content_charset() or file.encoding)
    try:
        found = list(formats.paragraphs(attached))
    except UnreadableError as error:
        file.notes.append(f"{name!r}: {error}")
        return []
    return titled_items(name, found, file.source, (time or file.time).isoformat())


def _data(part: Message) -> bytes:
    if packing := _raw(part, "content-transfer-encoding"):  # a stray space would hide it
        part.replace_header("content-transfer-encoding", packing)
    return data if isinstance(data := part.get_payload(decode=True), bytes) else b""


def _file_name(part: Message, file: File) -> str:
    """Read from a copy with only these headers, whose bytes are then already decoded."""
    copy = Message()
    for name in ("content-disposition", "content-type"):
        copy[name] = _raw(part, name, file)
    return _decoded(copy.get_filename(""))


def _time(message: Message) -> datetime | None:
    for written in (_raw(message, "date"), _raw(message, "received").rpartition(";")[2]):
        for parse in (parsedate_to_datetime, datetime.fromisoformat):
            with suppress(ValueError, OverflowError):
                time = parse(written)
                if 1970 <= time.year < 3000:
                    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def _header(message: Message, file: File, name: str) -> str:
    return _decoded(_raw(message, name, file))


def _raw(message: Message, name: str, file: File | None = None) -> str:
    """A header on one line. Bytes that should have been encoded are taken to be like the body's."""
    value = next((value for key, value in message.raw_items() if key.lower() == name.lower()), "")
    data = str(value)[:20_000].encode(errors="surrogateescape")
    try:
        text = decode(data, message.get_content_charset(), file.encoding if file else None)
    except UnreadableError:
        text = data.decode(errors="replace")
    return " ".join(text.split())


def _decoded(text: str) -> str:
    """With RFC 2047's encoded words made readable."""
    with suppress(ValueError, LookupError, MessageError):
        text = str(policy.default.header_factory("subject", text))
    return " ".join(text.split())
