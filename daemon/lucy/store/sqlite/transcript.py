"""The agent's own turns as its owner looks back on them: what was said, done and recalled."""

from collections.abc import Mapping
from typing import NamedTuple

from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import driver
from lucy.store.sqlite.records import LARGEST_ID

_LAST_ANSWERED = """
    SELECT event.id FROM outgoing
    JOIN event ON event.id = outgoing.event_id JOIN record ON record.id = event.record_id
    WHERE event.kind = 'message' AND event.source = 'owner' AND event.state = 'done'
    ORDER BY outgoing.id DESC LIMIT 1
"""
_LINES = """
    SELECT record.id, iif(role = 'user', coalesce(source_id, event.key), event.key), event.source,
        (SELECT count(*) FROM recalled WHERE asking_id = event.record_id)
        + (SELECT coalesce(sum(json_array_length(shown)), 0) FROM episode WHERE event_id = event.id)
    FROM record JOIN event ON event.id = record.event_id
    WHERE record.id < ? AND (record.kind IN ('message', 'call')
        OR EXISTS (SELECT 1 FROM outgoing WHERE outgoing.record_id = record.id))
    ORDER BY record.id DESC LIMIT ?
"""
_RECALLED = """
    SELECT recalled.record_id, score FROM event JOIN recalled ON asking_id = event.record_id
    WHERE event.id = ? ORDER BY score DESC
"""
_NOTE_RECALLED = """
    INSERT OR IGNORE INTO recalled SELECT asking.id, found.id, ? FROM record asking, record found
    WHERE asking.id = ? AND found.id = ?
"""


class Line(NamedTuple):
    record_id: int
    turn: str  # its event's key
    source: str
    recalled: int  # records and lessons


class Transcript:
    def __init__(self, database: Database) -> None:
        self._database = database

    def lines(self, before: int | None, limit: int) -> list[Line]:
        """The latest messages, calls and notices that were sent, oldest first."""
        rows = self._database.rows(_LINES, before or LARGEST_ID, limit)
        return [Line(*row) for row in reversed(rows)]

    def last_answered(self) -> int | None:
        """The event of the latest finished turn that answered a message of the owner's."""
        return next((id for (id,) in self._database.rows(_LAST_ANSWERED)), None)

    def note_recalled(self, asking_id: int, scores: Mapping[int, float]) -> None:
        with driver(self._database) as db:
            db.executemany(_NOTE_RECALLED, [(score, asking_id, id) for id, score in scores.items()])

    def recalled(self, event_id: int) -> dict[int, float]:
        """Records and their scores, best first."""
        return dict(self._database.rows(_RECALLED, event_id))
