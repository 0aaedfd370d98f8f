"""The parts of Telegram's updates that Lucy reads, and what it makes of a message."""

import re
from collections.abc import Awaitable, Callable, Iterator
from datetime import UTC, datetime
from functools import partial

from pydantic import BaseModel, Field

from lucy.channels.chats.chat import Download, Received

LONGEST_QUOTE = 2000
# The kinds of file, each with a name for one that has none. An animation is a document too.
_FILES = {
    "document": "file",
    "voice": "voice.ogg",
    "audio": "audio.mp3",
    "video": "video.mp4",
    "video_note": "video.mp4",
}


class User(BaseModel):
    id: int
    is_bot: bool = False
    first_name: str = ""
    last_name: str = ""
    username: str = ""

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()


class Room(BaseModel):
    id: int
    type: str = ""
    title: str = ""


class Entity(BaseModel):
    type: str
    offset: int
    length: int
    url: str = ""
    user: User | None = None


class Media(BaseModel):
    file_id: str
    file_name: str = ""
    file_size: int | None = None
    emoji: str = ""


class Location(BaseModel):
    latitude: float
    longitude: float


class Contact(BaseModel):
    phone_number: str
    first_name: str = ""
    last_name: str = ""


class Origin(BaseModel):
    sender_user: User | None = None
    sender_user_name: str = ""
    chat: Room | None = None

    @property
    def name(self) -> str:
        named = self.sender_user.name if self.sender_user else self.chat and self.chat.title
        return named or self.sender_user_name or "someone"


class Message(BaseModel):
    message_id: int
    date: int = 0
    chat: Room
    sender: User | None = Field(default=None, alias="from")
    message_thread_id: int | None = None
    is_topic_message: bool = False
    forward_origin: Origin | None = None
    reply_to_message: "Message | None" = None
    text: str = ""
    caption: str = ""
    entities: list[Entity] = []
    caption_entities: list[Entity] = []
    photo: list[Media] = []  # in several sizes, the largest last
    document: Media | None = None
    voice: Media | None = None
    audio: Media | None = None
    video: Media | None = None
    video_note: Media | None = None
    sticker: Media | None = None
    location: Location | None = None
    contact: Contact | None = None

    @property
    def thread(self) -> str | None:
        return str(self.message_thread_id) if self.is_topic_message else None


class Press(BaseModel):
    id: str
    sender: User = Field(alias="from")
    message: Message | None = None
    data: str = ""


class Member(BaseModel):
    status: str

    @property
    def is_out(self) -> bool:
        return self.status in ("left", "kicked")


class Membership(BaseModel):
    chat: Room
    sender: User = Field(alias="from")
    old_chat_member: Member
    new_chat_member: Member

    @property
    def has_joined(self) -> bool:
        is_new = self.old_chat_member.is_out and not self.new_chat_member.is_out
        return is_new and self.chat.type in ("group", "supergroup")


class Update(BaseModel):
    message: Message | None = None
    callback_query: Press | None = None
    my_chat_member: Membership | None = None


def read_message(
    message: Message, me: User, download: Callable[[str], Awaitable[bytes]]
) -> Received | None:
    """None for what a bot sent, and for news such as a pinned message."""
    if not message.sender or message.sender.is_bot:
        return None
    text, is_addressed = _words(message, me)
    is_group, origin = message.chat.type != "private", message.forward_origin
    files = tuple(
        Download(
            name=file.file_name or name,
            size=file.file_size,
            quoted=bool(origin) or name == _FILES["audio"],
            fetch=partial(download, file.file_id),
        )
        for name, file in _files(message)
    )
    if not (text or files or is_addressed):
        return None
    if origin:  # it is neither their own words nor their command
        text, is_addressed = _quoted(f"Forwarded from {origin.name}", text), False
    answered = message.reply_to_message
    # In a topic, a message that answers nothing is marked as answering the topic's first.
    if answered and answered.sender and str(answered.message_id) != message.thread:
        if answered.sender.id == me.id:
            is_addressed = True
        elif is_group and (said := _words(answered, me)[0]) and not text.startswith("/"):
            text += "\n\n" + _quoted(f"In reply to {answered.sender.name}", said[:LONGEST_QUOTE])
    return Received(
        id=f"{me.id}:{message.message_id}",  # another bot would count from the start again
        room=str(message.chat.id),
        sender=str(message.sender.id),
        name=message.sender.name,
        text=text.strip() or ("" if files else f"@{me.username}"),
        files=files,
        thread=message.thread,
        time=datetime.fromtimestamp(message.date, UTC),
        is_group=is_group,
        is_addressed=is_addressed,
    )


def read_press(press: Press) -> Received | None:
    if not (press.message and press.data.startswith("/")):
        return None
    return Received(
        id=f"press {press.id}",
        room=str(press.message.chat.id),
        sender=str(press.sender.id),
        name=press.sender.name,
        text=press.data,
        thread=press.message.thread,
        is_group=press.message.chat.type != "private",
    )


def _words(message: Message, me: User) -> tuple[str, bool]:
    """Without the mention of the bot that leads them, and whether they mention it at all."""
    text, entities = message.text or message.caption, message.entities + message.caption_entities
    mention = rf"@{re.escape(me.username)}(?![A-Za-z0-9_])"
    is_named = bool(re.search(rf"(?:^/\w+|(?<![A-Za-z0-9_])){mention}", text, re.IGNORECASE))
    is_named |= any(one.user and one.user.id == me.id for one in entities)
    text = re.sub(rf"^(/\w+){mention}|^{mention}[\s,:]*", r"\1", text, flags=re.IGNORECASE)
    more = [one.url for one in entities if one.type == "text_link"]
    if sticker := message.sticker:
        more.append(sticker.emoji or "(a sticker)")
    if place := message.location:
        more.append(f"Location: {place.latitude}, {place.longitude}")
    if card := message.contact:
        more.append(" ".join(f"Contact: {card.first_name} {card.last_name}".split()))
        more.append(f"Phone: {card.phone_number}")
    return "\n".join(filter(None, (text, *more))), is_named


def _files(message: Message) -> Iterator[tuple[str, Media]]:
    if message.photo:
        yield "photo.jpg", message.photo[-1]
    for kind, name in _FILES.items():
        if file := getattr(message, kind):
            yield name, file


def _quoted(heading: str, text: str) -> str:
    return "\n".join((f"{heading}:", *(f"> {line}" for line in text.splitlines())))
