"""Vectors as SQLite keeps them. Chroma is only ever a copy of these."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from sqlmodel import Field, col, func, insert, select

from lucy.store.rows import ARCHIVE_KINDS, Row
from lucy.store.sqlite.chunks import ChunkRow, SearchState
from lucy.store.sqlite.statements import among, param
from lucy.store.sqlite.table import Queries

Floats = NDArray[np.float32]


class VectorRow(Row, table=True):
    __tablename__ = "embedding"

    chunk_id: int = Field(primary_key=True)
    vector: bytes  # a byte a dimension
    words: bytes  # for each word, a bit a dimension


_ID = col(VectorRow.chunk_id)
_STATE = select(SearchState)
_ADD = insert(VectorRow).from_select(
    ["chunk_id", "vector", "words"],
    select(ChunkRow.id, param("vector"), param("words")).where(ChunkRow.id == param("id")),
)
_LAST = select(func.coalesce(func.max(_ID), 0))
_BACKLOG = select(func.count()).where(ChunkRow.id > _LAST.scalar_subquery())
_VECTORS = select(_ID, VectorRow.vector).where(among(_ID, param("ids")))
_WORDS = select(_ID, VectorRow.words).where(among(_ID, param("ids")))
_AFTER = select(_ID, VectorRow.vector).where(param("id") < _ID).order_by(_ID.desc())
_PAGE = (
    select(_ID, among(ChunkRow.kind, ARCHIVE_KINDS), VectorRow.vector)
    .where(ChunkRow.id == _ID, param("after") < _ID)
    .order_by(_ID)
    .limit(param("limit"))
)


def unpack(blobs: Sequence[bytes], dimension: int) -> Floats:
    """Stored vectors as rows of unit length."""
    rows = np.frombuffer(b"".join(blobs), np.int8).reshape(-1, dimension).astype(np.float32)
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(min=1)[:, None]
    return rows


def _pack(vector: Floats) -> bytes:
    scale = 127 / (float(np.abs(vector).max()) or 1)
    return np.round(vector * scale).astype(np.int8).tobytes()


class StoredVectors(Queries):
    def state(self) -> SearchState:
        return self._db.one(_STATE)

    def add(self, embedded: Iterable[tuple[int, Floats, Floats]]) -> None:
        """Takes chunk ids with their vector and their words' vectors; skips chunks now gone."""
        with self._db.transaction():
            for id, vector, words in embedded:
                signs = np.packbits(words > 0, axis=1).tobytes()
                self._db.write(_ADD, id=id, vector=_pack(vector), words=signs)

    def last(self) -> int:
        """Chunks are embedded in the order of their ids."""
        return self._db.one(_LAST)

    def backlog(self) -> int:
        return self._db.one(_BACKLOG)

    def get(self, ids: Iterable[int]) -> dict[int, bytes]:
        return dict(self._db.all(_VECTORS, ids=ids))

    def words(self, ids: Iterable[int]) -> dict[int, bytes]:
        return dict(self._db.all(_WORDS, ids=ids))

    def after(self, id: int) -> dict[int, bytes]:
        return dict(self._db.all(_AFTER, id=id))

    def page(self, after: int, limit: int) -> Sequence[tuple[int, bool, bytes]]:
        """Each id, whether it is of the archive, and its vector."""
        return self._db.all(_PAGE, after=after, limit=limit)
