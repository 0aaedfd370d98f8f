"""An agent's running exports and imports, which would outlast a forgetting or undo it."""

from collections.abc import AsyncIterator, Generator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager

import anyio
from anyio.to_thread import run_sync

from lucy.errors import LucyError
from lucy.memory.forgetting.target import Target
from lucy.memory.forgetting.unsaved import EditCut

_PAGE = 200_000  # characters
_LONGEST_PAUSE = 600  # seconds between two batches of one import


class Export:
    """Its snapshot holds the database as it was, however long the reader takes."""

    def __init__(self, lines: Generator[str, None, None], reading: anyio.Lock) -> None:
        self._lines = lines
        self._reading = reading
        self._ended: str | None = None

    async def next_page(self) -> str:
        async with self._reading:
            if self._ended:
                raise LucyError(self._ended)
            return await run_sync(self._gather)

    def end(self, reason: str) -> None:
        self._ended = reason
        self._lines.close()

    def _gather(self) -> str:
        page, size = [], 0
        while size < _PAGE and (line := next(self._lines, None)):
            page.append(line)
            size += len(line)
        return "".join(page)


class Transfers:
    def __init__(self) -> None:
        self._exports: set[Export] = set()
        self._reading = anyio.Lock()
        self._forgotten: list[tuple[float, Target]] = []  # never written to disk
        self._edit_cuts: dict[int, EditCut] = {}  # nor are these, by the number of their erasure
        self._first_batch = self._last_batch = -float("inf")

    @contextmanager
    def export(self, lines: Generator[str, None, None]) -> Iterator[Export]:
        self._exports.add(export := Export(lines, self._reading))
        try:
            with closing(lines):
                yield export
        finally:
            self._exports.remove(export)

    @asynccontextmanager
    async def without_exports(self, reason: str) -> AsyncIterator[None]:
        """Ends those that are running. A new one waits."""
        async with self._reading:
            for export in self._exports:
                export.end(reason)
            yield

    def note_forgotten(self, target: Target) -> None:
        self._forgotten.append((anyio.current_time(), target))

    def note_edit_cut(self, erasure: int, cut: EditCut) -> None:
        self._edit_cuts[erasure] = cut

    def edit_cuts(self, seen: int, latest: int) -> list[EditCut] | None:
        """Of the erasures after the one that a client has seen. None if any is no longer known."""
        missed = range(seen + 1, latest + 1)
        if seen > latest or any(number not in self._edit_cuts for number in missed):
            return None
        return [self._edit_cuts[number] for number in missed]

    def import_began(self, running_for: float | None) -> float:
        """Where a batch does not say, those that follow one another closely are one import."""
        now = anyio.current_time()
        self.expire()
        if now - self._last_batch > _LONGEST_PAUSE:
            self._first_batch = now
        self._last_batch = now
        return self._first_batch if running_for is None else now - running_for

    def forgotten_since(self, time: float) -> list[Target]:
        return [target for then, target in self._forgotten if then >= time]

    def expire(self) -> None:
        latest = max([self._last_batch, *(then for then, _ in self._forgotten)])
        if anyio.current_time() - latest > 6 * _LONGEST_PAUSE:  # a large file is slow to read
            self._forgotten.clear()
            self._edit_cuts.clear()
