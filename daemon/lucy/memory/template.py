"""What guests' agents read of their template. It is read live, and nothing of it is copied."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from lucy.home import default_persona
from lucy.memory.index import Index
from lucy.memory.search import Hit, recall, search
from lucy.memory.skills.discovery import FOLDER, Found, SkillRoot, shared_skills
from lucy.model.embeddings import Embedder
from lucy.store.rows import INHERITED, Block, Record
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.records import SHARED_KINDS
from lucy.store.sqlite.table import LARGEST_ID


class _ReadersIndex(Index):
    """It is never run, so it never opens the template's Chroma folder. All that it writes is the
    mark that the template is asked in other languages."""

    def wake(self) -> None:
        self._embedder_failing = False  # no background would find out that it works again


class Template:
    def __init__(self, store: AgentStore, embedder: Embedder, wake: Callable[[], None]) -> None:
        """`store` is open beside the template's own. `wake` has the template do its indexing."""
        self.name = store.folder.name
        self.store = store
        self._index = _ReadersIndex(store, embedder)
        self._skills = SkillRoot(store.folder / FOLDER, "template")
        self._wake = wake
        self._default_persona = default_persona()

    def blocks(self) -> list[Block]:
        """`human` is about whoever talks to the template, even when it is read-only. The
        persona that every agent starts with is that of the owner's assistant."""
        return [
            Block(
                name=one.name,
                position=one.position,
                text=text,
                shown=text,
                read_only=True,
                token_limit=one.token_limit,
            )
            for one in self.store.blocks.all()
            if one.name == "persona" or (one.read_only and one.name != "human")
            for text in ["" if one.text == self._default_persona else one.text]
        ]

    def skills(self) -> Found:
        return shared_skills(self._skills, self.store.skills.state())

    def archived(self) -> int:
        counts = self.store.records.counts()
        return sum(counts.get(k, 0) for k in SHARED_KINDS) - len(self.store.records.private())

    def record(self, id: int) -> Record | None:
        """By the id that a guest knows. A document is named without its folder."""
        found = self.store.records.shared(id - INHERITED) if INHERITED < id <= LARGEST_ID else None
        if not found:
            return None
        source = found.source and PurePath(found.source).name
        return Record(id=id, kind=found.kind, text=found.text, time=found.time, source=source)

    async def search(self, query: str, kinds: Collection[str], **options: Any) -> list[Hit]:
        """The options are those of `search`."""
        if not (kinds := [kind for kind in kinds if kind in SHARED_KINDS]):
            return []
        private = self.store.records.private()
        return self._shared(
            await search(self._index, query, kinds=kinds, exclude=private, **options)
        )

    async def recall(self, text: str, **options: Any) -> list[Hit]:
        private = self.store.records.private()
        hits = await recall(self._index, text, kinds=SHARED_KINDS, exclude=private, **options)
        return self._shared(hits)

    def _shared(self, hits: Sequence[Hit]) -> list[Hit]:
        """Each is checked again, since the template may have changed during the search."""
        if self._index.backlog() or self._index.destination:
            self._wake()
        records = ((hit, self.record(INHERITED + hit.record.id)) for hit in hits)
        return [replace(hit, record=record) for hit, record in records if record]
