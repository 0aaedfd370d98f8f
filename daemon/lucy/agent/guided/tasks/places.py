"""The files and folders that a task's words name."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from lucy.agent.guided.tasks.orders import Orders
from lucy.agent.tasks import folders
from lucy.tool_api import ToolError


class Places:
    def __init__(
        self, orders: Orders, locate: Callable[[str], Path], granted: Sequence[Path]
    ) -> None:
        self._orders = orders
        self._locate = locate
        self._granted = granted

    def folders(self) -> list[str]:
        """In the order of the words. A named file's own folder is not among them."""
        words = self._orders.words
        for name in self._orders.files:
            words = words.replace(name, "")
        known = [*folders.subfolders(self._locate(".")), *map(str, self._granted)]
        spelled = [
            one for one in self._orders.folders if "/" in one.strip("/") and self._is_folder(one)
        ]
        found = _named_in(words, [*spelled, *known])
        return list(
            {self._locate(one): one for one in reversed(found) if self._is_folder(one)}.values()
        )[::-1]

    def files(self) -> list[str]:
        """Those that exist."""
        found = _named_in(self._orders.words, folders.names(self._locate(".")))
        return [
            *found,
            *(one for one in self._orders.files if one not in found and self.exists(one)),
        ]

    def missing_files(self) -> list[str]:
        there = " ".join(self.files())
        return [one for one in self._orders.files if one not in there]

    def files_in(self, folder: str) -> list[str]:
        with suppress(ToolError):
            return sorted(
                str(PurePosixPath(folder, n)) for n in folders.names(self._locate(folder))
            )
        return []

    def exists(self, file: str) -> bool:
        path = PurePosixPath(file)
        with suppress(ToolError, OSError):
            return (self._locate(str(path.parent)) / path.name).exists()
        return False

    def _is_folder(self, path: str) -> bool:
        with suppress(ToolError):
            return bool(self._locate(path))
        return False


def _named_in(text: str, paths: Iterable[str]) -> list[str]:
    """Those that the text gives whole or by their last part, in its order."""
    places = {}
    for path in paths:
        name = PurePosixPath(path).name
        if name.lower() in text.lower():
            whole = rf"(?<![\w.-]){re.escape(path)}|(?<![\w./-]){re.escape(name)}"
            if found := re.search(rf"(?i)(?:{whole})(?![\w-]|\.\w|/\w)", text):
                places[path] = found.start()
    return sorted(places, key=places.__getitem__)
