"""The agent's own turns as its owner looks back on them: what was said, done and recalled."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from sqlmodel import case, col, exists, func, select

from lucy.store.rows import INHERITED, Episode, InboxRow, OutboxRow, Recalled, Record
from lucy.store.sqlite.statements import among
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


class Line(NamedTuple):
    record_id: int
    turn: str  # its event's key
    source: str
    recalled: int  # records and lessons


class Transcript(Queries):
    def lines(self, before: int | None, limit: int) -> list[Line]:
        """The latest messages, calls and notices that were sent, oldest first."""
        records = select(func.count()).where(Recalled.asking_id == InboxRow.record_id)
        shown = func.coalesce(func.sum(func.json_array_length(Episode.shown)), 0)
        lessons = select(shown).where(Episode.event_id == InboxRow.id)
        recalled = records.scalar_subquery() + lessons.scalar_subquery()
        sent = exists().where(col(OutboxRow.record_id) == Record.id)
        key = func.coalesce(case((col(Record.role) == "user", Record.source_id)), InboxRow.key)
        query = (
            select(Record.id, key, InboxRow.source, recalled)
            .join(InboxRow, col(InboxRow.id) == Record.event_id)
            .where(Record.id < (before or LARGEST_ID))
            .where(among(Record.kind, ["message", "call"]) | sent)
            .order_by(col(Record.id).desc())
        )
        return [Line(*row) for row in reversed(self._db.all(query.limit(limit)))]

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
