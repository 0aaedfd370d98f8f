"""All of one agent's memory."""

import shutil
from collections.abc import Collection, Sequence
from itertools import chain, zip_longest
from typing import Any

from lucy.clock import Clock
from lucy.memory.archive import Archive
from lucy.memory.cause import Cause
from lucy.memory.core import Core
from lucy.memory.index import Index
from lucy.memory.lessons import LessonMemory
from lucy.memory.search import Hit, Reach, recall, search
from lucy.memory.skills import Library, Skills
from lucy.memory.template import Template
from lucy.model.embeddings import Embedder
from lucy.store.rows import ARCHIVE_KINDS, INHERITED, Block, Record
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.chunks import KINDS
from lucy.store.vectors.chroma_server import ChromaServer

CHAT_THREAD = "chat"


class AgentMemory:
    def __init__(
        self,
        store: AgentStore,
        embedder: Embedder,
        clock: Clock,
        server: ChromaServer | None = None,
        library: Library | None = None,
    ) -> None:
        self.store = store
        self.clock = clock
        self.template: Template | None = None
        self.core = Core(store, clock)
        self.index = Index(store, embedder, server)
        self.archive = Archive(store, self.index, clock)
        self.skills = Skills(store, library, clock)
        self.lessons = LessonMemory(store, self.skills, clock)
        self.drafts = store.folder / "restoring"
        self.scratch = store.folder / "practising"
        self.discard_drafts()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def inherit(self, template: Template | None) -> None:
        self.template = self.core.template = self.skills.template = template

    def record(self, id: int) -> Record | None:
        if self.template and id > INHERITED:
            return self.template.record(id)
        return self.store.records.get(id)

    async def search(
        self,
        query: str,
        kinds: Collection[str] = KINDS,
        exclude: Collection[int] = (),
        **options: Any,
    ) -> list[Hit]:
        """Its own records and its template's. The options are those of `search`."""
        options["now"] = self.clock()
        hits = await search(self.index, query, kinds=kinds, exclude=exclude, **options)
        if self.template:
            hits += await self.template.search(query, kinds, **options)
            hits.sort(key=lambda hit: -hit.score)
        return hits[: options.get("limit")]

    async def recall(self, text: str, reach: Reach, exclude: Collection[int]) -> list[Hit]:
        """The two take turns, so that a long conversation cannot crowd out the template."""
        own = await recall(self.index, text, now=self.clock(), reach=reach, exclude=exclude)
        if not self.template:
            return own
        inherited = await self.template.recall(text, now=self.clock(), reach=reach)
        return [hit for hit in chain(*zip_longest(inherited, own)) if hit][: reach.most]

    def keep(self, kind: str, text: str, *, searchable: bool = False, **details: Any) -> Record:
        record = Record(kind=kind, text=text, time=details.pop("time", self.clock()), **details)
        if searchable:
            self.index.keep([record])
        else:
            self.store.records.save(record)
        return record

    def keep_message(self, role: str, text: str, **details: Any) -> Record:
        details = {"role": role, "speaker": role, "thread": CHAT_THREAD} | details
        return self.keep("message", text, searchable=True, **details)

    def keep_new(self, records: Sequence[Record]) -> list[Record]:
        """Store those whose fingerprint is not yet known, and return them."""
        unique = {record.fingerprint: record for record in records}
        known = self.store.records.known([key for key in unique if key])
        new = [record for key, record in unique.items() if key not in known]
        self.index.keep(new)
        return new

    def drop(self, ids: Collection[int]) -> None:
        self.store.records.remove(ids)
        self.index.wake()

    def archive_lines(self, block: Block, lines: Sequence[str], rest: str, cause: Cause) -> None:
        """Each line becomes a note, and the block is left with `rest`."""
        with self.store.transaction():
            for line in lines:
                self.archive.add_note(line, cause)
            self.core.write(block, rest, cause)

    def discard_drafts(self) -> None:
        """What an interrupted restore left behind."""
        shutil.rmtree(self.drafts, ignore_errors=True)

    def sizes(self) -> dict[str, int]:
        counts = self.store.records.counts()
        archived = sum(counts.get(kind, 0) for kind in ARCHIVE_KINDS)
        return {"messages": counts.get("message", 0), "archived": archived}

    async def aclose(self) -> None:
        try:
            await self.index.vectors.close()
        finally:
            await self.store.aclose()
