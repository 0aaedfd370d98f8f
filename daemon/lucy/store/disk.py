"""Making what was written outside SQLite durable, and leaving no stray copy of it."""

import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_DRAFTS = (".lucy-draft-", ".lucy-backup-", ".lucy-export-")  # the last two are older releases'


def flush(path: Path) -> None:
    """A file's contents, or a folder's list of names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A private file that takes the place of `path` once it is complete and on disk.

    Until then it has no name, so a process that is killed leaves nothing. Where the file system
    cannot do that it is hidden, and the next one written to that folder clears it away.
    """
    _clear_drafts(path.parent)
    draft, nameless = draft_in(path.parent), True
    try:
        descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
    except (AttributeError, OSError):
        descriptor, nameless = os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600), False
    try:
        with os.fdopen(descriptor, "wb") as file:
            with suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            os.fsync(descriptor)
            if nameless:  # only when it is given a folder does `link` follow the one in /proc
                os.link(f"/proc/self/fd/{descriptor}", draft, src_dir_fd=descriptor)
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    flush(path.parent)


def draft_in(folder: Path) -> Path:
    return folder / f"{_DRAFTS[0]}{secrets.token_hex(8)}"


def _clear_drafts(folder: Path) -> None:
    """Those whose writer has gone, and so holds no lock."""
    for draft in folder.glob(".lucy-*"):
        if not draft.name.startswith(_DRAFTS) or draft.is_symlink():
            continue
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        elif draft.is_file():
            with suppress(OSError), draft.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                draft.unlink()
