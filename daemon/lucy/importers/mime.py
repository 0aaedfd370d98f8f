"""The headers and parts of one mail, read as leniently as a mail program reads them.

`encoding` is what to assume of text that does not name its own.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email import policy
from email.errors import MessageError
from email.message import Message
from email.utils import parsedate_to_datetime

from lucy.importers.contents import UnreadableError, codec, decode
from lucy.importers.documents import without_data

MESSAGE_ID = re.compile(r"<([^<>\s]+)>")


def shown_parts(part: Message) -> Iterator[Message]:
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
                plain
                and rich
                and len(data_in(plain[0]).strip()) < 200 < len(data_in(rich[-1])) / 10
            )
            is_empty = not (plain and data_in(plain[0]).strip())
            parts = plain if is_enough and not (is_stub or is_empty) else rich[-1:] or parts
        for one in parts:
            yield from shown_parts(one)


def text_in(part: Message, encoding: str | None = None) -> str:
    data, charset = data_in(part).replace(b"\0", b""), part.get_content_charset()
    if (name := codec(charset)) and name.startswith(("utf-16", "utf-32", "utf-7")):
        data = data_in(part).decode(name, "replace").encode(errors="replace")
    try:
        text = decode(data, charset, encoding)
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


def data_in(part: Message) -> bytes:
    if packing := raw_header(part, "content-transfer-encoding"):  # a stray space would hide it
        part.replace_header("content-transfer-encoding", packing)
    return data if isinstance(data := part.get_payload(decode=True), bytes) else b""


def file_name(part: Message, encoding: str | None = None) -> str:
    """Read from a copy with only these headers, whose bytes are then already decoded."""
    copy = Message()
    for name in ("content-disposition", "content-type"):
        copy[name] = raw_header(part, name, encoding)
    return decoded(copy.get_filename(""))


def time_of(message: Message) -> datetime | None:
    for written in (
        raw_header(message, "date"),
        raw_header(message, "received").rpartition(";")[2],
    ):
        for parse in (parsedate_to_datetime, datetime.fromisoformat):
            with suppress(ValueError, OverflowError):
                time = parse(written)
                if 1970 <= time.year < 3000:
                    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def header(message: Message, name: str, encoding: str | None = None) -> str:
    return decoded(raw_header(message, name, encoding))


def raw_header(message: Message, name: str, encoding: str | None = None) -> str:
    """A header on one line. Bytes that should have been encoded are taken to be like the body's."""
    value = next((value for key, value in message.raw_items() if key.lower() == name.lower()), "")
    data = str(value)[:20_000].encode(errors="surrogateescape")
    try:
        text = decode(data, message.get_content_charset(), encoding)
    except UnreadableError:
        text = data.decode(errors="replace")
    return " ".join(text.split())


def decoded(text: str) -> str:
    """With RFC 2047's encoded words made readable."""
    with suppress(ValueError, LookupError, MessageError):
        text = str(policy.default.header_factory("subject", text))
    return " ".join(text.split())


def parents_of(message: Message) -> list[str]:
    """The ids of what it answers, oldest first."""
    named = (raw_header(message, name) for name in ("references", "in-reply-to"))
    return MESSAGE_ID.findall(" ".join(named))
