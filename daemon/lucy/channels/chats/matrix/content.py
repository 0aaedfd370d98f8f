"""The content of Matrix messages, read and written."""

import json
import re
from contextlib import suppress
from functools import partial

from nio.crypto import decrypt_attachment, encrypt_attachment

from lucy.channels.chats.chat import Download, Post, Upload
from lucy.channels.chats.matrix.api import Api, RefusedError, part, string
from lucy.errors import InvalidInputError
from lucy.media import LARGEST_FILE
from lucy.model.messages import Json

BUTTONS = "lucy.buttons"  # a post carries its own commands, so a reaction needs no other record
STOP_SIGNS = "🛑⏹✋"
LARGEST_CONTENT = 45_000  # bytes, so that it is within an event's 65,536 once it is encrypted
_WORDS = ("m.text", "m.emote", "m.location")  # m.notice is what bots send, and is never answered
_FILES = ("m.image", "m.audio", "m.video", "m.file")
_FALLBACK = re.compile(r"> (\* )?<@.*\n(>.*\n)*\n?")
_MEDIA = re.compile(r"mxc://(\w[\w.:-]*|\[[0-9a-fA-F:.]+\][:0-9]*)/([\w-]+)", re.ASCII)
_VARIANTS = re.compile("[\ufe0f\U0001f3fb-\U0001f3ff]")


def is_new_message(event: Json) -> bool:
    content = part(event, "content")
    is_edit = part(content, "m.relates_to").get("rel_type") == "m.replace"
    is_known = content.get("msgtype") in (*_WORDS, *_FILES)
    return event.get("type") == "m.room.message" and is_known and not is_edit


def words(content: Json) -> str:
    """A file's body is its name, unless the name is given too. Then the body is a caption."""
    body = string(content, "body").encode(errors="replace").decode()
    if content["msgtype"] in _FILES and string(content, "filename") in ("", body):
        return ""
    quoted = _FALLBACK.match(body) if replied_to(content) else None
    return body[quoted.end() :] if quoted else body


def replied_to(content: Json) -> str:
    return string(part(content, "m.relates_to", "m.in_reply_to"), "event_id")


def thread_of(content: Json) -> str | None:
    relation = part(content, "m.relates_to")
    return string(relation, "event_id") or None if relation.get("rel_type") == "m.thread" else None


def reaction_in(event: Json) -> tuple[str, str] | None:
    """The event that it is on, and its emoji in the plainest form."""
    relation = part(event, "content", "m.relates_to")
    if event.get("type") != "m.reaction" or relation.get("rel_type") != "m.annotation":
        return None
    emoji = _VARIANTS.sub("", string(relation, "key"))
    return (string(relation, "event_id"), emoji) if emoji else None


def mentions(content: Json, user: str, name: str) -> bool:
    """A message that lists whom it mentions is believed. Older clients only write the name."""
    if "m.mentions" in content:
        listed = part(content, "m.mentions").get("user_ids")
        return isinstance(listed, list) and user in listed
    text = words(content)
    has_id = re.search(rf"{re.escape(user)}(?![\w-]|\.\w)", text)
    return bool(has_id) or without_mention(text, user, name) != text


def without_mention(text: str, user: str, name: str) -> str:
    """A client writes a mention as the name, which may also just begin a sentence."""
    names = "|".join(re.escape(one) for one in (user, name) if one)
    mention = rf"^(?:@?(?:{names})(?:[:,]\s+|\s+(?=[/!]))|{re.escape(user)}\s+)(?=\S)"
    return re.sub(mention, "", text, flags=re.IGNORECASE)


def files_in(content: Json, api: Api) -> tuple[Download, ...]:
    if content["msgtype"] not in _FILES:
        return ()
    size = part(content, "info").get("size")
    file = Download(
        name=string(content, "filename") or string(content, "body") or "file",
        size=size if isinstance(size, int) else None,
        fetch=partial(_fetch, api, content),
    )
    return (file,)


def text_content(post: Post, *, is_encrypted: bool) -> Json:
    """Clients preview links only where there is no encryption, so there they are shown as code."""
    content = _message(post, "m.text", post.text.plain)
    if post.buttons:
        content[BUTTONS] = {button.emoji: button.command for button in post.buttons}
    html = {
        "format": "org.matrix.custom.html",
        "formatted_body": post.text.html(links=is_encrypted),
    }
    return content | html if len(json.dumps(content | html)) <= LARGEST_CONTENT else content


async def file_content(post: Post, file: Upload, api: Api, *, is_encrypted: bool) -> Json:
    kind = f"m.{file.media_type.partition('/')[0]}"
    content = _message(post, kind if kind in _FILES else "m.file", file.name)
    content["info"] = {"mimetype": file.media_type, "size": len(file.data)}
    if not is_encrypted:
        return content | {"url": await api.upload(file.data, file.media_type)}
    data, keys = encrypt_attachment(file.data)
    return content | {"file": keys | {"url": await api.upload(data, "application/octet-stream")}}


def _message(post: Post, kind: str, body: str) -> Json:
    """It lists no mentions, so that nothing that a model writes can ping a room."""
    content: Json = {"msgtype": kind, "body": body, "m.mentions": {}}
    reply = {"m.in_reply_to": {"event_id": post.follows or post.thread}}
    if post.thread:
        thread = {"rel_type": "m.thread", "event_id": post.thread, "is_falling_back": True}
        content["m.relates_to"] = thread | reply
    elif post.follows and post.is_answer and not post.person:
        content["m.relates_to"] = reply
    return content


async def _fetch(api: Api, content: Json) -> bytes:
    sealed = part(content, "file")
    if place := _MEDIA.fullmatch(string(sealed or content, "url")):
        with suppress(RefusedError):
            data = await api.download(place[1], place[2], LARGEST_FILE)
            if not sealed:
                return data
            with suppress(Exception):  # any of the three may be missing or wrong
                key, digest = sealed["key"]["k"], sealed["hashes"]["sha256"]
                return bytes(decrypt_attachment(data, key, digest, sealed["iv"]))
    raise InvalidInputError("The file is missing or damaged.")
