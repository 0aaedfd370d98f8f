"""What forgetting needs of SQLite: reading every row, and leaving no deleted byte behind."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import JSON, String, type_coerce
from sqlmodel import col, literal_column, select, update
from sqlmodel.sql.expression import Select

from lucy.errors import StorageError
from lucy.store.rows import Entry, Episode, InboxRow, Lesson, OutboxRow, Recalled, Record, State
from lucy.store.sqlite.chunks import ChunkRow
from lucy.store.sqlite.keywords import Keywords
from lucy.store.sqlite.lessons import FinishedPart
from lucy.store.sqlite.statements import among
from lucy.store.sqlite.table import Queries

_NOT_SAID = ("tool", "routine", "messages", "version")
# Results of the memory tools, which are not indexed, only quote what is elsewhere. So do the notes
# that Lucy moves out of a full block, and digests.
_ROWS = """
    SELECT id, replace(kind, 'past_', ''), text, thread, source, event_id, speaker, source_id, time,
    CASE
        WHEN kind = 'result' THEN
            iif(EXISTS (SELECT 1 FROM chunk WHERE record_id = record.id), 'tool', 'lucy')
        WHEN kind = 'notice' THEN 'tool'
        WHEN kind LIKE '%digest' THEN 'lucy'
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


class Erasure(Queries):
    def rows(self, column: str | None = None, values: Collection[object] = ()) -> Iterator[Row]:
        """Oldest first: all of them, or those with one of the values."""
        wanted = f"WHERE {column} IN (SELECT value FROM json_each(:values))" if column else ""
        return self._rows(f"{wanted} ORDER BY id", values=values)

    def passages(self) -> Iterator[Row]:
        """Document by document."""
        return self._rows(
            "INDEXED BY record_thread WHERE thread IS NOT NULL AND kind LIKE '%document' "
            "ORDER BY thread, id"
        )

    def _rows(self, clause: str, **values: object) -> Iterator[Row]:
        with self._db.snapshot() as read:
            yield from map(Row._make, read(_ROWS + clause, **values))

    def recalled_in(self, record_ids: Collection[int]) -> list[tuple[int, int, int]]:
        """Each record, a turn that it was recalled for, and that turn's first record."""
        query = select(Recalled.record_id, Record.event_id, Recalled.asking_id)
        return self._db.all(
            query.where(Record.id == Recalled.asking_id, among(Recalled.record_id, record_ids))
        )

    def is_reminder(self, id: int) -> bool:
        record = self._db.get(Record, id)
        event = self._db.get(InboxRow, record.event_id) if record else None
        return bool(event and event.record_id == id and event.kind in ("schedule", "task"))

    def indexed(self, ids: Collection[int]) -> set[int]:
        return set(self._db.all(select(ChunkRow.record_id).where(among(ChunkRow.record_id, ids))))

    def rewrite(self, id: int, **values: str | None) -> None:
        self._db.update(Record, id, **values)

    def replace_notices(self, ids: Collection[int], texts: Mapping[int, str]) -> None:
        """One with no new text goes. The commit also notes that a scrub is owed."""
        with self._db.transaction():
            for id, text in texts.items():
                self.rewrite(id, text=text)
            self._db.remove(Record, set(ids) - texts.keys())
            self._db.update(State, 1, scrubbing=True)

    def rename_event(self, id: int, key: str) -> None:
        replies = col(OutboxRow.event_id) == id, col(OutboxRow.in_reply_to).is_not(None)
        with self._db.transaction():
            self._db.update(InboxRow, id, key=key)
            self._db.write(update(OutboxRow).where(*replies).values(in_reply_to=key))

    def rewrite_entry(self, entry: Entry) -> None:
        self._db.update(Entry, entry.id, **entry.model_dump(include={"text", "calls", "record_id"}))

    def events_holding(self, holds: Callable[[str], bool], column: str) -> list[int]:
        text = type_coerce(getattr(InboxRow, column), String)
        return self._holding(holds, InboxRow.id, text, only=text != "")

    def episodes_holding(self, holds: Callable[[str], bool]) -> list[int]:
        texts = Episode.steps, Episode.task, Episode.answer, Episode.note
        return self._holding(holds, Episode.id, *texts)

    def lessons_holding(self, holds: Callable[[str], bool]) -> list[int]:
        texts = Lesson.details, Lesson.title, Lesson.applies, Lesson.text, Lesson.cue
        return self._holding(holds, Lesson.id, *texts)

    def progress_holding(self, holds: Callable[[str], bool]) -> list[int]:
        result = type_coerce(FinishedPart.result, JSON)
        return self._holding(holds, literal_column("rowid"), result, FinishedPart.part)

    def _holding(self, holds: Callable[[str], bool], *columns: Any, only: Any = True) -> list[int]:
        """The columns are an id, and then texts or JSON."""
        with self._db.snapshot() as read:
            return [id for id, *texts in read(Select(*columns).where(only)) if holds(_words(texts))]

    def sources(self) -> list[str]:
        return list(filter(None, self._db.all(select(Record.source).distinct())))

    def records(self, column: str, values: Collection[object]) -> list[Record]:
        query = select(Record).where(among(getattr(Record, column), values))
        return self._db.all(query.order_by(col(Record.id)))

    def events(self, ids: Collection[int]) -> list[InboxRow]:
        return self._db.all(select(InboxRow).where(among(InboxRow.id, ids)))

    def scrub(self, patience: float) -> None:
        """Deleted text lingers in the keyword index and in the gaps of pages."""
        Keywords(self._db).purge()
        with self._db.plain_errors(), closing(self._db.connect()) as connection:
            connection.execute("VACUUM")
        self.empty_log(patience)

    def empty_log(self, patience: float) -> None:
        """Until then the file has its old pages, and the write-ahead log old versions of them."""
        with self._db.plain_errors(), closing(self._db.connect()) as connection:
            connection.execute(f"PRAGMA busy_timeout={patience * 1000:.0f}")
            blocked, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if blocked:
            raise StorageError(f"Another program is reading {self._db.path}. Close it.")


def _words(value: object) -> str:
    """Keys, the names of tools and the ids of messages are the format's own."""
    if isinstance(value, dict):
        return _words([item for key, item in value.items() if key not in _NOT_SAID])
    if isinstance(value, list):
        return "\0".join(map(_words, value))
    return "" if value is None or isinstance(value, bool) else str(value)
