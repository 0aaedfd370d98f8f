"""Core memory: the named blocks that are always in the context."""

import re

from lucy.clock import Clock
from lucy.errors import InvalidInputError
from lucy.home import default_persona
from lucy.memory.cause import CREATED, Cause
from lucy.memory.template import Template
from lucy.store.rows import Block, Change
from lucy.store.sqlite.agent import AgentStore

STANDARD_BLOCKS = ("persona", "human")
STANDING_ORDERS = "standing_orders"  # the owner's block, which heartbeats act on
MOST_BLOCKS = 32


class Core:
    def __init__(self, store: AgentStore, clock: Clock) -> None:
        self.template: Template | None = None
        self._store = store
        self._clock = clock
        if not self.blocks():
            with store.transaction():
                for name, text in zip(STANDARD_BLOCKS, (default_persona(), ""), strict=True):
                    self.write(self.block(name), text, Cause("lucy", CREATED))

    def blocks(self) -> dict[str, Block]:
        """A template's block hides the agent's own of the same name."""
        inherited = self.inherited()
        own = (block for block in self._store.blocks.all() if block.name not in inherited)
        return inherited | {block.name: block for block in own}

    def inherited(self) -> dict[str, Block]:
        return {block.name: block for block in self.template.blocks()} if self.template else {}

    def block(self, name: str) -> Block:
        """The block of that name, or an empty one that `write` will create."""
        blocks, name = self.blocks(), name.lower()
        if name in blocks:
            return blocks[name]
        if not re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", name):
            raise InvalidInputError(
                f"{name[:80]!r} cannot name a block. Start with a letter; add digits, '_' or '-'."
            )
        if len(blocks) >= MOST_BLOCKS:
            raise InvalidInputError(f"There can be {MOST_BLOCKS} blocks. Remove one first.")
        position = max((block.position + 1 for block in blocks.values()), default=0)
        read_only = name == STANDING_ORDERS
        return Block(name=name, position=position, text="", shown="", read_only=read_only)

    def write(self, block: Block, text: str, cause: Cause) -> Change:
        """The head of the context keeps the old text, and so its cache, until `refresh_head`."""
        self._require_own(block.name)
        block.text = text
        change = cause.change("edit", self._clock(), block=block.name, text=text)
        return self._store.blocks.edit(block, change)

    def remove(self, name: str, cause: Cause) -> Change:
        self._require_own(name)
        if name in STANDARD_BLOCKS:
            raise InvalidInputError(f"Every agent has a {name} block. Empty it instead.")
        change = cause.change("remove", self._clock(), block=name, text="")
        return self._store.blocks.remove(name, change)

    def refresh_head(self) -> None:
        self._store.blocks.show_current()

    def _require_own(self, name: str) -> None:
        if self.template and name in self.inherited():
            raise InvalidInputError(
                f"{name} comes from the template. Change it with --agent {self.template.name}."
            )
