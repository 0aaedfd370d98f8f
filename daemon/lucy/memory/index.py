"""Keeps records searchable: by keyword at once, by vector as soon as the background gets there."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import anyio
import numpy as np
import structlog
from anyio.to_thread import run_sync

from lucy.errors import LucyError
from lucy.memory.search.chunking import pieces_of
from lucy.memory.search.tokens import content_tokens
from lucy.model.embeddings import Embedder, Embedding
from lucy.store.rows import Record
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.chunks import Chunk, Chunks
from lucy.store.sqlite.database import StorageError
from lucy.store.vectors.chroma import Chroma, UnavailableError
from lucy.store.vectors.chroma_server import REST, ChromaServer, Collections
from lucy.store.vectors.sketch import Sketch
from lucy.store.vectors.stored import Vectors, unpack

log = structlog.get_logger()

BATCH = 32
TAIL = 256  # search compares this many vectors one by one sooner than Chroma takes one in
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 300.0
CLOSE_AFTER = 60  # seconds without a write, after which Chroma gives back its memory
COURTESY = 0.02  # seconds in which a reply is sent, before it is embedded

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
        self._database = store.database
        self.chunks = Chunks(store.database)
        self.vectors = Vectors(store.database)
        self.sketch = Sketch(self.vectors)
        folder = store.folder / "chroma"
        self.chroma = Collections(server, folder) if server else Chroma(folder)
        self.problem: str | None = None
        self._embedder_failing = False
        self._probe = False  # try the embedder even if there is nothing to embed
        self._flush = False  # feed Chroma even a short tail
        self._stepping = anyio.Lock()
        self._woken = anyio.Event()
        self._rested = anyio.Event()
        self._pause = anyio.CancelScope()

    def add(self, records: Sequence[Record]) -> None:
        self.chunks.add((record, pieces_of(record)) for record in records)
        self.wake()

    def remove(self, record_ids: Collection[int]) -> None:
        self.chunks.remove(record_ids)
        self.wake()

    def backlog(self) -> int:
        state = self.vectors.state()
        return self.vectors.backlog() if state.embedder == self.embedder.name else state.chunks

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        pause = FIRST_PAUSE
        while True:
            self._woken = anyio.Event()
            try:
                async with self._stepping:
                    worked = await self._embed_some()
                    with suppress(UnavailableError):  # the sketch stands in, so all is found
                        worked |= await self._feed_chroma()
                    await self._database.shorten_log()
            except Exception as error:
                self._failed(error)
                self._rest()
                with anyio.CancelScope() as self._pause:
                    await anyio.sleep(pause)
                pause = min(pause * 2, LONGEST_PAUSE)
                continue
            self.problem, pause = None, FIRST_PAUSE
            if not worked and not self._woken.is_set():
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
        """Deleting leaves text and vectors in its files, so it goes whole. `run` refills it."""
        async with self._stepping:
            await self._erase_chroma()
        self._flush = True
        self.wake()

    async def close(self) -> None:
        """While `run` is not at work, and before the store closes."""
        # Left unsealed by a full disk, Chroma is rebuilt.
        with anyio.CancelScope(shield=True), suppress(StorageError):
            if sealed := await run_sync(self.chroma.close):
                await self._database.after_upkeep()
                self.vectors.set_state(seal=sealed[0], sealed_through=sealed[1])

    async def embed_query(self, text: str, patience: float) -> Embedding | None:
        """None when vectors cannot help just now. The background finds out why, and mends it."""
        state = self.vectors.state()
        if self._embedder_failing or state.embedder != self.embedder.name:
            return None
        try:
            with anyio.fail_after(patience):
                if await self.embedder.ready():
                    (embedding,) = await self.embedder.embed([text], query=True)
                    if len(embedding.vector) == state.dimension:
                        return embedding
        except (LucyError, TimeoutError):
            self._embedder_failing = True
        self._probe = True
        self.wake()
        return None

    async def _await_work(self) -> None:
        resting = self.chroma.resting
        self._flush &= resting
        self._rest()
        with anyio.move_on_after(REST if resting else CLOSE_AFTER) as waiting:
            await self._woken.wait()
        if waiting.cancelled_caught and not resting:
            if isinstance(self.chroma, Chroma):  # the sketch stands in until the next write
                async with self._stepping:
                    await self.close()
            await self._woken.wait()
        await anyio.sleep(0 if self._flush else COURTESY)

    async def _embed_some(self) -> bool:
        state = self.vectors.state()
        if state.chunks and (state.embedder != self.embedder.name or self._probe):
            await self._adopt_embedder()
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
        return True

    async def _adopt_embedder(self) -> None:
        """Old vectors go only once the new embedder has answered, so a typo costs nothing."""
        samples = np.stack([sample.vector for sample in await self._embed(_UNRELATED)])
        state, dimension = self.vectors.state(), samples.shape[1]
        if (state.embedder, state.dimension) != (self.embedder.name, dimension):
            self.vectors.set_state(embedder="")
            await self._erase_chroma()
            while self.vectors.drop_some():
                await anyio.sleep(0.001)
            unrelated = float((samples @ samples.T)[np.triu_indices(len(samples), 1)].mean())
            self.vectors.set_state(
                embedder=self.embedder.name, dimension=dimension, unrelated=unrelated
            )
        self._probe = False

    async def _embed(self, texts: Sequence[str]) -> list[Embedding]:
        try:
            embeddings = await self.embedder.embed(texts)
        except Exception:
            self._embedder_failing = self._probe = True
            raise
        self._embedder_failing = False
        await self._database.writable()
        return embeddings

    async def _feed_chroma(self) -> bool:
        state, through, last = self.vectors.state(), self.chroma.through, self.vectors.last()
        if not state.embedder or self.chroma.resting:
            return False
        due = last > through and (
            self._flush or last - through >= TAIL or self.vectors.archived_after(through)
        )
        if not self.chroma.is_open:
            in_use = self.chroma.lost or bool(state.seal) or self.chroma.path.exists()
            if opening := due or in_use:
                await self._open_chroma(state.seal, state.sealed_through)
            return opening
        if stale := self.vectors.stale(BATCH):
            await run_sync(self.chroma.remove, stale)
            await self._database.writable()
            self.vectors.clear_stale(stale)
        elif due:
            self._flush = True
            chunks = [chunk for chunk in self.chunks.after(through, BATCH) if chunk.id <= last]
            blobs = self.vectors.get(chunk.id for chunk in chunks)
            vectors = unpack([blobs[chunk.id] for chunk in chunks], state.dimension)
            await run_sync(self.chroma.add, chunks, vectors)
        return bool(stale) or due

    async def _open_chroma(self, seal: str, through: int) -> None:
        # A seal is good for one opening: if Chroma fails on this folder, the next try erases it.
        await self._break_seal()
        try:
            await run_sync(self.chroma.open, seal, through)
        except UnavailableError:
            self.vectors.set_state(seal=seal)
            raise
        self._flush |= not self.chroma.through

    async def _erase_chroma(self) -> None:
        await self._break_seal()
        await run_sync(self.chroma.erase)
        self.sketch.clear()

    async def _break_seal(self) -> None:
        await self._database.writable()
        self.vectors.set_state(seal="")
        await self._database.sync()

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
