"""The signs of the vectors, in memory: the way to the nearest among many that Chroma lacks.

It takes a bit a dimension, a thirtieth of what Chroma's graph does.
"""

import threading
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from lucy.store.rows import ARCHIVE_KINDS
from lucy.store.vectors.stored import Floats, StoredVectors

FEW = 512  # so many vectors are simply read and compared
STEP = 64  # it takes in new vectors once there are this many
PAGE = 2048
# For each id wanted: so many by their signs against the query's, then by theirs against its values.
ROUGH, FINE = 40, 5
_BITS_OF_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32)


class Sketch:
    """Any thread may use it. It may name chunks that have since been removed."""

    def __init__(self, vectors: StoredVectors) -> None:
        self._vectors = vectors
        self._lock = threading.Lock()
        self._start(("", 0))

    def clear(self) -> None:
        self._made_by = ("", 0)

    def nearest(
        self, vector: Floats, kinds: Collection[str], limit: int, after: int
    ) -> tuple[list[int], int]:
        """Ids past `after`, among which are likely the nearest `limit`; and how far it reaches."""
        last, state = self._vectors.last(), self._vectors.state()
        if last - after <= FEW or len(vector) != state.dimension:
            return [], after
        with self._lock:
            if self._made_by != (state.embedder, state.dimension):
                self._start((state.embedder, state.dimension))
            if last - self._through >= STEP:
                self._catch_up()
            first = np.searchsorted(self._ids, after, "right")
            ids, archived, signs = self._ids[first:], self._archived[first:], self._signs[:, first:]
            through = self._through
        distances = np.zeros(len(ids), np.uint16)
        for theirs, ours in zip(signs, _signs(vector[None]), strict=True):
            distances += np.bitwise_count(theirs ^ ours)
        if len(sections := {kind in ARCHIVE_KINDS for kind in kinds}) == 1:
            distances[archived != sections.pop()] = len(vector)
        rows = _least(distances.astype(np.int32), limit * ROUGH)  # numpy is quickest with 32 bits
        packed = np.ascontiguousarray(signs[:, rows].T).view(np.uint8)
        likeness = _products(packed, vector)
        return ids[rows[_least(-likeness, limit * FINE)]].tolist(), through

    def _start(self, made_by: tuple[str, int]) -> None:
        self._made_by, self._through = made_by, 0
        self._ids = np.empty(0, np.int64)
        self._archived = np.empty(0, bool)
        self._signs = _signs(np.empty((0, made_by[1]), np.float32))

    def _catch_up(self) -> None:
        parts, through = [(self._ids, self._archived, self._signs)], self._through
        while rows := self._vectors.page(through, PAGE):
            ids, archived, blobs = zip(*rows, strict=True)
            values = np.frombuffer(b"".join(blobs), np.int8).reshape(len(ids), -1)
            parts.append((np.array(ids), np.array(archived, bool), _signs(values)))
            through = ids[-1]
        self._ids, self._archived, self._signs = map(np.hstack, zip(*parts, strict=True))
        self._through = through


def _signs(vectors: NDArray[np.number]) -> NDArray[np.uint64]:
    """A column for each vector, and a row for each 64 dimensions."""
    bits = np.pad(vectors > 0, ((0, 0), (0, -vectors.shape[1] % 64)))
    return np.ascontiguousarray(np.packbits(bits, axis=1).view(np.uint64).T)


def _products(packed: NDArray[np.uint8], vector: Floats) -> Floats:
    """Of each row of bits with the vector. Looking up a byte at a time is far quicker."""
    width = packed.shape[1]
    table = np.pad(vector, (0, width * 8 - len(vector))).reshape(width, 8) @ _BITS_OF_BYTES.T
    return np.asarray(table.take(packed + np.arange(width) * 256) @ np.ones(width, np.float32))


def _least(values: NDArray[np.number], count: int) -> NDArray[np.intp]:
    return np.argpartition(values, count)[:count] if count < len(values) else np.arange(len(values))
