"""One machine runs the embedded model, so any agent's turn pushes all background calls aside."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio

T = TypeVar("T")


class Priority:
    def __init__(self) -> None:
        self._turns = 0
        self._quiet = anyio.Event()
        self._background: set[anyio.CancelScope] = set()

    async def first(self, call: Callable[[], Awaitable[T]]) -> T:
        self._turns += 1
        for scope in self._background:
            scope.cancel()
        try:
            return await call()
        finally:
            self._turns -= 1
            self._quiet.set()
            self._quiet = anyio.Event()

    async def when_quiet(self, call: Callable[[], Awaitable[T]]) -> T:
        """Starts again after each interruption; the server still holds what it had read."""
        while True:
            while self._turns:
                await self._quiet.wait()
            with anyio.CancelScope() as scope:
                self._background.add(scope)
                try:
                    return await call()
                finally:
                    self._background.remove(scope)
