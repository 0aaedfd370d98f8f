"""Noticing a change in a folder, without the model. Only digests of the files' names are kept."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path

MOST_FILES = 5000
SETTLED_AFTER = 2  # seconds without a write; until then a file may be half copied
_UNFINISHED = ("~", ".part", ".crdownload", ".tmp", ".swp")

Snapshot = dict[str, str]  # a file's size and time, by its name's digest


@dataclass(frozen=True)
class Changes:
    added: list[str]
    changed: list[str]
    removed: int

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
        if status.st_ctime < since.timestamp() or Path(name).name in known
    }


def changes(folder: Path, before: Snapshot) -> Changes:
    files, now = _files(folder), time.time()
    new = {
        name: _digest(name) in before
        for name, status in sorted(files.items())
        if before.get(_digest(name)) != _version(status)
        and not 0 <= now - status.st_mtime < SETTLED_AFTER
    }
    return Changes(
        added=[name for name, was_there in new.items() if not was_there],
        changed=[name for name, was_there in new.items() if was_there],
        removed=len(before.keys() - set(map(_digest, files))),
    )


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
