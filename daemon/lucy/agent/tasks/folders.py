"""Noticing a change in a folder, without the model. Only digests of the files' names are kept."""

import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path

MOST_FILES = 5000
SETTLED_AFTER = 2  # seconds without a write; until then a file may be half copied
LONGEST_NAMES = 400  # bytes
_UNFINISHED = ("~", ".part", ".crdownload", ".tmp", ".swp")

Snapshot = dict[str, str]  # a file's size and time, by its name's digest


@dataclass(frozen=True)
class Changes:
    added: list[str]
    changed: list[str]
    removed: int
    after: Snapshot

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.removed)


def names(folder: Path) -> list[str]:
    return list(_files(folder))


def subfolders(folder: Path) -> list[str]:
    found = (Path(parent, name) for parent, inner, _ in os.walk(folder) for name in sorted(inner))
    return [str(path.relative_to(folder)) for path in islice(found, MOST_FILES)]


def is_too_large(folder: Path) -> bool:
    return len(_files(folder)) > MOST_FILES


def snapshot(folder: Path, since: datetime, known: str) -> Snapshot:
    """Leaves out what came after `since` and is not named in `known`, so that it is still news."""
    return {
        _digest(name): _version(status)
        for name, status in _files(folder).items()
        if status.st_ctime < since.timestamp() or _names(known, name)
    }


def caught_up(folder: Path, before: Snapshot, touched: str) -> Snapshot:
    """The same, but for the files that are gone or that `touched` names."""
    return {
        key: _version(status) if _names(touched, name) else before[key]
        for name, status in _files(folder).items()
        if (key := _digest(name)) in before or _names(touched, name)
    }


def changes(folder: Path, before: Snapshot) -> Changes:
    """Only as many as one piece of news can name. The rest are found at the next look."""
    files, now, room = _files(folder), time.time(), LONGEST_NAMES
    present = set(map(_digest, files))
    after = {key: version for key, version in before.items() if key in present}
    found = Changes([], [], len(before) - len(after), after)
    for name, status in sorted(files.items()):
        key, is_settled = _digest(name), not 0 <= now - status.st_mtime < SETTLED_AFTER
        if before.get(key) != _version(status) and is_settled and room > 0:
            (found.changed if key in before else found.added).append(name)
            after[key], room = _version(status), room - len(f"{folder.name}/{name}".encode())
    return found


def _names(text: str, file: str) -> bool:
    name = Path(file).name
    return name in text and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", text))


def _files(folder: Path) -> dict[str, os.stat_result]:
    return dict(islice(_walk(folder), MOST_FILES + 1))


def _walk(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Hidden files and unfinished downloads are passed over, and links are not followed."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(files)):
            if not (path.name.startswith(".") or path.name.endswith(_UNFINISHED)):
                with suppress(OSError):
                    name = os.fsencode(path.relative_to(folder)).decode(errors="replace")
                    yield name, path.lstat()


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:12]


def _version(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"
