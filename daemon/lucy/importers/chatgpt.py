"""A ChatGPT conversation: a tree of messages, of which one branch was on the screen."""

import re
from typing import Any

from lucy.importers.contents import Json, UnreadableError, digest
from lucy.importers.foreign import Shape, Time, message_items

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
        branch, time, items = self._branch(), self.create_time, []
        thread = f"chatgpt:{self.conversation_id or self.id or digest(branch[:2], str(time))}"
        for id in branch:
            if (message := self.mapping[id].message) and message.shown:
                time, role = message.create_time or time, message.author.role
                text = message.content.spoken()
                items += message_items(
                    text, role=role, time=time, thread=thread, key=id, id=id, source=source
                )
        return items

    def _branch(self) -> list[str]:
        branch: dict[str, None] = {}
        id = self.current_node if self.current_node in self.mapping else self._newest_leaf()
        while id and id in self.mapping:
            if id in branch:
                raise UnreadableError(f"the message {id[:60]} is its own ancestor.")
            branch[id] = None
            id = self.mapping[id].parent
        return list(reversed(branch))

    def _newest_leaf(self) -> str | None:
        def written(id: str) -> float:
            message = self.mapping[id].message
            return message.create_time.timestamp() if message and message.create_time else 0

        parents = {node.parent for node in self.mapping.values()}
        leaves = (id for id in reversed(self.mapping) if id not in parents)
        return max(leaves, key=written, default=None)
