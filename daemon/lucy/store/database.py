"""One SQLite file: opened durably, migrated, and used through transactions."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import QueuePool
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session, create_engine

from lucy.errors import LucyError

MIGRATIONS = Path(__file__).parent / "migrations"


class StorageError(LucyError):
    """The disk is full or failing. The transaction changed nothing."""


class Database:
    """Writes happen on the event loop, with no await inside a transaction, so they never wait
    for one another. Any thread may read."""

    def __init__(self, path: Path, migrations: Path) -> None:
        self.path = path
        self._current = threading.local()
        with self.plain_errors(), closing(self.connect()) as connection:
            _migrate(connection, path, sorted(migrations.glob("*.sql")))
        self._engine = create_engine(
            "sqlite://",
            creator=self.connect,
            poolclass=QueuePool,
            pool_size=2,
            max_overflow=-1,
            hide_parameters=True,
            json_serializer=partial(json.dumps, ensure_ascii=False),
        )

    def connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, check_same_thread=False)
        for pragma in (
            "journal_mode=WAL",
            "synchronous=FULL",
            "foreign_keys=ON",
            "secure_delete=ON",
        ):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    @property
    def in_transaction(self) -> bool:
        return getattr(self._current, "session", None) is not None

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """Nested transactions join the outermost one, which commits."""
        if self.in_transaction:
            yield self._current.session
            return
        with self.plain_errors(), Session(self._engine, expire_on_commit=False) as session:
            self._current.session = session
            try:
                yield session
                session.commit()
            finally:
                self._current.session = None

    def rows(self, query: str, *parameters: object) -> Sequence[Any]:
        """A read in plain SQL. Outside a transaction it opens no session, which costs more."""
        if self.in_transaction:
            joined = self._current.session.connection().connection
            return list(joined.cursor().execute(query, parameters))
        with self.plain_errors(), closing(self._engine.raw_connection()) as connection:
            cursor = connection.cursor()
            cursor.execute(query, parameters)
            return cursor.fetchall()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
                advice = "Check that the disk is not full, then try again."
            elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                advice = "Restore it from a backup."
            else:
                raise
            raise StorageError(f"Cannot use {self.path}: {cause}. {advice}") from error


def _migrate(connection: sqlite3.Connection, path: Path, scripts: list[Path]) -> None:
    """The format version is the number of scripts applied. Each applies whole or not at all."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > len(scripts):
        raise LucyError(f"{path} has format {version}, from a newer Lucy. Upgrade to open it.")
    for number, script in enumerate(scripts[version:], version + 1):
        sql = script.read_text(encoding="utf-8")
        connection.executescript(f"BEGIN; {sql}\nPRAGMA user_version = {number}; COMMIT;")
