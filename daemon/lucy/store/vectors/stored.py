"""Vectors as SQLite keeps them. Chroma is only ever a copy of these."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lucy.store.rows import ARCHIVE_KINDS
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import EACH, driver, each

Floats = NDArray[np.float32]

_LAST = "(SELECT coalesce(max(chunk_id), 0) FROM embedding)"


class SearchState(NamedTuple):
    chunks: int
    embedder: str
    dimension: int
    unrelated: float  # the cosine that this embedder gives to texts with nothing in common
    seal: str
    sealed_through: int


def unpack(blobs: Sequence[bytes], dimension: int) -> Floats:
    """Stored vectors as rows of unit length."""
    rows = np.frombuffer(b"".join(blobs), np.int8).reshape(-1, dimension).astype(np.float32)
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(min=1)[:, None]
    return rows


def _pack(vector: Floats) -> bytes:
    scale = 127 / (float(np.abs(vector).max()) or 1)
    return np.round(vector * scale).astype(np.int8).tobytes()


class Vectors:
    def __init__(self, database: Database) -> None:
        self._database = database

    def state(self) -> SearchState:
        query = f"SELECT {', '.join(SearchState._fields)} FROM search_state"
        return SearchState(*self._database.rows(query)[0])

    def set_state(self, **values: object) -> None:
        with driver(self._database) as db:
            changes = ", ".join(f"{name} = :{name}" for name in values)
            db.execute(f"UPDATE search_state SET {changes}", values)

    def add(self, embedded: Iterable[tuple[int, Floats, Floats]]) -> None:
        """Takes chunk ids with their vector and their words' vectors; skips chunks now gone."""
        rows = [
            (_pack(vector), np.packbits(words > 0, axis=1).tobytes(), id)
            for id, vector, words in embedded
        ]
        with driver(self._database) as db:
            db.executemany("INSERT INTO embedding SELECT id, ?, ? FROM chunk WHERE id = ?", rows)

    def drop_some(self) -> bool:
        """Deletes the newest few, and says whether there were any."""
        newest = "SELECT chunk_id FROM embedding ORDER BY chunk_id DESC LIMIT 500"
        with driver(self._database) as db:
            return db.execute(f"DELETE FROM embedding WHERE chunk_id IN ({newest})").rowcount > 0

    def last(self) -> int:
        return self._number(f"SELECT {_LAST}")

    def backlog(self) -> int:
        return self._number(f"SELECT count(*) FROM chunk WHERE id > {_LAST}")

    def archived_after(self, id: int) -> bool:
        query = f"SELECT EXISTS (SELECT 1 FROM chunk WHERE id > ? AND +kind IN {EACH})"
        return bool(self._number(query, id, each(ARCHIVE_KINDS)))

    def get(self, ids: Iterable[int]) -> dict[int, bytes]:
        return self._blobs(f"SELECT chunk_id, vector FROM embedding WHERE chunk_id IN {EACH}", ids)

    def words(self, ids: Iterable[int]) -> dict[int, bytes]:
        return self._blobs(f"SELECT chunk_id, words FROM embedding WHERE chunk_id IN {EACH}", ids)

    def after(self, id: int) -> dict[int, bytes]:
        query = "SELECT chunk_id, vector FROM embedding WHERE chunk_id > ? ORDER BY 1 DESC"
        return dict(self._database.rows(query, id))

    def page(self, after: int, limit: int) -> Sequence[tuple[int, bool, bytes]]:
        """Each id, whether it is of the archive, and its vector."""
        query = f"""
            SELECT id, kind IN {EACH}, vector FROM embedding CROSS JOIN chunk ON id = chunk_id
            WHERE chunk_id > ? ORDER BY chunk_id LIMIT ?
        """
        return self._database.rows(query, each(ARCHIVE_KINDS), after, limit)

    def stale(self, limit: int) -> list[int]:
        return [id for (id,) in self._database.rows("SELECT id FROM stale_chunk LIMIT ?", limit)]

    def clear_stale(self, ids: Collection[int]) -> None:
        with driver(self._database) as db:
            db.execute(f"DELETE FROM stale_chunk WHERE id IN {EACH}", [each(ids)])

    def _blobs(self, query: str, ids: Iterable[int]) -> dict[int, bytes]:
        return dict(self._database.rows(query, each(ids)))

    def _number(self, query: str, *parameters: object) -> int:
        return int(self._database.rows(query, *parameters)[0][0])
