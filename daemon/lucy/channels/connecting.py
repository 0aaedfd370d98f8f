"""What queues and chats share: loading an adapter, and connecting again after a failure."""

import importlib
import random
from collections.abc import Awaitable, Callable
from types import ModuleType

import anyio

from lucy.errors import LucyError

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 30.0
STEADY_AFTER = 5  # a connection that lasted this many seconds resets the pause


def load_adapter(module: str, needed_by: str) -> ModuleType:
    """Its libraries come with the extra of the same name."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        extra = module.rpartition(".")[2]
        raise LucyError(
            f"{needed_by} needs the extra `{extra}`. "
            f"In Lucy's source folder, run: pip install '.[{extra}]'"
        ) from None


class Reconnector:
    def __init__(self) -> None:
        self._pause = FIRST_PAUSE

    async def run(
        self, work: Callable[[], Awaitable[None]], on_failure: Callable[[Exception], None]
    ) -> None:
        """Starts `work` again whenever it ends, after a pause that grows."""
        while True:
            try:
                await work()
            except Exception as error:  # each library has errors of its own
                on_failure(error)
            await anyio.sleep(self._pause * random.uniform(0.7, 1))
            self._pause = min(self._pause * 2, LONGEST_PAUSE)

    async def reset_once_steady(self) -> None:
        await anyio.sleep(STEADY_AFTER)
        self._pause = FIRST_PAUSE
