"""A Claude conversation: a list of messages, each a list of content blocks."""

from lucy.importers.contents import Json, digest
from lucy.importers.documents import titled_items
from lucy.importers.foreign import Part, Shape, Time, message_items

_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}


class Attachment(Shape):
    file_name: str = "Pasted text"
    extracted_content: str = ""


class Message(Shape):
    sender: str
    uuid: str = ""
    text: str = ""
    content: tuple[Part, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    created_at: Time | None = None

    def spoken(self) -> str:
        """Prefers the blocks, since `text` repeats them with thinking and tool calls mixed in."""
        said = (part.text for part in self.content if part.type in ("text", "voice_note"))
        return "\n\n".join(filter(None, said)) if self.content else self.text


class ClaudeConversation(Shape):
    chat_messages: list[Message]
    uuid: str = ""
    created_at: Time | None = None

    def items(self, source: str) -> list[Json]:
        opening = [message.spoken() for message in self.chat_messages[:1]]
        time, items = self.created_at, []
        thread = f"claude:{self.uuid or digest(opening, str(time))}"
        for number, message in enumerate(self.chat_messages):
            time, id, text = message.created_at or time, message.uuid, message.spoken()
            if role := _ROLES.get(message.sender.strip().lower()):
                key = id or number
                items += message_items(
                    text, role=role, time=time, thread=thread, key=key, id=id, source=source
                )
            for attached in message.attachments:
                when = time.isoformat() if time else None
                items += titled_items(attached.file_name, attached.extracted_content, source, when)
        return items
