"""An agent's store with its index running, and an embedder that can be made to misbehave."""

from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

import anyio

from lucy.errors import LucyError
from lucy.memory.index import Index
from lucy.memory.search import Weights, recall, search
from lucy.memory.search.query import clean, read_query
from lucy.memory.search.reach import reach_for
from lucy.model.embeddings import Embedding
from lucy.model.embeddings.local import LocalEmbedder
from lucy.model.embeddings.value import unit
from lucy.settings.schema import EmbeddingSettings
from lucy.store.rows import Record
from lucy.store.sqlite.agent import AgentStore

NOW = datetime(2025, 6, 18, 12, tzinfo=UTC)
BY_VECTOR = {"weights": Weights(**dict.fromkeys(vars(Weights()), 0) | {"vector": 1}), "limit": 1}


@cache
def real_embedder():
    return LocalEmbedder(EmbeddingSettings().local, lambda event: None)


@dataclass
class Altered:
    """The real embedder under another name, cut to fewer dimensions, or down."""

    name: str = "altered"
    dimension: int = 384
    down: bool = False
    calls: int = 0
    multilingual = None

    async def ready(self):
        return True

    async def embed(self, texts, *, query=False):
        self.calls += 1
        if self.down:
            raise LucyError("The embedder is down.")
        whole = await real_embedder().embed(texts, query=query)
        size = self.dimension
        return [Embedding(unit(e.vector[:size]), e.words[:0, :size]) for e in whole]


def said(text, speaker="user", *, time=NOW, thread="chat"):
    role = speaker if speaker in ("user", "assistant") else None
    return Record(kind="message", role=role, speaker=speaker, text=text, time=time, thread=thread)


def note(text, kind="note"):
    return Record(kind=kind, text=text, time=NOW)


@dataclass
class Memory:
    store: AgentStore
    index: Index

    def add(self, *records):
        self.index.keep(records)
        return records

    async def learn(self, *records):
        self.add(*records)
        await self.index.settle()
        return records

    def remove(self, *records):
        ids = [record.id for record in records]
        self.store.records.remove(ids)
        self.index.wake()

    async def search(self, query, **options):
        return [hit.record.text for hit in await search(self.index, query, now=NOW, **options)]

    async def recall(self, text, exclude=()):
        """The first three, of what a large model would be shown."""
        reach = reach_for(read_query(clean(text), NOW, ()))
        hits = await recall(self.index, text, now=NOW, reach=reach, exclude=exclude)
        return [hit.record.text for hit in hits[:3]]


@asynccontextmanager
async def open_memory(folder, embedder=None, *, running=True, server=None):
    store = AgentStore(folder)
    index = Index(store, embedder or real_embedder(), server)
    try:
        async with anyio.create_task_group() as tasks:
            if running:
                tasks.start_soon(index.run)
            yield Memory(store, index)
            tasks.cancel_scope.cancel()
    finally:
        await index.vectors.close()
        store.close()
