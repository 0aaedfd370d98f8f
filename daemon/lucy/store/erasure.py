"""What forgetting needs of SQLite: reading every row, and leaving no deleted byte behind."""

import json
from collections.abc import Callable, Collection
from contextlib import closing

from sqlmodel import col, select

from lucy.store.database import Database, StorageError
from lucy.store.driver import among, driver
from lucy.store.keywords import Keywords
from lucy.store.tables import InboxEvent, Record


class Erasure:
    def __init__(self, database: Database) -> None:
        self._database = database

    def records_holding(self, holds: Callable[[str], bool]) -> list[int]:
        query = "SELECT id, text, speaker, thread, source, source_id FROM record"
        with driver(self._database) as db:
            return [id for id, *texts in db.execute(query) if holds("\0".join(filter(None, texts)))]

    def events_holding(self, holds: Callable[[str], bool]) -> list[int]:
        query = "SELECT id, key, text, error, route FROM event"
        with driver(self._database) as db:
            return [id for id, *texts in db.execute(query) if holds("\0".join(filter(None, texts)))]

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

    def events(self, ids: Collection[int]) -> list[InboxEvent]:
        with self._database.transaction() as session:
            return list(session.exec(select(InboxEvent).where(among(InboxEvent.id, ids))))

    def scrub(self) -> None:
        """Deleted text lingers in the keyword index, in the gaps of pages and in the log."""
        Keywords(self._database).purge()
        with self._database.plain_errors(), closing(self._database.connect()) as connection:
            connection.execute("VACUUM")
            blocked, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if blocked:
            raise StorageError(
                f"Another program is reading {self._database.path}. Close it, and forget again."
            )


def _words(value: object) -> str:
    """Keys are the format's own words, except in a call's arguments."""
    if isinstance(value, dict):
        return _words([json.dumps(value.get("arguments", ""), ensure_ascii=False), *value.values()])
    if isinstance(value, list):
        return "\0".join(map(_words, value))
    return value if isinstance(value, str) else ""
