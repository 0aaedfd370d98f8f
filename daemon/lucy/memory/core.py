"""Core memory: the named blocks that are always in the context."""

from lucy.clock import Clock
from lucy.home import shipped
from lucy.store.agent import AgentStore
from lucy.store.tables import Block, BlockVersion


class Core:
    def __init__(self, store: AgentStore, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        if not self.blocks():
            persona = shipped("config", "persona.md").read_text(encoding="utf-8").strip()
            with store.transaction():
                for position, (name, text) in enumerate({"persona": persona, "human": ""}.items()):
                    block = Block(name=name, position=position, text=text, shown=text)
                    self.write(block, text, author="lucy", reason="created")

    def blocks(self) -> dict[str, Block]:
        return {block.name: block for block in self._store.blocks.all()}

    def write(
        self, block: Block, text: str, *, author: str, reason: str, event_id: int | None = None
    ) -> None:
        """The head of the context keeps the old text, and so its cache, until `refresh_head`."""
        block.text = text
        version = BlockVersion(
            name=block.name,
            text=text,
            time=self._clock(),
            author=author,
            reason=reason,
            event_id=event_id,
        )
        self._store.blocks.save(block, version)

    def refresh_head(self) -> None:
        self._store.blocks.show_current()
