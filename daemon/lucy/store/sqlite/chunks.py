"""The searchable pieces of records, and where each stands in its thread."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlmodel import Field, insert, select, update

from lucy.store.rows import ARCHIVE_KINDS, CONVERSATION_KINDS, Record, Row
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.keywords import Keywords
from lucy.store.sqlite.statements import among, param

KINDS = frozenset(CONVERSATION_KINDS + ARCHIVE_KINDS)
SESSION_GAP = 3 * 3600
_THREADED = ("message", "document")


class ChunkRow(Row, table=True):
    __tablename__ = "chunk"

    id: int = Field(default=None, primary_key=True)
    record_id: int
    kind: str
    time: float
    session: int
    position: int
    statement: bool
    text: str | None  # None when it is the whole of the record's text
    asking: float
    personal: bool
    timed: bool
    names: bool
    non_english: bool


class StaleChunk(Row, table=True):
    """One that was removed, and that Chroma may still hold."""

    __tablename__ = "stale_chunk"

    id: int = Field(primary_key=True)


class SearchState(Row, table=True):
    __tablename__ = "search_state"

    id: int = Field(primary_key=True)
    chunks: int
    embedder: str
    dimension: int
    unrelated: float  # the cosine that this embedder gives to texts with nothing in common
    seal: str
    sealed_through: int
    surveyed: int  # the last chunk whose language is known
    multilingual: bool  # it needs an embedder that reads more than English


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
    non_english: bool

    @property
    def is_agents(self) -> bool:
        """Its own reply, or a call to a tool or the result of one."""
        return self.role == "assistant" or self.kind in ("call", "result")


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


_ADD = insert(ChunkRow).values({name: param(name) for name in list(ChunkRow.model_fields)[1:]})
_COUNT = update(SearchState).values(chunks=SearchState.chunks + param("more"))
_FIRST_OF_RECORD = select(ChunkRow.id).where(ChunkRow.record_id == param("id")).limit(1)
_RECORDS = select(Record).where(among(Record.id, param("ids")))

# The rest fix the order of a join, or the choice of an index, which SQLAlchemy cannot say.
_EACH = "(SELECT value FROM json_each(:ids))"
_CHUNKS = """
    SELECT c.id, c.record_id, c.kind, c.time, c.session, c.position, r.role, r.speaker, r.source,
           coalesce(c.text, r.text), c.asking, c.personal, c.timed, c.names, c.non_english
    FROM chunk c CROSS JOIN record r ON r.id = c.record_id
"""
_IN_SCOPE = """
    c.kind IN (SELECT value FROM json_each(:kinds)) AND c.time >= :since AND c.time < :until
    AND c.record_id NOT IN (SELECT value FROM json_each(:exclude))
    AND c.statement >= :statements_only
"""
_AROUND = f"""
    SELECT DISTINCT n.id FROM chunk c CROSS JOIN chunk n
    ON n.session = c.session AND n.position BETWEEN c.position - :reach AND c.position + :reach
    WHERE c.id IN {_EACH}
"""
_USERS_AROUND = f"""
    SELECT DISTINCT n.id FROM chunk c CROSS JOIN record r ON r.id = c.record_id CROSS JOIN chunk n
    ON n.session = c.session AND n.position BETWEEN c.position - :reach AND c.position + :reach
    CROSS JOIN record said ON said.id = n.record_id
    WHERE c.id IN {_EACH} AND c.text IS NOT NULL AND r.role = 'assistant' AND said.role = 'user'
"""
_SOURCES = f"""
    SELECT f.id, (
        SELECT coalesce(min(c.id) FILTER (WHERE instr(c.text, f.value)), min(c.id))
        FROM chunk c WHERE c.record_id = f.message_id
    ) FROM fact f WHERE f.id IN {_EACH}
"""
_FIRST_WITHIN = f"""
    SELECT c.id FROM json_each(:ids) j CROSS JOIN chunk c NOT INDEXED ON c.id = j.value
    WHERE {_IN_SCOPE} LIMIT :limit
"""
_PREVIOUS = """
    SELECT c.session, c.position, c.time FROM record r CROSS JOIN chunk c ON c.record_id = r.id
    WHERE +r.kind = :kind AND r.source IS :source AND r.id < :id AND {}
    ORDER BY r.id DESC, c.id DESC LIMIT 1
"""
# It hops along the index from one name to the next; DISTINCT would read every row.
_SPEAKERS = """
    WITH RECURSIVE hop (name) AS (
        SELECT '' UNION ALL
        SELECT (SELECT min(speaker) FROM record WHERE speaker > name) FROM hop WHERE name NOT NULL
    ) SELECT name FROM hop WHERE name > ''
"""


class Chunks:
    def __init__(self, database: Database) -> None:
        self._db = database
        self.keywords = Keywords(database)

    def add(self, records: Iterable[tuple[Record, Sequence[Piece]]]) -> None:
        """Each record comes with its pieces. One that has chunks already is passed over."""
        texts = {}
        with self._db.transaction():
            for record, pieces in records:
                if self._db.first(_FIRST_OF_RECORD, id=record.id):
                    continue
                session, start = self._next_place(record)
                for position, piece in enumerate(pieces, start):
                    added = self._db.write(
                        _ADD,
                        record_id=record.id,
                        kind=record.kind,
                        time=record.time.timestamp(),
                        session=session,
                        position=position,
                        non_english=False,
                        **piece._asdict() | ({"text": None} if piece.text == record.text else {}),
                    )
                    texts[added.lastrowid or 0] = piece.text
            for id, text in texts.items():  # together, or FTS5 would write a segment for each
                self.keywords.add(id, text)
            self._db.write(_COUNT, more=len(texts))

    def remove(self, record_ids: Collection[object]) -> None:
        with self._db.transaction():
            chunks = self._chunks(f"WHERE c.record_id IN {_EACH} ORDER BY c.id", ids=record_ids)
            if not (ids := [chunk.id for chunk in chunks]):
                return
            for chunk in chunks:
                self.keywords.remove(chunk.id, chunk.text)
            stale = select(ChunkRow.id).where(among(ChunkRow.id, ids))
            self._db.write(insert(StaleChunk).from_select(["id"], stale))
            self._db.remove(ChunkRow, ids)
            self._db.write(_COUNT, more=-len(ids))

    def get(self, ids: Iterable[int]) -> list[Chunk]:
        return self._chunks(f"WHERE c.id IN {_EACH}", ids=ids)

    def after(self, id: int, limit: int) -> list[Chunk]:
        return self._chunks("WHERE c.id > :id ORDER BY c.id LIMIT :limit", id=id, limit=limit)

    def said_by_people(self, through: int, limit: int) -> list[Chunk]:
        """The latest, leaving out what the agent said and what its tools returned."""
        said = "c.id <= :id AND +c.kind != 'result' AND r.role IS NOT 'assistant'"
        return self._chunks(f"WHERE {said} ORDER BY c.id DESC LIMIT :n", id=through, n=limit)

    def mark_non_english(self, ids: Collection[int], *, through: int) -> None:
        with self._db.transaction():
            for id in ids:
                self._db.update(ChunkRow, id, non_english=True)
            self._db.update(SearchState, 1, surveyed=through)

    def mark_multilingual(self) -> None:
        self._db.update(SearchState, 1, multilingual=True)

    def around(self, ids: Iterable[int], reach: int) -> list[int]:
        return self._db.all(_AROUND, ids=ids, reach=reach)

    def users_around(self, ids: Iterable[int], reach: int) -> list[int]:
        """What the user said near those of the chunks that are parts of a long reply."""
        return self._db.all(_USERS_AROUND, ids=ids, reach=reach)

    def sources(self, fact_ids: Iterable[int]) -> dict[int, Chunk]:
        """For each fact, the part of its message that holds its value, or else the first."""
        pairs = self._db.all(_SOURCES, ids=fact_ids)
        chunks = {chunk.id: chunk for chunk in self.get(id for _, id in pairs)}
        return {fact: chunks[id] for fact, id in pairs if id in chunks}

    def within(self, scope: Scope, limit: int) -> list[int]:
        query = f"SELECT c.id FROM chunk c WHERE {_IN_SCOPE} LIMIT :limit"
        return self._db.all(query, **vars(scope), limit=limit)

    def first_within(self, ids: Iterable[int], scope: Scope, limit: int) -> list[int]:
        """The first of `ids` that exist and are in scope."""
        return self._db.all(_FIRST_WITHIN, ids=ids, **vars(scope), limit=limit)

    def speakers(self) -> list[str]:
        return self._db.all(_SPEAKERS)

    def records(self, ids: Collection[int]) -> dict[int, Record]:
        return {record.id: record for record in self._db.all(_RECORDS, ids=ids)}

    def _chunks(self, clause: str, **values: object) -> list[Chunk]:
        return list(map(Chunk._make, self._db.all(_CHUNKS + clause, **values)))

    def _next_place(self, record: Record) -> tuple[int, int]:
        """Carries on the session of the thread's previous record, unless a long pause ended it."""
        if record.kind in _THREADED:
            # Without a thread, only a record that came shortly before can be a neighbour.
            near = "r.thread = :thread" if record.thread else "r.thread IS NULL AND r.id > :id - 20"
            names = {name: getattr(record, name) for name in ("kind", "source", "id", "thread")}
            if previous := self._db.first(_PREVIOUS.format(near), **names):
                session, position, time = previous
                if abs(record.time.timestamp() - time) <= SESSION_GAP:
                    return session, position + 1
        return record.id, 0
