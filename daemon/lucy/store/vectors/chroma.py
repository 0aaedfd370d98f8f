"""The Chroma folder: a disposable copy of the vectors, for finding the nearest among many.

Damaged files can crash Chroma, so it is only let near a folder that is exactly as it left it.
The seal, a digest of the files' sizes and times, is how that is known. Every method blocks.
"""

import hashlib
import math
import os
import shutil
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

from lucy.errors import LucyError
from lucy.logs import log
from lucy.store.rows import ARCHIVE_KINDS
from lucy.store.sqlite.chunks import Chunk
from lucy.store.vectors.chroma_process import CHROMA_PROCESS, ChildError
from lucy.store.vectors.stored import Floats

SECTIONS = ("conversation", "archive")
# A graph lives in memory, at 2 KB a vector, and searches wait while Chroma saves one, for longer
# the larger it is. So none grows past this. The archive goes on in another; of a conversation,
# which never stops growing, the sketch finds the rest.
GRAPH_SIZE = 4000
# An open folder takes 8 MB and several threads. Agents beyond so many make do with the sketch.
MOST_OPEN = 32
_OPEN: WeakSet["LocalChroma"] = WeakSet()
_COUNTING = threading.Lock()


class ChromaError(LucyError):
    """The folder can no longer be trusted, and has been closed."""


class UnavailableError(LucyError):
    """Chroma cannot be used just now. What it holds is still good."""


def section_of(kind: str) -> str:
    return "archive" if kind in ARCHIVE_KINDS else "conversation"


def rows_in(section: str, chunks: Sequence[Chunk]) -> list[int]:
    return [row for row, chunk in enumerate(chunks) if section_of(chunk.kind) == section]


class LocalChroma:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.through = 0  # it has been given every chunk up to this id
        self.lost = False  # it failed while open, and awaits rebuilding
        self.is_open = False
        self._lock = threading.RLock()
        self._seal = ""

    @property
    def unavailable(self) -> bool:
        return self not in _OPEN and len(_OPEN) >= MOST_OPEN

    def open(self, seal: str, through: int) -> None:
        """Starts afresh unless the folder matches the seal."""
        with self._lock:
            if not seal or seal != self._digest():
                self.erase()
                through = 0
            with _COUNTING:
                if self.unavailable:
                    raise UnavailableError(f"{MOST_OPEN} Chroma folders are open already.")
                _OPEN.add(self)
            self._seal = self._digest()
            with self._guarded():
                CHROMA_PROCESS.open(self.path, SECTIONS)
            self.through, self.lost, self.is_open = through, False, True

    def add(self, chunks: Sequence[Chunk], vectors: Floats) -> None:
        with self._lock:
            for name in SECTIONS:
                last = math.inf if name == "archive" else GRAPH_SIZE
                rows = [row for row in rows_in(name, chunks) if chunks[row].id <= last]
                if chosen := [chunks[row] for row in rows]:
                    columns = {
                        "ids": [str(chunk.id) for chunk in chosen],
                        "embeddings": vectors[rows],
                        **(_contents(chosen) if name == "archive" else {}),
                    }
                    with self._guarded():
                        CHROMA_PROCESS.ask(self.path, "add", name, GRAPH_SIZE, columns)
            if self.is_open:
                self.through = chunks[-1].id

    def remove(self, ids: Collection[int]) -> None:
        with self._guarded():
            CHROMA_PROCESS.ask(self.path, "remove", [str(id) for id in ids])

    def nearest(
        self,
        vector: Floats,
        kinds: Collection[str],
        limit: int,
        on_sent: Callable[[int], object] = lambda _: None,
    ) -> tuple[list[int], int]:
        """Up to `limit` ids from each collection of such kinds, and how far the copy reaches.

        `on_sent` is told that reach as soon as Chroma has been asked.
        """
        if not self.is_open:  # an opening holds the lock while the child starts
            return [], 0
        with self._lock, suppress(ChromaError):
            if self.is_open:
                names = {section_of(kind) for kind in kinds}
                reach = min(self.through, GRAPH_SIZE) if "conversation" in names else self.through
                with self._guarded():
                    found = CHROMA_PROCESS.ask(
                        self.path, "nearest", names, vector, limit, on_sent=lambda: on_sent(reach)
                    )
                return [int(id) for id in found], reach
        return [], 0

    def close(self) -> tuple[str, int] | None:
        """What `open` needs next time, if the folder was open and is sound."""
        with self._lock:
            through, sound = self.through, self.is_open and self._seal == self._digest()
            self._release()
            return (self._digest(), through) if sound else None

    def erase(self) -> None:
        with self._lock:
            self._release()
            if self.path.is_dir():
                shutil.rmtree(self.path)
            self.path.unlink(missing_ok=True)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                if self._seal != self._digest():
                    log.warning("the Chroma folder was changed from outside")
                    raise OSError("changed from outside")
                yield
            except (ChildError, OSError) as error:
                self._release()
                self.lost = True
                raise ChromaError(
                    f"Cannot use {self.path} ({error}). It will be rebuilt."
                ) from error
            if self._seal != self._digest():
                self._blank_unsaved_graphs()
                self._seal = self._digest()

    def _blank_unsaved_graphs(self) -> None:
        """Until a graph is first saved, Chroma fills its files with uninitialised memory, which
        can hold anything its process has seen: forgotten text, another agent's, a key."""
        for name in ("data_level0.bin", "length.bin"):
            for path in self.path.glob(f"*/{name}"):
                if not path.with_name("index_metadata.pickle").exists():
                    with path.open("r+b") as file:
                        file.write(bytes(path.stat().st_size))

    def _release(self) -> None:
        self.is_open, self.through = False, 0
        if self in _OPEN:
            CHROMA_PROCESS.close(self.path)
        _OPEN.discard(self)

    def _digest(self) -> str:
        try:
            listing = list(_listing(self.path)) if self.path.is_dir() else []
        except OSError:
            return "unreadable"
        return hashlib.sha256(repr(listing).encode()).hexdigest()


def _listing(folder: Path | str) -> Iterator[tuple[str, int, int]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        yield entry.name, entry.stat().st_size, entry.stat().st_mtime_ns
        if entry.is_dir(follow_symlinks=False):
            yield from _listing(entry.path)


def _contents(chunks: Sequence[Chunk]) -> dict[str, Any]:
    return {
        "documents": [chunk.text.replace("\0", " ") for chunk in chunks],
        "metadatas": [
            {"record": c.record_id, "kind": c.kind, "time": c.time, "source": c.source or ""}
            for c in chunks
        ],
    }
