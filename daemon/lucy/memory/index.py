"""Keeps records searchable: by keyword at once, by vector as soon as the background gets there."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import anyio
import numpy as np

from lucy.errors import LucyError, StorageError
from lucy.logs import log
from lucy.memory.search.chunking import pieces_of
from lucy.memory.search.query import Query
from lucy.memory.search.tokens import content_tokens
from lucy.memory.survey import Survey
from lucy.model.embeddings import Embedder, Embedding
from lucy.store.rows import Record
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.chunks import Chunk
from lucy.store.vectors.chroma_server import ChromaServer
from lucy.store.vectors.index import VectorIndex

BATCH = 32
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 300.0
RETRY_MOVE = 600  # seconds after which a multilingual embedder that could not be had is tried again
CLOSE_AFTER = 60  # seconds without a write, after which Chroma gives back its memory
COURTESY = 0.05  # seconds in which a request or a reply is sent, before any indexing

# Embedders differ in how alike they find texts that have nothing in common. These measure it.
_UNRELATED = (
    "The train to the coast leaves at noon.",
    "How do I boil an egg?",
    "She finally paid off her student loan.",
    "My knee hurts when it rains.",
)


class Index:
    def __init__(
        self, store: AgentStore, embedder: Embedder, server: ChromaServer | None = None
    ) -> None:
        self.embedder = embedder
        self._database, self._records = store.database, store.records
        self.chunks = store.chunks
        self.vectors = VectorIndex(store.database, store.folder, server)
        self.problem: str | None = None
        self.cannot_move: str | None = None  # why it has not the multilingual embedder it needs
        self._survey = Survey(self.chunks, self.vectors)
        self._next_move = 0.0
        self._embedder_failing = False
        self._probe = False  # try the embedder even if there is nothing to embed
        self._flush = False  # someone waits for `run` to catch up
        self._stepping = anyio.Lock()
        self._woken = anyio.Event()
        self._rested = anyio.Event()
        self._pause = anyio.CancelScope()

    @property
    def active(self) -> Embedder:
        """The one that makes this memory's vectors. `embedder` serves everything else."""
        second = self.embedder.multilingual
        return second if second and self.vectors.state().embedder == second.name else self.embedder

    @property
    def destination(self) -> Embedder | None:
        """The multilingual embedder, if this memory needs it and has yet to move to it."""
        second, state = self.embedder.multilingual, self.vectors.state()
        return second if second and state.multilingual and state.embedder != second.name else None

    def note_query(self, query: Query) -> None:
        """A memory in English must move too, if it is to be found from other languages."""
        often = self._survey.often_asked_in(query.language, query.text)
        if often and not self.vectors.state().multilingual:
            with suppress(StorageError):  # the next query tries again
                self.chunks.mark_multilingual()
            self.wake()

    def keep(self, records: Sequence[Record]) -> None:
        """Stores new records, and makes them searchable."""
        self._records.add(records, pieces_of)
        self.wake()

    def add(self, records: Sequence[Record]) -> None:
        self.chunks.add((record, pieces_of(record)) for record in records)
        self.wake()

    def remove(self, record_ids: Collection[int]) -> None:
        self.chunks.remove(record_ids)
        self.wake()

    def backlog(self) -> int:
        state = self.vectors.state()
        return self.vectors.backlog() if state.embedder == self.active.name else state.chunks

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        pause = FIRST_PAUSE
        while True:
            self._woken = anyio.Event()
            try:
                await self._survey_all()
                await self._move()
                async with self._stepping:
                    busy = await self._embed_some()
                    busy |= await self.vectors.maintain(flush=self._flush)
                    await self._database.shorten_log()
            except Exception as error:
                self._failed(error)
                self._rest()
                with anyio.CancelScope() as self._pause:
                    await anyio.sleep(pause)
                pause = min(pause * 2, LONGEST_PAUSE)
                continue
            self.problem, pause = None, FIRST_PAUSE
            if not busy and not self._woken.is_set():
                await self._await_work()

    async def settle(self) -> None:
        """Needs `run` to be running. A failing embedder is tried once more, at once."""
        self._flush = True
        self._pause.cancel()
        self.wake()
        await self._rested.wait()
        if self.problem:
            raise LucyError(self.problem)

    async def discard_chroma(self) -> None:
        """`run` refills it."""
        async with self._stepping:
            await self.vectors.discard_copies()
        self.wake()

    async def embed_query(self, text: str, patience: float) -> Embedding | None:
        """None when vectors cannot help just now. The background finds out why, and mends it."""
        state, embedder = self.vectors.state(), self.active
        if self._embedder_failing or state.embedder != embedder.name:
            return None
        try:
            with anyio.fail_after(patience):
                if await embedder.ready():
                    (embedding,) = await embedder.embed([text], query=True)
                    if len(embedding.vector) == state.dimension:
                        return embedding
        except (LucyError, TimeoutError):
            self._embedder_failing = True
        self._probe = True
        self.wake()
        return None

    async def _await_work(self) -> None:
        self._flush = False
        self._rest()
        retry_after = self.vectors.retry_after
        with anyio.move_on_after(retry_after or CLOSE_AFTER) as waiting:
            await self._woken.wait()
        if waiting.cancelled_caught and not retry_after:
            async with self._stepping:
                await self.vectors.free_memory()
            await self._woken.wait()
        await anyio.sleep(0 if self._flush else COURTESY)

    async def _survey_all(self) -> None:
        """Before embedding, so that a large import is not embedded twice."""
        while page := self._survey.next_page():
            await self._database.writable()
            self._survey.read(page)
            await anyio.sleep(0)

    async def _move(self) -> None:
        """While the model is fetched, and if it cannot be, the old vectors go on serving."""
        if not (destination := self.destination) or anyio.current_time() < self._next_move:
            return
        try:
            samples = await destination.embed(_UNRELATED)
        except LucyError as error:
            self.cannot_move = f"Other languages are searched by keyword alone. {error}"
            self._next_move = anyio.current_time() + RETRY_MOVE
            log.warning("embedder.unavailable", reason=str(error))
            return
        async with self._stepping:
            await self._database.writable()
            await self._adopt(destination.name, samples)
        self.cannot_move = None

    async def _embed_some(self) -> bool:
        """Whether there may be more to do."""
        state = self.vectors.state()
        if state.chunks and (state.embedder != self.active.name or self._probe):
            await self._adopt(self.active.name, await self._embed(_UNRELATED))
            return True
        self._probe = False
        chunks = self.chunks.after(self.vectors.last(), BATCH)
        if not chunks:
            return False
        texts = [_spoken(chunk) for chunk in chunks]
        embeddings = await self._embed(texts)
        if len(embeddings[0].vector) != state.dimension:
            self._probe = True
            return True
        self.vectors.add(
            (chunk.id, embedding.vector, content_tokens(text, embedding))
            for chunk, text, embedding in zip(chunks, texts, embeddings, strict=True)
        )
        return len(chunks) == BATCH

    async def _adopt(self, name: str, unrelated_texts: Sequence[Embedding]) -> None:
        """Old vectors go only once the new embedder has answered, so a typo costs nothing."""
        samples = np.stack([sample.vector for sample in unrelated_texts])
        state, dimension = self.vectors.state(), samples.shape[1]
        if (state.embedder, state.dimension) != (name, dimension):
            unrelated = float((samples @ samples.T)[np.triu_indices(len(samples), 1)].mean())
            await self.vectors.start_afresh(name, dimension, unrelated)
        self._probe = False

    async def _embed(self, texts: Sequence[str]) -> list[Embedding]:
        try:
            embeddings = await self.active.embed(texts)
        except Exception:
            self._embedder_failing = self._probe = True
            raise
        self._embedder_failing = False
        await self._database.writable()
        return embeddings

    def _failed(self, error: Exception) -> None:
        known = isinstance(error, LucyError)
        self.problem = str(error) if known else f"Indexing failed ({type(error).__name__})."
        log.warning("indexing failed; will retry", problem=self.problem, exc_info=not known)

    def _rest(self) -> None:
        self._rested.set()
        self._rested = anyio.Event()


def _spoken(chunk: Chunk) -> str:
    """A named speaker is part of the meaning: "I moved" says nothing of who did."""
    named = chunk.speaker and chunk.speaker != chunk.role
    return f"{chunk.speaker}: {chunk.text}" if named else chunk.text
