"""Long work in parts. Each part's result is kept, so the same job, begun again, resumes."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

import anyio
from pydantic import TypeAdapter

from lucy.errors import LucyError, first_of
from lucy.events import Progress, Publish
from lucy.model.profile import Profile
from lucy.store.sqlite.agent import AgentStore

T = TypeVar("T")
AT_ONCE = 4


class Job:
    def __init__(
        self, store: AgentStore, profile: Profile, publish: Publish, identity: object
    ) -> None:
        self._saved = store.progress
        self._workers = 1 if profile.slow else AT_ONCE
        self._publish = publish
        self._key = hashlib.sha256(repr((profile.name, identity)).encode()).hexdigest()

    async def once(self, part: str, shape: type[T], work: Callable[[], Awaitable[T]]) -> T:
        """`shape` is any type that pydantic can write as JSON and read back."""
        adapter = TypeAdapter(shape)
        if (kept := self._saved.get(self._key, part)) is not None:
            return adapter.validate_json(kept)
        result = await work()
        self._saved.put(self._key, part, adapter.dump_json(result).decode())
        return result

    def report(self, label: str, done: int, total: int) -> None:
        self._publish(Progress(label, done, total, finished=done == total))

    async def each(self, label: str, works: Sequence[Callable[[], Awaitable[T]]]) -> list[T]:
        """Runs them concurrently, unless the model is slow. With a label, progress is shown."""
        results: dict[int, T] = {}
        waiting = iter(enumerate(works))

        async def worker() -> None:
            for at, work in waiting:
                results[at] = await work()
                if label:
                    self.report(label, len(results), len(works))

        if label:
            self.report(label, 0, len(works))
        try:
            async with anyio.create_task_group() as workers:
                for _ in range(self._workers):
                    workers.start_soon(worker)
        except* LucyError as failures:
            raise first_of(failures) from None
        return [results[at] for at in range(len(works))]

    def clear(self) -> None:
        self._saved.clear(self._key)
