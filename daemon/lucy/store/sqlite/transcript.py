"""The agent's own turns as its owner looks back on them: what was said, done and recalled."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import text
from sqlmodel import col, exists, func, select
from sqlmodel.sql.expression import Select

from lucy.store.rows import INHERITED, CallRow, Episode, InboxRow, OutboxRow, Recalled, Record
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.statements import among, param
from lucy.store.sqlite.table import LARGEST_ID, Queries

_NOTE_RECALLED = f"""
    INSERT OR IGNORE INTO recalled (asking_id, record_id, score)
    SELECT :asking, json_extract(value, '$[0]') AS found, json_extract(value, '$[1]')
    FROM json_each(:pairs)
    WHERE found > {INHERITED} OR EXISTS (SELECT 1 FROM record WHERE record.id = found)
"""
_LAST_SPOKEN = (
    select(Record.time).where(Record.kind == "message").order_by(col(Record.time).desc()).limit(1)
)

_Query = Select[Record, InboxRow, Any]
_ID = col(Record.id)
_RECORDS_RECALLED = select(func.count()).where(Recalled.asking_id == InboxRow.record_id)
_LESSONS_SHOWN = select(func.coalesce(func.sum(func.json_array_length(Episode.shown)), 0)).where(
    Episode.event_id == InboxRow.id
)
_LINES = select(
    Record, InboxRow, _RECORDS_RECALLED.scalar_subquery() + _LESSONS_SHOWN.scalar_subquery()
).outerjoin(InboxRow, col(InboxRow.id) == Record.event_id)
_IS_SENT = exists().where(col(OutboxRow.record_id) == _ID)
_IS_REPEAT = exists().where(col(CallRow.id) == _ID, col(CallRow.state) == "again")
# Spelled as in the partial index, or SQLite will not use it.
_IS_OWN = text("(record.event_id IS NOT NULL OR record.kind = 'notice')")
_IMPORTED = _LINES.where(col(Record.event_id).is_(None), text("+record.kind = 'message'"))


def _both_ways(lines: _Query) -> tuple[_Query, _Query]:
    lines, id = lines.limit(param("limit")), param("id")
    return lines.where(id > _ID).order_by(_ID.desc()), lines.where(id < _ID).order_by(_ID)


_OWN = _both_ways(
    _LINES.where(_IS_OWN, among(Record.kind, ["message", "call"]) | _IS_SENT, ~_IS_REPEAT)
)
_OF_THREAD = _both_ways(_IMPORTED.where(Record.thread == param("thread")))
_ALONE = _both_ways(_IMPORTED.where(param("only") == _ID))


class Line(NamedTuple):
    record: Record
    event: InboxRow | None
    recalled: int  # records and lessons


class Lines(Queries):
    """A conversation's messages, calls and notices that were sent, oldest first."""

    def __init__(
        self, database: Database, queries: tuple[_Query, _Query] = _OWN, **values: object
    ) -> None:
        super().__init__(database)
        self._before, self._after = queries
        self._values = values

    def lines_before(self, id: int | None, limit: int) -> list[Line]:
        found = self._db.all(self._before, id=id or LARGEST_ID, limit=limit, **self._values)
        return [Line(*row) for row in reversed(found)]

    def lines_after(self, id: int, limit: int) -> list[Line]:
        return [Line(*row) for row in self._db.all(self._after, id=id, limit=limit, **self._values)]


class Transcript(Lines):
    def of_import(self, message: Record) -> Lines:
        """The conversation that an imported message came from."""
        if message.thread:
            return Lines(self._db, _OF_THREAD, thread=message.thread)
        return Lines(self._db, _ALONE, only=message.id)

    def last_spoken(self) -> datetime | None:
        return self._db.first(_LAST_SPOKEN)

    def last_answered(self) -> int | None:
        """The event of the latest finished turn that answered a message of the owner's."""
        return self._db.first(
            select(InboxRow.id)
            .join(OutboxRow, col(OutboxRow.event_id) == InboxRow.id)
            .join(Record, col(Record.id) == InboxRow.record_id)
            .where(InboxRow.kind == "message", InboxRow.source == "owner")
            .where(InboxRow.state == "done")
            .order_by(col(OutboxRow.id).desc())
            .limit(1)
        )

    def note_recalled(self, asking_id: int, scores: Mapping[int, float]) -> None:
        """Records that have been removed meanwhile are passed over."""
        with self._db.transaction():
            if self._db.get(Record, asking_id):
                self._db.write(_NOTE_RECALLED, asking=asking_id, pairs=scores.items())

    def recalled(self, event_id: int) -> dict[int, float]:
        """Records and their scores, best first."""
        query = select(Recalled.record_id, Recalled.score).where(
            InboxRow.id == event_id, Recalled.asking_id == InboxRow.record_id
        )
        return dict(self._db.all(query.order_by(col(Recalled.score).desc())))
