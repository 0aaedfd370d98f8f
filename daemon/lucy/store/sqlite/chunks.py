"""The searchable pieces of records, and where each stands in its thread."""

import math
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import bindparam
from sqlmodel import col, select

from lucy.store.rows import ARCHIVE_KINDS, CONVERSATION_KINDS, Record
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import EACH, driver, each
from lucy.store.sqlite.keywords import Keywords

KINDS = frozenset(CONVERSATION_KINDS + ARCHIVE_KINDS)
SESSION_GAP = 3 * 3600

_THREADED = ("message", "document")
_RECORDS = select(Record).where(col(Record.id).in_(bindparam("ids")))
_ROWS = """
    SELECT c.id, c.record_id, c.kind, c.time, c.session, c.position, r.role, r.speaker, r.source,
           coalesce(c.text, r.text), c.asking, c.personal, c.timed, c.names
    FROM chunk c CROSS JOIN record r ON r.id = c.record_id
"""
_IN_SCOPE = f"""
    c.kind IN {EACH} AND c.time >= ? AND c.time < ? AND c.record_id NOT IN {EACH}
    AND c.statement >= ?
"""


class Piece(NamedTuple):
    text: str
    statement: bool = True
    asking: float = 0
    personal: bool = False
    timed: bool = False
    names: bool = False


class Chunk(NamedTuple):
    id: int
    record_id: int
    kind: str
    time: float
    session: int
    position: int
    role: str | None
    speaker: str | None
    source: str | None
    text: str
    asking: float
    personal: bool
    timed: bool
    names: bool


@dataclass(frozen=True)
class Scope:
    """Which chunks a search may return."""

    kinds: frozenset[str] = KINDS
    since: float = -math.inf
    until: float = math.inf
    exclude: frozenset[int] = frozenset()
    statements_only: bool = False

    def admits(self, chunk: Chunk) -> bool:
        in_time = self.since <= chunk.time < self.until
        return in_time and chunk.kind in self.kinds and chunk.record_id not in self.exclude

    def parameters(self) -> list[object]:
        return [each(self.kinds), self.since, self.until, each(self.exclude), self.statements_only]


class Chunks:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.keywords = Keywords(database)

    def add(self, records: Iterable[tuple[Record, Sequence[Piece]]]) -> None:
        """Each record comes with its pieces. One that has chunks already is passed over."""
        added = []
        with driver(self._database) as db:
            for record, pieces in records:
                if db.execute("SELECT 1 FROM chunk WHERE record_id = ?", [record.id]).fetchone():
                    continue
                session, start = _next_place(db, record)
                origin = [record.id, record.kind, record.time.timestamp(), session]
                for position, (text, statement, *style) in enumerate(pieces, start):
                    part = None if text == record.text else text
                    cursor = db.execute(
                        "INSERT INTO chunk VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        [*origin, position, statement, part, *style],
                    )
                    added.append((cursor.lastrowid or 0, text))
            self.keywords.add(added)
            db.execute("UPDATE search_state SET chunks = chunks + ?", [len(added)])

    def remove(self, record_ids: Collection[int]) -> None:
        with driver(self._database) as db:
            chunks = self._rows(f"WHERE c.record_id IN {EACH} ORDER BY c.id", each(record_ids))
            if not chunks:
                return
            ids = each(chunk.id for chunk in chunks)
            self.keywords.remove((chunk.id, chunk.text) for chunk in chunks)
            db.execute("INSERT INTO stale_chunk SELECT value FROM json_each(?)", [ids])
            db.execute(f"DELETE FROM chunk WHERE id IN {EACH}", [ids])
            db.execute("UPDATE search_state SET chunks = chunks - ?", [len(chunks)])

    def get(self, ids: Iterable[int]) -> list[Chunk]:
        return self._rows(f"WHERE c.id IN {EACH}", each(ids))

    def after(self, id: int, limit: int) -> list[Chunk]:
        return self._rows("WHERE c.id > ? ORDER BY c.id LIMIT ?", id, limit)

    def around(self, ids: Iterable[int], reach: int) -> list[int]:
        query = f"""
            SELECT DISTINCT n.id FROM chunk c CROSS JOIN chunk n
            ON n.session = c.session AND n.position BETWEEN c.position - ? AND c.position + ?
            WHERE c.id IN {EACH}
        """
        return self._ids(query, reach, reach, each(ids))

    def within(self, scope: Scope, limit: int) -> list[int]:
        query = f"SELECT c.id FROM chunk c WHERE {_IN_SCOPE} LIMIT ?"
        return self._ids(query, *scope.parameters(), limit)

    def first_within(self, ids: Iterable[int], scope: Scope, limit: int) -> list[int]:
        """The first of `ids` that exist and are in scope."""
        query = f"""
            SELECT c.id FROM json_each(?) j CROSS JOIN chunk c NOT INDEXED ON c.id = j.value
            WHERE {_IN_SCOPE} LIMIT ?
        """
        return self._ids(query, each(ids), *scope.parameters(), limit)

    def speakers(self) -> list[str]:
        # Hops along the index from one name to the next; DISTINCT would read every row.
        query = """
            WITH RECURSIVE hop (name) AS (
                SELECT '' UNION ALL
                SELECT (SELECT min(speaker) FROM record WHERE speaker > name)
                FROM hop WHERE name IS NOT NULL
            ) SELECT name FROM hop WHERE name > ''
        """
        return [name for (name,) in self._database.rows(query)]

    def records(self, ids: Collection[int]) -> dict[int, Record]:
        with self._database.transaction() as session:
            found = session.exec(_RECORDS, params={"ids": list(ids)})
            return {record.id: record for record in found}

    def _rows(self, clause: str, *parameters: object) -> list[Chunk]:
        return list(map(Chunk._make, self._database.rows(_ROWS + clause, *parameters)))

    def _ids(self, query: str, *parameters: object) -> list[int]:
        return [id for (id,) in self._database.rows(query, *parameters)]


def _next_place(db: sqlite3.Connection, record: Record) -> tuple[int, int]:
    """Carries on the session of the thread's previous record, unless a long pause ended it."""
    if record.kind in _THREADED:
        # Without a thread, only a record that came shortly before can be a neighbour.
        query = """
            SELECT c.session, c.position, c.time
            FROM record r CROSS JOIN chunk c ON c.record_id = r.id
            WHERE +r.kind = :kind AND r.source IS :source AND r.id < :id AND {}
            ORDER BY r.id DESC, c.id DESC LIMIT 1
        """.format(
            "r.thread = :thread" if record.thread else "r.thread IS NULL AND r.id > :id - 20"
        )
        names = {name: getattr(record, name) for name in ("kind", "source", "id", "thread")}
        if previous := db.execute(query, names).fetchone():
            session, position, time = previous
            if abs(record.time.timestamp() - time) <= SESSION_GAP:
                return session, position + 1
    return record.id, 0
