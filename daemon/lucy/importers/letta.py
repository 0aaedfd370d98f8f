"""Letta agent files. Only memory is read: tools, prompts and settings are never looked at."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any

from lucy.importers.contents import LONGEST_TEXT, Block, FileContents, Json, UnreadableError
from lucy.importers.documents import titled_items
from lucy.importers.foreign import Part, Shape, Time, message_items, shaped

_PACKAGING = ("heartbeat", "login", "system_alert", "system_message")


class Memory(Shape):
    label: str
    id: str = ""
    value: str = ""
    read_only: bool = False


class Function(Shape):
    name: str = ""
    arguments: Any = ""


class ToolCall(Shape):
    function: Function = Function()


class Message(Shape):
    role: str
    id: str = ""
    text: str = ""
    content: list[Part] | str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    created_at: Time | None = None

    def spoken(self, monologue: bool) -> str:
        """With `monologue`, the text beside a call is the agent's private thought."""
        parts = [Part(text=self.content)] if isinstance(self.content, str) else self.content
        text = "\n\n".join(p.text for p in parts if p.type == "text" and p.text) or self.text
        if self.role == "user":
            package = _object(text)
            if package.get("type") == "user_message":
                return str(package.get("message") or "")
            return "" if package.get("type") in _PACKAGING else text
        calls = [call.function for call in self.tool_calls]
        sent = [_object(c.arguments).get("message") for c in calls if c.name == "send_message"]
        if sent or (calls and monologue):
            return "\n\n".join(str(message) for message in sent if message)
        return text


class Passage(Shape):
    text: str = ""
    created_at: Time | None = None


class File(Shape):
    file_name: str = "File"
    content: str = ""


class Skill(Shape):
    name: str = "unnamed"
    files: Any = None  # texts by their paths; a skill that is only a link has none

    def pages(self) -> dict[str, str]:
        files = self.files.items() if isinstance(self.files, dict) else ()
        return {path: str(text) for path, text in files if text and path.lower().endswith(".md")}


class Agent(Shape):
    name: str = "agent"
    agent_type: str = ""
    block_ids: tuple[str, ...] = ()
    memory_blocks: tuple[Memory, ...] = ()
    core_memory: tuple[Memory, ...] = ()
    messages: tuple[Message, ...] = ()
    passages: tuple[Passage, ...] = ()

    @property
    def in_background(self) -> bool:
        return "sleeptime" in self.agent_type


class AgentFile(Shape):
    agents: tuple[Agent, ...] = ()
    blocks: tuple[Memory, ...] = ()
    files: tuple[File, ...] = ()
    skills: tuple[Skill, ...] = ()
    passages: tuple[Passage, ...] = ()


def agent_file(found: object, source: str) -> FileContents:
    file = shaped(AgentFile, found)
    if isinstance(found, dict) and "core_memory" in found:  # the first format held one agent
        file = AgentFile(agents=(shaped(Agent, found),))
    if not file.agents:
        raise UnreadableError("it holds no Letta agent.")
    main, *others = sorted(file.agents, key=lambda agent: agent.in_background)
    own = [b for b in file.blocks if b.id in main.block_ids or not (others or main.block_ids)]
    contents = FileContents(items=list(_messages(main, source)))
    spare = [block for block in file.blocks if block not in own]
    for agent in others:
        spare += agent.memory_blocks + agent.core_memory
        if not agent.in_background:
            contents.items += _messages(agent, source)
        talk = "were left out, as it works in the background"
        contents.notes.append(
            f"imported {main.name}. Blocks that only {agent.name} has go to the archive; "
            f"its messages {talk if agent.in_background else 'go to recall'}."
        )
    for memory in (*own, *main.memory_blocks, *main.core_memory):
        if len(memory.value) > LONGEST_TEXT or _name(memory) in (b.name for b in contents.blocks):
            spare.append(memory)
        else:
            text, passages = memory.value.strip(), _archived(memory, source)
            contents.blocks.append(Block(_name(memory), text, memory.read_only, passages))
    contents.blocks.sort(key=lambda block: block.name not in ("persona", "human"))
    for memory in spare:
        contents.items += _archived(memory, source)
    holders: list[AgentFile | Agent] = [file, *file.agents]
    for passage in (p for holder in holders for p in holder.passages):
        time = passage.created_at.isoformat() if passage.created_at else None
        contents.items += titled_items("Archival memory", passage.text, source, time)
    for attached in file.files:
        contents.items += titled_items(attached.file_name, attached.content, source)
    for skill in file.skills:
        for path, text in skill.pages().items():
            contents.items += titled_items(f"Skill {skill.name}, {path}", text, source)
        kept = "its instructions go to the archive" if skill.pages() else "the file only names it"
        contents.notes.append(f"the skill {skill.name} was not installed; {kept}.")
    return contents


def _messages(agent: Agent, source: str) -> Iterator[Json]:
    seen: Counter[object] = Counter()
    thread = f"letta:{agent.name}"
    for message in agent.messages:
        if (role := message.role) in ("user", "assistant"):
            text, time = message.spoken(agent.agent_type != "letta_v1_agent"), message.created_at
            said = (role, time.timestamp() if time else None, text)
            seen[said] += 1
            key = (said, seen[said])  # not the id, which each export numbers afresh
            yield from message_items(
                text, speaker=role, time=time, thread=thread, key=key, id=message.id, source=source
            )


def _archived(memory: Memory, source: str) -> list[Json]:
    return titled_items(f"Block {memory.label}", memory.value, source)


def _name(memory: Memory) -> str:
    label = unicodedata.normalize("NFC", memory.label).strip().lower()
    return re.sub(r"[^\w-]+", "_", label)[:64] or "_"


def _object(text: object) -> Json:
    try:
        found = json.loads(text, strict=False) if isinstance(text, str) else text
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
