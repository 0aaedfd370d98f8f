"""One SQLite file: migrated, used through transactions, and synced off the event loop."""

import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, overload

import anyio
from anyio.to_thread import run_sync
from sqlmodel import SQLModel
from sqlmodel.sql.expression import SelectOfScalar

from lucy.errors import LucyError, StorageError
from lucy.store.disk import flush
from lucy.store.sqlite.folding import as_words
from lucy.store.sqlite.statements import STORED, Statement, compiled, mapped

LOCK_PATIENCE = 5  # seconds that `writable` waits for another program
LONG_LOG = 4 << 20  # bytes of write-ahead log at which a checkpoint is due
# A checkpoint of its own is a last resort, for a writer that never shortens the log.
_FOR_THE_LOOP = "PRAGMA synchronous=NORMAL; PRAGMA busy_timeout=5; PRAGMA wal_autocheckpoint=50000"
_FULL = "Check that the disk is not full, then try again."

T = TypeVar("T")
R = TypeVar("R", bound=SQLModel)


class _Transaction(threading.local):
    connection: sqlite3.Connection | None = None
    undo: list[tuple[SQLModel, dict[str, object]]]  # what `save` has noted on rows, as it was
    written: set[str]  # the tables in which a row has changed


class Database:
    """Writes happen on the event loop, with no await inside a transaction, so they never wait
    for one another. Any thread may read.

    All agents share that loop, so a transaction waits neither for the disk nor for a lock. Await
    `writable` before writing, and `sync` before telling anyone that something is stored. Opening
    and `close` do wait for the disk, so the daemon calls them in a thread.
    """

    def __init__(self, path: Path, migrations: Path) -> None:
        self.path = path
        self.on_commit: Callable[[set[str]], None] | None = None  # given the tables that changed
        self._log = Path(f"{path.resolve()}-wal")
        self._current = _Transaction()
        self._idle: list[sqlite3.Connection] = []  # the last one used has the warmest cache
        self._patient: set[sqlite3.Connection] = set()  # those borrowed during upkeep
        self._thread = anyio.CapacityLimiter(1)  # its own, so a slow disk uses up no other's
        self._syncing = anyio.Lock(fast_acquire=True)  # held to use `_control` in that thread
        self._upkeep: anyio.Event | None = None  # set when `alone` has finished
        self._synced: int | None = None  # the data version that is on disk
        self._closed = False
        with self.plain_errors():
            self._control = self.connect()  # the last to close, which makes a checkpoint
            try:
                _migrate(self._control, path, sorted(migrations.glob("*.sql")))
                self._control.executescript(
                    "PRAGMA synchronous=NORMAL; PRAGMA busy_timeout=0;"
                    f"PRAGMA journal_size_limit={LONG_LOG};"
                )
                self._begin_log()
            except BaseException:
                self._control.close()
                raise

    def connect(self) -> sqlite3.Connection:
        """A connection that waits for locks and for the disk."""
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
        return self._current.connection is not None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Nested transactions join the outermost one, which commits."""
        if self.in_transaction:
            yield
            return
        connection = self._borrow()
        self._current.connection, self._current.undo = connection, []
        self._current.written = written = set[str]()
        try:
            with self.plain_errors():
                yield
                connection.commit()
        except BaseException:
            for row, before in reversed(self._current.undo):
                vars(row).update(before)
            connection.rollback()
            raise
        finally:
            self._current.connection, self._current.undo = None, []
            self._give_back(connection)
        if written and self.on_commit:
            self.on_commit(written)

    @overload
    def all(self, statement: SelectOfScalar[T], /, **values: object) -> list[T]: ...
    @overload
    def all(self, statement: Statement, /, **values: object) -> list[Any]: ...
    def all(self, statement: Statement, /, **values: object) -> list[Any]:
        """One thing selected, be it a row or a column, comes by itself, and several as a tuple."""
        return self._read(list, statement, values)

    @overload
    def first(self, statement: SelectOfScalar[T], /, **values: object) -> T | None: ...
    @overload
    def first(self, statement: Statement, /, **values: object) -> Any: ...
    def first(self, statement: Statement, /, **values: object) -> Any:
        return self._read(lambda rows: next(rows, None), statement, values)

    def one(self, statement: SelectOfScalar[T], /, **values: object) -> T:
        """For what is always there, such as a count."""
        (found,) = self.all(statement, **values)
        return found

    def write(self, statement: Statement, /, **values: object) -> sqlite3.Cursor:
        """Like every change, it commits at once unless it is within a transaction."""
        if connection := self._current.connection:
            query = compiled(statement)
            cursor = query.run(connection, values)
            if query.writes and cursor.rowcount:
                self._current.written.add(query.writes)
            return cursor
        with self.transaction():
            return self.write(statement, **values)

    def get(self, model: type[R], *key: object) -> R | None:
        table = mapped(model)
        return self.first(table.select, **table.identify(key))  # type: ignore[return-value]

    def save(self, row: R) -> R:
        """A new row is added, and given its id. Of a row that was read or saved before, only the
        columns changed since are written, so that what others changed meanwhile stays."""
        table, before = mapped(type(row)), vars(row).get(STORED)
        with self.transaction():
            self._current.undo.append((row, {STORED: before}))
            if not before:
                added = self.write(table.insert, **{n: getattr(row, n) for n in table.names})
                if table.key == ("id",) and vars(row).get("id") is None:
                    self._current.undo.append((row, {"id": None}))
                    vars(row)["id"] = added.lastrowid
            vars(row)[STORED] = now = table.dump(row)
            compared = zip(table.names, before or now, now, strict=True)
            changed = {name: getattr(row, name) for name, old, new in compared if old != new}
            key = [getattr(row, name) for name in table.key]
            if changed and not self.update(type(row), *key, **changed):
                raise LookupError(f"That {row.__tablename__} has been removed.")
        return row

    def put(self, row: SQLModel) -> None:
        """The whole row, in place of any that has its key."""
        table = mapped(type(row))
        self.write(table.upsert, **{name: getattr(row, name) for name in table.names})

    def update(self, model: type[SQLModel], /, *key: object, **values: object) -> bool:
        """Sets those columns of the row with that key, and says whether there is one."""
        table = mapped(model)
        return self.write(table.update(*values), **values, **table.identify(key)).rowcount > 0

    def remove(self, model: type[SQLModel], keys: Iterable[object]) -> None:
        self.write(mapped(model).delete, keys=keys)

    @contextmanager
    def snapshot(self) -> Iterator[Callable[..., Iterator[Any]]]:
        """A lazy `all`, for reading much. It sees the file as of one commit, while writes go on."""
        with self.plain_errors(), closing(self.connect()) as connection:
            connection.execute("BEGIN")
            yield lambda statement, **values: compiled(statement).rows(connection, values)

    def is_locked(self) -> bool:
        """Whether a write would have to wait."""
        if self._upkeep:
            return True
        try:
            self._control.execute("BEGIN IMMEDIATE")
            self._control.execute("ROLLBACK")
        except sqlite3.Error as error:
            return _code(error) == sqlite3.SQLITE_BUSY
        return False

    async def writable(self) -> None:
        """Returns at once, or when the write lock is free. Another program has only so long."""
        await self.after_upkeep()
        deadline = anyio.current_time() + LOCK_PATIENCE
        while self.is_locked():
            if anyio.current_time() > deadline:
                raise self._locked_out()
            await anyio.sleep(0.02)
            await self.after_upkeep()

    async def after_upkeep(self) -> None:
        while self._upkeep:
            await self._upkeep.wait()

    async def sync(self) -> None:
        """A commit survives a kill at once, and a power cut once this has returned."""
        async with self._syncing:
            if self._closed:
                return
            with self.plain_errors():
                (version,) = self._control.execute("PRAGMA data_version").fetchone()
            if version == self._synced:
                return
            try:
                await run_sync(flush, self._log, limiter=self._thread)
            except OSError as error:
                raise StorageError(f"Cannot use {self.path}: {error.strerror}. {_FULL}") from error
            self._synced = version
        await self.shorten_log()

    async def shorten_log(self) -> None:
        if not self._closed and self._log.stat().st_size > LONG_LOG and not self.is_locked():
            with suppress(StorageError):  # the log holds it all, and a full disk may clear
                await self.alone(self._checkpoint)

    async def alone(self, work: Callable[[], object]) -> None:
        """Do slow work on the file in a thread, while `writable` holds this daemon's writes."""

        def work_and_begin_log() -> None:
            with self.plain_errors():
                work()
            self._begin_log()

        async with self._syncing:
            self._upkeep = finished = anyio.Event()
            try:
                await run_sync(work_and_begin_log, limiter=self._thread)
            finally:
                self._upkeep = None
                finished.set()

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            try:
                await self.sync()
            finally:
                await self.alone(self.close)

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()
        self._control.close()

    def _read(
        self, take: Callable[[Iterator[Any]], T], statement: Statement, values: dict[str, object]
    ) -> T:
        connection = self._current.connection or self._borrow()
        try:
            return take(compiled(statement).rows(connection, values))
        except sqlite3.Error:
            with self.plain_errors():
                raise
        finally:
            if not self.in_transaction:
                self._give_back(connection)

    def _borrow(self) -> sqlite3.Connection:
        try:
            connection = self._idle.pop()
        except IndexError:
            with self.plain_errors():
                connection = self.connect()
                connection.executescript(_FOR_THE_LOOP)
        if self._upkeep:  # whoever did not await `writable` had better sit it out than fail
            connection.execute(f"PRAGMA busy_timeout={LOCK_PATIENCE * 1000}")
            self._patient.add(connection)
        return connection

    def _give_back(self, connection: sqlite3.Connection) -> None:
        if connection in self._patient:
            self._patient.remove(connection)
            connection.executescript(_FOR_THE_LOOP)
        if self._closed or len(self._idle) >= 2:
            connection.close()
        else:
            self._idle.append(connection)

    def _checkpoint(self) -> None:
        self._control.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()

    def _begin_log(self) -> None:
        """The first write to an empty log waits for the disk, so it is made here."""
        with suppress(sqlite3.Error):
            (version,) = self._control.execute("PRAGMA user_version").fetchone()
            self._control.execute(f"PRAGMA user_version = {version}")

    def _locked_out(self) -> StorageError:
        return StorageError(f"Another program has locked {self.path}. Close it, then try again.")

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if (code := _code(error)) == sqlite3.SQLITE_BUSY:
                raise self._locked_out() from error
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
                advice = _FULL
            elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                advice = "Restore it from a backup."
            else:
                raise
            raise StorageError(f"Cannot use {self.path}: {error}. {advice}") from error


def _code(error: object) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _migrate(connection: sqlite3.Connection, path: Path, scripts: list[Path]) -> None:
    """The format version is the number of scripts applied. Each applies whole or not at all."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > len(scripts):
        raise LucyError(f"{path} has format {version}, from a newer Lucy. Upgrade to open it.")
    connection.create_function("as_words", 1, as_words)
    for number, script in enumerate(scripts[version:], version + 1):
        sql = script.read_text(encoding="utf-8")
        connection.executescript(f"BEGIN; {sql}\nPRAGMA user_version = {number}; COMMIT;")
