"""An agent's vectors, and the nearest among them.

SQLite has them all. A search asks Chroma for those that have been copied there, the sketch for
most of the rest, and compares the newest one by one. So it works whatever state Chroma is in.
"""

from collections.abc import Collection, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import anyio
import numpy as np
from anyio.to_thread import run_sync
from sqlmodel import col, select

from lucy.errors import StorageError
from lucy.store.rows import ARCHIVE_KINDS
from lucy.store.sqlite.chunks import Chunks, SearchState, StaleChunk
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.statements import param
from lucy.store.vectors.chroma import LocalChroma, UnavailableError
from lucy.store.vectors.chroma_process import CHROMA_PROCESS
from lucy.store.vectors.chroma_server import RETRY_AFTER, ChromaServer, RemoteChroma
from lucy.store.vectors.sketch import Sketch
from lucy.store.vectors.stored import Floats, StoredVectors, VectorRow, unpack

BATCH = 32
TAIL = 256  # search compares this many vectors one by one sooner than Chroma takes one in

_MEANWHILE = ThreadPoolExecutor()  # searches the sketch while Chroma works
_STALE = select(StaleChunk.id).limit(param("limit"))
# The plus keeps SQLite from going through the whole archive by its index.
_ARCHIVED_AFTER = f"SELECT 1 FROM chunk WHERE id > :id AND +kind IN {ARCHIVE_KINDS} LIMIT 1"


class VectorIndex(StoredVectors):
    """Any thread may read and search. The async methods are to be called one at a time."""

    def __init__(self, database: Database, folder: Path, server: ChromaServer | None) -> None:
        super().__init__(database)
        path = folder / "chroma"
        self._chroma = RemoteChroma(server, path) if server else LocalChroma(path)
        self._sketch = Sketch(self)
        self._copying = False  # once begun, it goes on until Chroma has caught up

    @staticmethod
    def stop_idle_process() -> None:
        """Ends Chroma's child process, unless an agent has its folder open."""
        CHROMA_PROCESS.rest()

    @property
    def needs_repair(self) -> bool:
        """A search found Chroma damaged. `maintain` rebuilds it."""
        return self._chroma.lost

    @property
    def retry_after(self) -> float | None:
        """Seconds after which to call `maintain` again, if Chroma cannot be used just now."""
        return RETRY_AFTER if self._chroma.unavailable else None

    def nearest(self, vector: Floats, kinds: Collection[str], limit: int) -> list[int]:
        """Chunk ids, nearest first. Among them are likely the nearest `limit` of those kinds."""

        def beyond(through: int) -> dict[int, bytes]:
            near, through = self._sketch.nearest(vector, kinds, limit, through)
            return self.get(near) | self.after(through)

        begun: dict[int, Future[dict[int, bytes]]] = {}

        def begin(through: int) -> None:
            begun[through] = _MEANWHILE.submit(beyond, through)

        near, through = self._chroma.nearest(vector, kinds, limit, on_sent=begin)
        found = {start: work.result() for start, work in begun.items()}
        rest = found[through] if through in found else beyond(through)
        return _nearest_first(vector, self.get(near) | rest)

    def rank(self, vector: Floats, ids: Iterable[int]) -> list[int]:
        """Those of the chunks that have a vector, nearest first."""
        return _nearest_first(vector, self.get(ids))

    async def maintain(self, *, flush: bool) -> bool:
        """One step of keeping Chroma up to date, and whether there was any to take.

        A short tail of the conversation is left out, unless `flush` is set.
        """
        state, through, last = self.state(), self._chroma.through, self.last()
        due = self._copying or flush or last - through >= TAIL
        self._copying = last > through and bool(due or self._db.first(_ARCHIVED_AFTER, id=through))
        if state.embedder and not self._chroma.unavailable:
            with suppress(UnavailableError):
                return await (self._copy(state) if self._chroma.is_open else self._open(state))
        return False

    async def start_afresh(self, embedder: str, dimension: int, unrelated: float) -> None:
        """Drops every vector, to make way for those of another embedder."""
        self._set_state(embedder="")
        await self.discard_copies()
        newest = select(VectorRow.chunk_id).order_by(col(VectorRow.chunk_id).desc()).limit(500)
        while ids := self._db.all(newest):
            self._db.remove(VectorRow, ids)
            await anyio.sleep(0.001)
        self._set_state(embedder=embedder, dimension=dimension, unrelated=unrelated)

    async def discard_copies(self) -> None:
        """Deleting leaves text and vectors in Chroma's files, so they go whole, to be refilled."""
        await self._break_seal()
        await run_sync(self._chroma.erase)
        self._sketch.clear()
        self._copying = True

    async def free_memory(self) -> None:
        """The sketch stands in for a closed folder until the next write."""
        if isinstance(self._chroma, LocalChroma):
            await self.close()

    async def close(self) -> None:
        # Left unsealed by a full disk, Chroma is rebuilt.
        with anyio.CancelScope(shield=True), suppress(StorageError):
            if sealed := await run_sync(self._chroma.close):
                await self._db.after_upkeep()
                self._set_state(seal=sealed[0], sealed_through=sealed[1])

    async def _open(self, state: SearchState) -> bool:
        if not (self._copying or self._chroma.lost or state.seal or self._chroma.path.exists()):
            return False
        # A seal is good for one opening: if Chroma fails on this folder, the next try erases it.
        await self._break_seal()
        try:
            await run_sync(self._chroma.open, state.seal, state.sealed_through)
        except UnavailableError:
            self._set_state(seal=state.seal)
            raise
        self._copying = not self._chroma.through
        return True

    async def _copy(self, state: SearchState) -> bool:
        if stale := self._db.all(_STALE, limit=BATCH):
            await run_sync(self._chroma.remove, stale)
            await self._db.writable()
            self._db.remove(StaleChunk, stale)
        elif self._copying:
            chunks = Chunks(self._db).after(self._chroma.through, BATCH)
            blobs = self.get(chunk.id for chunk in chunks)
            chunks = [chunk for chunk in chunks if chunk.id in blobs]
            vectors = unpack([blobs[chunk.id] for chunk in chunks], state.dimension)
            await run_sync(self._chroma.add, chunks, vectors)
        return bool(stale) or self._copying

    async def _break_seal(self) -> None:
        await self._db.writable()
        self._set_state(seal="")
        await self._db.sync()

    def _set_state(self, **values: object) -> None:
        self._db.update(SearchState, 1, **values)


def _nearest_first(vector: Floats, blobs: dict[int, bytes]) -> list[int]:
    similarity = unpack(list(blobs.values()), len(vector)) @ vector
    ids = list(blobs)
    return [ids[row] for row in np.argsort(-similarity).tolist()]
