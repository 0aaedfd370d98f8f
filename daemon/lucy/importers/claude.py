"""A Claude conversation: a tree of messages, of which one branch was on the screen."""

from lucy.importers.contents import Json, digest
from lucy.importers.documents import titled_items
from lucy.importers.foreign import Part, Shape, Time, branch, message_items, person

_ROLES = {"human": "user", "user": "user", "assistant": "assistant", "system": "", "tool": ""}
_ROOT = "00000000-0000-4000-8000-000000000000"


class Attachment(Shape):
    file_name: str = "Pasted text"
    extracted_content: str = ""


class Message(Shape):
    sender: str
    uuid: str = ""
    parent_message_uuid: str = ""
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
    current_leaf_message_uuid: str = ""
    created_at: Time | None = None

    def items(self, source: str) -> list[Json]:
        opening = [message.spoken() for message in self.chat_messages[:1]]
        time, items = self.created_at, []
        thread = f"claude:{self.uuid or digest(opening, str(time))}"
        for number, message in self._shown():
            time, id, text = message.created_at or time, message.uuid, message.spoken()
            if speaker := _ROLES.get(message.sender.strip().lower(), person(message.sender)):
                key = id or number
                items += message_items(
                    text, speaker=speaker, time=time, thread=thread, key=key, id=id, source=source
                )
            for attached in message.attachments:
                when = time.isoformat() if time else None
                items += titled_items(attached.file_name, attached.extracted_content, source, when)
        return items

    def _shown(self) -> list[tuple[int, Message]]:
        """A message whose parent is not given, as in older exports, follows the one before."""
        numbered = {m.uuid or str(n): (n, m) for n, m in enumerate(self.chat_messages)}
        if not any(message.parent_message_uuid for message in self.chat_messages):
            return list(enumerate(self.chat_messages))
        parents, previous = dict[str, str](), _ROOT
        for id, (_, message) in numbered.items():
            parent = message.parent_message_uuid
            parents[id], previous = (
                parent if parent in numbered or parent == _ROOT else previous,
                id,
            )

        def written(id: str) -> float:
            return time.timestamp() if (time := numbered[id][1].created_at) else 0

        ids = branch(parents, self.current_leaf_message_uuid, written)
        return [numbered[id] for id in ids or numbered]
