"""A ChatGPT conversation: a tree of messages, of which one branch was on the screen."""

import re
from typing import Any

from lucy.importers.contents import Json, digest
from lucy.importers.foreign import Shape, Time, branch, message_items

# The app turns these into links. Only an entity's holds words of the sentence.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_CITATION = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue203-\ue206]|【[\\d:]+†[^【】]*】")


class Author(Shape):
    role: str


class Content(Shape):
    content_type: str = "text"
    parts: tuple[Any, ...] = ()

    def spoken(self) -> str:
        """Of the parts that are objects, only a voice transcription has text."""
        if self.content_type not in ("text", "multimodal_text"):
            return ""
        texts = (part.get("text") if isinstance(part, dict) else part for part in self.parts)
        text = "\n".join(text for text in texts if text and isinstance(text, str))
        return _CITATION.sub("", _ENTITY.sub(r"\1", text))


class Metadata(Shape):
    is_visually_hidden_from_conversation: bool = False


class Message(Shape):
    author: Author
    content: Content = Content()
    create_time: Time | None = None
    recipient: str = "all"
    metadata: Metadata = Metadata()

    @property
    def shown(self) -> bool:
        hidden = self.metadata.is_visually_hidden_from_conversation
        return self.author.role in ("user", "assistant") and self.recipient == "all" and not hidden


class Node(Shape):
    message: Message | None = None
    parent: str | None = None


class ChatGptConversation(Shape):
    mapping: dict[str, Node]
    id: str = ""
    conversation_id: str = ""
    current_node: str = ""
    create_time: Time | None = None

    def items(self, source: str) -> list[Json]:
        parents = {id: node.parent for id, node in self.mapping.items()}
        shown, time, items = branch(parents, self.current_node, self._written), self.create_time, []
        thread = f"chatgpt:{self.conversation_id or self.id or digest(shown[:2], str(time))}"
        for id in shown:
            if (message := self.mapping[id].message) and message.shown:
                time, role = message.create_time or time, message.author.role
                text = message.content.spoken()
                items += message_items(
                    text, speaker=role, time=time, thread=thread, key=id, id=id, source=source
                )
        return items

    def _written(self, id: str) -> float:
        message = self.mapping[id].message
        return message.create_time.timestamp() if message and message.create_time else 0
