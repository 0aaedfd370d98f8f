"""A post as a mail, and the short answers that such a mail invites."""

import re
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate

from lucy.channels.chats.chat import Post
from lucy.channels.chats.formatted import Formatted

# Folding would encode a long id as if it were words, and no thread would hold.
_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")
_ID = re.compile(r"[!-;=?-~]{1,200}@[!-;=?-~]{1,200}")
_ASKING = re.compile(r"lucy\.[0-9a-f]{32}\.((?:[\w.-]+/)?\d+)@")
_SHORT = re.compile(r"([/!]?\w+(?: [\w./-]*\d)?)(?![\w/])[,.!]?(.*)", re.DOTALL)
_COURTESIES = {"please", "thanks", "thank", "you", "cheers", "best", "kind", "regards"}
_VERBS = dict.fromkeys(("allow", "yes", "ok", "approve"), "allow") | {"deny": "deny", "no": "deny"}


def is_id(text: str | None) -> bool:
    return bool(text and _ID.fullmatch(text))


def compose(post: Post, sender: str, answered_subject: str | None, warning: str | None) -> bytes:
    """The same post always gets the same Message-ID, by which a mailbox can drop a repeat."""
    text, call = post.text, ""
    if post.buttons:
        call = "." + post.buttons[0].command.split()[-1]
        words = " or ".join(f'"{button.label.lower()}"' for button in post.buttons)
        text += Formatted.literal(f"\n\nYou can also reply to this mail with {words}.")
    if warning:
        text += Formatted.literal(f"\n\n{warning}")
    mail = EmailMessage(_POLICY)
    mail["From"] = Address("Lucy", addr_spec=sender)
    mail.set_raw("To", post.room)
    mail["Subject"] = _subject(post, answered_subject)
    mail["Date"] = formatdate(localtime=True)
    mail.set_raw("Message-ID", f"<lucy.{post.id}{call}@{sender.partition('@')[2]}>")
    if ids := [f"<{id}>" for id in dict.fromkeys((post.thread, post.follows)) if is_id(id)]:
        mail.set_raw("In-Reply-To", ids[-1])
        mail.set_raw("References", " ".join(ids))
    mail["Auto-Submitted"] = "auto-replied" if post.is_answer else "auto-generated"
    mail["X-Auto-Response-Suppress"] = "All"  # Exchange goes by this one
    mail.set_content(text.plain)
    if text.spans():
        mail.add_alternative(f'<div style="white-space: pre-wrap">{text.html()}</div>', "html")
    for file in post.files:
        is_plain = re.fullmatch(r"(?!multipart|message)[\w.+-]+/[\w.+-]+", file.media_type)
        kind, _, subtype = (file.media_type if is_plain else "application/octet-stream").partition(
            "/"
        )
        mail.add_attachment(file.data, kind, subtype, filename=_as_text(file.name))
    return mail.as_bytes()


def as_command(text: str, parent: str | None, name: str) -> str | None:
    """What an owner means by a word and a sign-off, such as "Yes" in reply to a request."""
    if len(text) > 200 or not (found := _SHORT.fullmatch(text.strip())):
        return None
    sign_off = _COURTESIES | set(re.findall(r"\w+", name.lower()))
    if "?" in found[2] or not sign_off.issuperset(re.findall(r"\w+", found[2].lower())):
        return None
    if (said := found[1].lower()).startswith(("/", "!")):
        return said
    if said in _VERBS and (asking := _ASKING.match(parent or "")):
        return f"/{_VERBS[said]} {asking[1]}"
    return f"/{said}" if re.fullmatch(r"stop(?: \d+)?|(?:allow|deny) [\w./-]+", said) else None


def _subject(post: Post, answered: str | None) -> str:
    if answered is not None:
        return _as_text(f"Re: {answered}")
    start = _as_text(post.text.plain.strip().partition("\n")[0][:200])
    return start if len(start) <= 60 else f"{start[:60].rsplit(' ', 1)[0]}…"


def _as_text(value: str) -> str:
    """One line, with nothing that would be decoded into more lines."""
    printable = "".join(sign if sign.isprintable() else " " for sign in value)
    return " ".join(printable.replace("=?", "= ?").split())
