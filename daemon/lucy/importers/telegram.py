"""Telegram Desktop's exports: result.json, of one chat or of all, and a chat's pages of HTML."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from pydantic import Field

from lucy.importers.contents import Json, UnreadableError
from lucy.importers.foreign import Part, Shape, Time, message_items, person, shaped
from lucy.importers.transcripts import parse_time

_PAGE = re.compile(r'class="page_body chat_page"')
_PAGE_TIME = re.compile(r"(\d\d)\.(\d\d)\.(\d{4}) ([\d:]{8})(?: UTC([+-][\d:]+))?")


class Entity(Part):
    href: str = ""


class Poll(Shape):
    question: str = ""
    answers: tuple[Part, ...] = ()


class Message(Shape):
    id: str
    date: str = ""  # on the clock of the machine that exported it
    date_unixtime: Time | None = None
    type: str = "message"
    action: str = ""
    sender: str = Field("", alias="from")
    from_id: str = ""
    reply_to_message_id: str = ""
    forwarded_from: str = ""
    text: str | tuple[str | Entity, ...] = ""
    file_name: str = ""
    media_type: str = ""
    poll: Poll | None = None
    contact_information: dict[str, Any] = Field(default_factory=dict)
    place_name: str = ""
    address: str = ""

    def spoken(self) -> str:
        parts = [self.text] if isinstance(self.text, str) else self.text
        lines = ["".join(map(_written, parts)), self.place_name, self.address]
        if self.poll:
            lines += [f"Poll: {self.poll.question}", *(f"- {a.text}" for a in self.poll.answers)]
        if contact := " ".join(str(value) for value in self.contact_information.values() if value):
            lines.append(f"Contact: {contact}")
        if self.file_name and not self.media_type:
            lines.append(f"Attached: {self.file_name}")
        return _forwarded("\n".join(filter(None, lines)), self.forwarded_from)


class Chat(Shape):
    id: str = ""
    name: str = ""
    messages: tuple[Message, ...] = ()

    def items(self, source: str) -> Iterator[Json]:
        chat, topics = f"telegram:{self.id or self.name}", dict[str, str]()
        for message in self.messages:
            # In a forum, a message answers its topic or another message of that topic.
            is_topic = message.action == "topic_created"
            thread = topics.get(message.reply_to_message_id, chat)
            topics[message.id] = f"{chat}:{message.id}" if is_topic else thread
            if message.type.strip().lower() != "service":
                time = message.date_unixtime or _time(message.date, message.id)
                speaker = message.sender or message.from_id or self.name
                yield from _items(message.spoken(), speaker, time, thread, message.id, source)


class Chats(Shape):
    list: tuple[Chat, ...] = ()


class Account(Shape):
    chats: Chats = Chats()
    left_chats: Chats = Chats()


def is_export(found: object) -> bool:
    keys = {key.strip().lower() for key in found} if isinstance(found, dict) else set()
    return keys >= {"messages", "type"} or bool(keys & {"chats", "left_chats"})


def export_items(found: object, source: str) -> list[Json]:
    account = shaped(Account, found)
    chats = [*account.chats.list, *account.left_chats.list, shaped(Chat, found)]
    return [item for chat in chats for item in chat.items(source)]


def is_page(text: str) -> bool:
    return bool(_PAGE.search(text, 0, 8192))


def page_items(text: str, source: str) -> list[Json]:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

    from lucy.importers.html import text_in

    def part(node: LexborNode | LexborHTMLParser, selector: str) -> str:
        return text_in(found) if (found := node.css_first(selector)) else ""

    page = LexborHTMLParser(text)
    thread, speaker, items = f"telegram:{part(page, '.page_header .text')}", "", []
    for message in page.css(".message.default"):
        id, date = (message.id or "").removeprefix("message"), message.css_first(".date[title]")
        time = _time(
            _PAGE_TIME.sub(r"\3-\2-\1T\4\5", (date and date.attributes["title"]) or ""), id
        )
        for detail in message.css(".from_name .details"):
            detail.decompose()
        # A run of messages names its speaker once.
        speaker = part(message, ".message > .body > .from_name") or speaker
        said = _forwarded(part(message, ".body > .text"), part(message, ".forwarded > .from_name"))
        items += _items(said, speaker, time, thread, id, source)
    return items


def _time(written: str, id: str) -> datetime:
    try:
        return parse_time(written)
    except ValueError as error:
        raise UnreadableError(str(error), f"message {id[:20]}") from None


def _items(text: str, name: str, time: datetime, thread: str, id: str, source: str) -> list[Json]:
    """A page does not hold its chat's id, so in both formats the time stands in for it."""
    return message_items(
        text,
        speaker=person(name),
        time=time,
        thread=thread,
        scope="telegram",
        key=(id, int(time.timestamp())),
        id=id,
        source=source,
    )


def _written(part: str | Entity) -> str:
    if isinstance(part, str):
        return part
    return f"{part.text} ({part.href})" if part.href else part.text


def _forwarded(text: str, author: str) -> str:
    return f"Forwarded from {author}: {text}" if author and text else text
