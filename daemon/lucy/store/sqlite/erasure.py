"""What forgetting needs of SQLite: reading every row, and leaving no deleted byte behind."""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from datetime import UTC, datetime
from typing import NamedTuple

from sqlmodel import col, select, update

from lucy.store.rows import Entry, InboxRow, Record
from lucy.store.sqlite import statements
from lucy.store.sqlite.database import Database, StorageError
from lucy.store.sqlite.driver import EACH, among, driver, each
from lucy.store.sqlite.keywords import Keywords

_NOT_SAID = ("tool", "routine", "messages", "version")
# Results of the memory tools, which are not indexed, only quote what is elsewhere. So do the notes
# that Lucy moves out of a full block.
_ROWS = """
    SELECT id, replace(kind, 'past_', ''), text, thread, source, event_id, speaker, source_id, time,
    CASE
        WHEN kind = 'result' THEN
            iif(EXISTS (SELECT 1 FROM chunk WHERE record_id = record.id), 'tool', 'lucy')
        WHEN kind = 'notice' THEN 'tool'
        WHEN event_id THEN iif(role = 'user', 'person', 'agent')
        WHEN kind LIKE '%note' AND EXISTS (
            SELECT 1 FROM change WHERE record_id = record.id AND action = 'add' AND author = 'lucy'
        ) THEN 'lucy'
        ELSE 'person'
    END
    FROM record
"""


class Row(NamedTuple):
    """A record, light enough to read every one."""

    id: int
    kind: str  # the same for one that is history
    text: str
    thread: str | None
    source: str | None
    event_id: int | None
    speaker: str | None
    source_id: str | None
    time: str  # as SQLite has it
    author: str  # person, agent, tool or lucy

    @property
    def moment(self) -> datetime:
        return datetime.fromisoformat(self.time).replace(tzinfo=UTC)


class Erasure:
    def __init__(self, database: Database) -> None:
        self._database = database

    def rows(self, column: str | None = None, values: Collection[object] = ()) -> Iterator[Row]:
        """Oldest first: all of them, or those with one of the values."""
        if column:
            return self._rows(f"WHERE {column} IN {EACH} ORDER BY id", each(values))
        return self._rows("ORDER BY id")

    def passages(self) -> Iterator[Row]:
        """Document by document."""
        return self._rows(
            "INDEXED BY record_thread WHERE thread IS NOT NULL AND kind LIKE '%document' "
            "ORDER BY thread, id"
        )

    def _rows(self, clause: str, *parameters: object) -> Iterator[Row]:
        with self._database.plain_errors(), closing(self._database.connect()) as connection:
            yield from map(Row._make, connection.execute(_ROWS + clause, parameters))

    def recalled_in(self, record_ids: Collection[int]) -> list[tuple[int, int, int]]:
        """Each record, a turn that it was recalled for, and that turn's first record."""
        query = f"""
            SELECT record_id, event_id, asking_id FROM recalled JOIN record ON id = asking_id
            WHERE record_id IN {EACH}
        """
        return list(self._database.rows(query, each(record_ids)))

    def is_reminder(self, id: int) -> bool:
        query = """
            SELECT 1 FROM record JOIN event ON event.id = event_id
            WHERE record.id = ? AND record_id = record.id AND event.kind = 'schedule'
        """
        return bool(self._database.rows(query, id))

    def indexed(self, ids: Collection[int]) -> set[int]:
        query = f"SELECT record_id FROM chunk WHERE record_id IN {EACH}"
        return {id for (id,) in self._database.rows(query, each(ids))}

    def events_holding(self, holds: Callable[[str], bool], column: str) -> list[int]:
        query = f"SELECT id, {column} FROM event WHERE {column} != ''"
        with driver(self._database) as db:
            return [id for id, text in db.execute(query) if holds(text)]

    def rewrite(self, id: int, **values: str | None) -> None:
        changes = ", ".join(f"{name} = :{name}" for name in values)
        with driver(self._database) as db:
            db.execute(f"UPDATE record SET {changes} WHERE id = :id", values | {"id": id})

    def rename_event(self, id: int, key: str) -> None:
        with driver(self._database) as db:
            db.execute("UPDATE event SET key = ? WHERE id = ?", (key, id))
            db.execute(
                "UPDATE outgoing SET in_reply_to = ? WHERE event_id = ? AND in_reply_to NOT NULL",
                (key, id),
            )

    def rewrite_entry(self, entry: Entry) -> None:
        with self._database.transaction() as session:
            changed = entry.model_dump(include={"text", "calls", "record_id"})
            session.exec(update(Entry).where(col(Entry.id) == entry.id).values(changed))

    def episodes_holding(self, holds: Callable[[str], bool]) -> list[int]:
        return self._holding("SELECT id, steps, task, answer, note FROM episode", holds)

    def lessons_holding(self, holds: Callable[[str], bool]) -> list[int]:
        return self._holding("SELECT id, details, title, applies, text, cue FROM lesson", holds)

    def progress_holding(self, holds: Callable[[str], bool]) -> list[int]:
        return self._holding("SELECT rowid, result, part FROM progress", holds)

    def _holding(self, query: str, holds: Callable[[str], bool]) -> list[int]:
        """The query gives an id, a column of JSON, and texts."""
        with driver(self._database) as db:
            rows = db.execute(query)
            return [id for id, data, *texts in rows if holds(_words([json.loads(data), *texts]))]

    def sources(self) -> list[str]:
        with driver(self._database) as db:
            query = "SELECT DISTINCT source FROM record WHERE source IS NOT NULL"
            return [source for (source,) in db.execute(query)]

    def records(self, column: str, values: Collection[object]) -> list[Record]:
        query = select(Record).where(among(getattr(Record, column), values))
        with self._database.transaction() as session:
            return list(session.exec(query.order_by(col(Record.id))))

    def events(self, ids: Collection[int]) -> list[InboxRow]:
        return self._database.all(select(InboxRow).where(statements.among(InboxRow.id, ids)))

    def scrub(self, patience: float) -> None:
        """Deleted text lingers in the keyword index and in the gaps of pages."""
        Keywords(self._database).purge()
        with self._database.plain_errors(), closing(self._database.connect()) as connection:
            connection.execute("VACUUM")
        self.empty_log(patience)

    def empty_log(self, patience: float) -> None:
        """Until then the file has its old pages, and the write-ahead log old versions of them."""
        with self._database.plain_errors(), closing(self._database.connect()) as connection:
            connection.execute(f"PRAGMA busy_timeout={patience * 1000:.0f}")
            blocked, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if blocked:
            raise StorageError(f"Another program is reading {self._database.path}. Close it.")


def _words(value: object) -> str:
    """Keys, the names of tools and the ids of messages are the format's own."""
    if isinstance(value, dict):
        return _words([item for key, item in value.items() if key not in _NOT_SAID])
    if isinstance(value, list):
        return "\0".join(map(_words, value))
    return "" if value is None or isinstance(value, bool) else str(value)
