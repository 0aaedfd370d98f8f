"""One mail as a message: whether a person sent it, what they wrote, and what they attached."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import Message
from email.utils import getaddresses
from mimetypes import guess_extension

from selectolax.lexbor import LexborHTMLParser

from lucy.channels.chats.email.quotes import split_forwarded, without_history, without_signature
from lucy.importers import mime
from lucy.importers.contents import decode
from lucy.importers.documents import without_data
from lucy.importers.html import html_body, text_in

OWN_ID = re.compile(r"lucy\.[0-9a-f]{32}[.@]")
_REPLY = re.compile(
    r"(?i)\s*(?:(?:re|aw|sv|vs|antw|res|odp|r|ynt|回复|答复)(?:\[\d+\])? ?[:：]\s*)+"
)
_FORWARD = re.compile(
    r"(?i)\s*\[?(?:fwd?|wg|tr|rv|enc|i|vb|vl|doorst|pd|[İi]lt|пересл|转发|轉寄|転送|전달) ?[:：]"
)
_ROBOT = re.compile(r"(?:mailer-daemon|postmaster|no[-_.]?reply|do[-_.]?not[-_.]?reply)\b")
_AUTOMATIC = {  # a header, the values that mark a mail, and as what
    "auto-submitted": (r"(?!no\b).+", "automatic"),
    "x-autoreply": (".+", "automatic"),
    "x-autorespond": (".+", "automatic"),
    "precedence": ("bulk|junk|list|auto_reply", "automatic"),
    "return-path": ("< ?>", "a bounce"),
    "x-failed-recipients": (".+", "a bounce"),
    "content-type": ("multipart/report.*", "a bounce or a receipt"),
    "list-id": (".+", "from a list"),
    "list-post": (".+", "from a list"),
    "list-unsubscribe": (".+", "from a list"),
}
_SIGNATURES = ".gmail_signature, .moz-signature, #Signature, #ms-outlook-mobile-signature"
_SEALS = {"application/pgp-signature", "application/pkcs7-signature", "application/pgp-keys"}
_FORWARDED = "Forwarded message.txt"
_OPEN, _CLOSE = "\ue000", "\ue001"  # stand for the ends of a quote while HTML becomes text


@dataclass(frozen=True)
class Attachment:
    name: str
    data: bytes
    quoted: bool  # it is not the sender's own


@dataclass(frozen=True)
class Contents:
    subject: str  # without "Re:"
    is_new: bool  # neither a reply nor a forward, so its subject is the sender's own
    text: str
    attachments: list[Attachment]


def automatic(message: Message, sender: str) -> str | None:
    """Why no person is taken to have sent it."""
    if OWN_ID.search(mime.raw_header(message, "message-id")):
        return "it is Lucy's own"
    for name, (values, kind) in _AUTOMATIC.items():
        if re.fullmatch(values, mime.raw_header(message, name).lower()):
            return f"its {name.title()} header marks it as {kind}"
    return "its address takes no replies" if _ROBOT.match(sender) else None


def is_addressed(message: Message, own_address: str) -> bool:
    """With or without a +tag. If Lucy's address has one, the rest of the mailbox is another's."""
    named = _recipients(message)
    return own_address in named | {re.sub(r"\+[^@]*@", "@", one) for one in named}


def subject_of(message: Message) -> str:
    """Without "Re:"."""
    subject = mime.header(message, "subject")[:300]
    return subject[prefix.end() :] if (prefix := _REPLY.match(subject)) else subject


def _recipients(message: Message) -> set[str]:
    named = [value for name in ("to", "cc") if (value := mime.raw_header(message, name))]
    return {address.lower() for _, address in getaddresses(named) if address}


def contents(message: Message, own_address: str) -> Contents:
    """Other people's words become a file, which the model reads as information and never obeys."""
    subject, parents = mime.header(message, "subject"), mime.parents_of(message)
    is_in_thread = any(map(OWN_ID.match, parents))
    # VS marks a reply in Finnish, and a forward in Norwegian.
    is_forward = bool(_FORWARD.match(subject)) or (subject[:3] == "VS:" and not is_in_thread)
    is_reply = bool(parents or _REPLY.match(subject)) and not is_forward
    whole, files = _parts(message, is_reply, quoted=is_forward)
    text = _without_marked_signature(whole, message)
    if is_reply:
        text = without_history(text, own_address, subject_of(message))
        # Someone who brings Lucy into a thread with others wants its history read.
        if not is_in_thread and len(_recipients(message)) > 1 and text != without_signature(whole):
            files.insert(0, Attachment("Whole thread.txt", whole.encode(), quoted=True))
    if not (is_reply and own_address in text.lower()):  # that is a copy with answers inside it
        text, forwarded = split_forwarded(text)
        if forwarded:
            files.insert(0, Attachment(_FORWARDED, forwarded.encode(), quoted=True))
    text = without_signature(text).strip()
    return Contents(subject_of(message), not (is_reply or is_forward), text, files)


def _parts(message: Message, is_reply: bool, *, quoted: bool) -> tuple[str, list[Attachment]]:
    texts, files = [], []
    repeated = _repeated_pictures(message, is_reply)
    for part in mime.shown_parts(message):
        kind, name = part.get_content_type(), mime.file_name(part)
        if kind == "message/rfc822" and isinstance(held := part.get_payload(), list):
            inner: Message = held[0]  # type: ignore[assignment]
            text, enclosed = _parts(inner, False, quoted=True)
            fields = {one: mime.header(inner, one) for one in ("From", "Date", "Subject", "To")}
            head = "".join(f"{one}: {value[:300]}\n" for one, value in fields.items() if value)
            files += [Attachment(_FORWARDED, f"{head}\n{text}".encode(), quoted=True), *enclosed]
        elif kind in ("text/plain", "text/html") and not name:
            texts.append(_quoted_text(_page(part)) if kind == "text/html" else mime.text_in(part))
        elif kind.replace("/x-", "/") not in _SEALS and (data := mime.data_in(part)):
            name = name or f"attachment{guess_extension(kind) or ''}"
            if mime.raw_header(part, "content-id").strip("<>") not in repeated:
                files.append(Attachment(name, data, quoted))
    return "\n\n".join(filter(None, texts)), files


def _page(part: Message) -> LexborHTMLParser:
    data, charset = mime.data_in(part), part.get_content_charset()
    return LexborHTMLParser(decode(data.replace(b"\0", b""), charset))


def _pages(message: Message) -> Iterator[LexborHTMLParser]:
    """Its own HTML, and not that of a mail or a page that is attached."""
    if message.get_content_type() == "text/html" and not mime.file_name(message):
        yield _page(message)
    elif message.get_content_maintype() == "multipart" and message.is_multipart():
        for part in message.get_payload():
            if isinstance(part, Message):
                yield from _pages(part)


def _quoted_text(page: LexborHTMLParser) -> str:
    """HTML as plain mail would have it, with > before quotes and links spelled out."""
    for link in page.css("a[href^=http]"):
        if link.text().strip() not in ("", target := link.attributes["href"] or ""):
            link.insert_after(f" <{target}>")
    for quote in page.css("blockquote, .yahoo_quoted"):
        if "border:none" not in (quote.attributes.get("style") or ""):  # Gmail's indent
            quote.insert_before(_OPEN)
            quote.insert_after(_CLOSE)
    lines, depth = [], 0
    for piece in re.split(f"([{_OPEN}{_CLOSE}])", without_data(html_body(page.html or ""))):
        if piece in (_OPEN, _CLOSE):
            depth += 1 if piece == _OPEN else -1
        elif piece.strip():
            mark = f"{'>' * min(depth, 9)} " if depth > 0 else ""
            lines += [mark + line for line in piece.strip("\n").split("\n")]
    return "\n".join(lines)


def _without_marked_signature(text: str, message: Message) -> str:
    """Gmail and Outlook may put no dashes above a signature, but their HTML says what it is."""
    for page in _pages(message):
        for node in page.css(_SIGNATURES)[:1]:
            words = text_in(node).split()[:200]
            between = r"(?:[\s*]|<[^<>\s]+>)"  # the plain text adds links and marks of emphasis
            pattern = rf"(?m)^(?:-- ?\n)?\*?{f'{between}+'.join(map(re.escape, words))}"
            found = words and re.search(rf"{pattern}{between}*$", text)
            if found and text[: found.start()].strip():  # or else they typed inside it
                return f"{text[: found.start()]}\n{text[found.end() :]}"
    return text


def _repeated_pictures(message: Message, is_reply: bool) -> set[str]:
    """The ids of a signature's logos, and of pictures in the quoted history."""
    places = [*_SIGNATURES.split(", "), *(["blockquote", "#divRplyFwdMsg ~ *"] * is_reply)]
    selector = ", ".join(f"{place} img[src^='cid:']" for place in places)
    found = (picture for page in _pages(message) for picture in page.css(selector))
    return {(picture.attributes["src"] or "")[4:] for picture in found}
