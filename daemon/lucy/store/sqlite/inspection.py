"""Reading a SQLite file from outside the daemon, which may be writing it. Nothing is migrated."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from lucy.errors import LucyError, StorageError
from lucy.home import Home
from lucy.store.disk import draft_in
from lucy.store.sqlite import MIGRATIONS


class NewerFormatError(LucyError):
    pass


class DamageError(StorageError):
    pass


def databases(home: Home) -> list[Path]:
    paths = [home.database, *(home.agent(name) / "agent.db" for name in home.agents())]
    return [path for path in paths if path.exists()]


@contextmanager
def snapshot(path: Path, folder: Path) -> Iterator[BinaryIO]:
    """The file as of one commit. In one step, since a copy in several restarts at every write.

    The copy lies in `folder`, but has lost its name before it holds anything.
    """
    copy = draft_in(folder)
    with os.fdopen(os.open(copy, os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600), "rb") as content:
        try:
            with _reading(path) as source, closing(sqlite3.connect(copy)) as target:
                target.executescript("PRAGMA synchronous=OFF; PRAGMA journal_mode=OFF")
                copy.unlink(missing_ok=True)
                source.backup(target)
        finally:
            copy.unlink(missing_ok=True)
        yield content


def state_of(path: Path) -> dict[str, Any]:
    """An agent's `state` row, with whatever columns its format has."""
    with _reading(path) as connection:
        connection.row_factory = sqlite3.Row
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        return dict(connection.execute("SELECT * FROM state").fetchone()) if version else {}


def verify(path: Path) -> None:
    """Raises unless this Lucy can use the file."""
    scripts = MIGRATIONS / ("agent" if path.name == "agent.db" else "home")
    with _reading(path) as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > len(list(scripts.glob("*.sql"))):
            raise NewerFormatError(
                f"{path} has format {version}, from a newer Lucy. Upgrade to open it."
            )
        (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise _damage(path)


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(_connect(path)) as connection:
            yield connection
    except sqlite3.Error as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise _damage(path) from error
        raise StorageError(
            f"Cannot read or copy {path}: {error}. Check its permissions, and for a full disk."
        ) from error


def _connect(path: Path) -> sqlite3.Connection:
    # Not read-only: such a connection leaves its -wal and -shm files behind.
    uri = f"{path.absolute().as_uri()}?mode=rw"
    connection = sqlite3.connect(uri, uri=True)
    try:
        connection.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        connection.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_IOERR_SHMSIZE:
            raise
        # A full disk has no room for the -shm file, which a sole user can do without.
        connection = sqlite3.connect(uri, uri=True)
        connection.execute("PRAGMA locking_mode=EXCLUSIVE")
    return connection


def _damage(path: Path) -> DamageError:
    agent = f" --agent {path.parent.name}" if path.name == "agent.db" else ""
    return DamageError(
        f"{path} is damaged. Restore it with `lucy restore FILE --replace{agent}`"
        + ("." if agent else ", or delete it: it holds only the record of spend.")
    )
