"""The inbox and the outbox."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, text
from sqlmodel import col, delete, func, select, update

from lucy.store.database import Database
from lucy.store.tables import InboxEvent, Outgoing, Record

# Spelled as in the partial index, or SQLite will not use it.
_OPEN = text("state != 'done'")


class Inbox:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def save(self, event: InboxEvent) -> None:
        with self._transaction() as session:
            session.add(event)
            session.flush()

    def get(self, id: int) -> InboxEvent:
        with self._transaction() as session:
            return session.get_one(InboxEvent, id)

    def count_attempt(self, id: int, change: int) -> None:
        self._update(id, attempts=InboxEvent.attempts + change)

    def note_error(self, id: int, error: str) -> None:
        self._update(id, error=error)

    def find(self, key: str) -> InboxEvent | None:
        with self._transaction() as session:
            return session.exec(select(InboxEvent).where(InboxEvent.key == key)).first()

    def next(self) -> InboxEvent | None:
        query = select(InboxEvent).where(_OPEN, InboxEvent.state == "pending")
        with self._transaction() as session:
            return session.exec(query.order_by(col(InboxEvent.id)).limit(1)).first()

    def unfinished(self, limit: int) -> list[InboxEvent]:
        """Parked ones first."""
        query = select(InboxEvent).where(_OPEN).order_by(col(InboxEvent.state), col(InboxEvent.id))
        with self._transaction() as session:
            return list(session.exec(query.limit(limit)))

    def parked(self, id: int) -> InboxEvent | None:
        with self._transaction() as session:
            event = session.get(InboxEvent, id)
        return event if event and event.state == "parked" else None

    def count(self, state: str) -> int:
        query = select(func.count()).select_from(InboxEvent).where(_OPEN, InboxEvent.state == state)
        with self._transaction() as session:
            return session.exec(query).one()

    def remove(self, id: int) -> None:
        with self._transaction() as session:
            session.exec(delete(InboxEvent).where(col(InboxEvent.id) == id))

    def _update(self, id: int, **values: object) -> None:
        with self._transaction() as session:
            session.exec(update(InboxEvent).where(col(InboxEvent.id) == id).values(values))


@dataclass(frozen=True)
class Letter:
    id: int
    text: str
    in_reply_to: str | None


class Outbox:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def add(self, outgoing: Outgoing) -> None:
        with self._transaction() as session:
            session.add(outgoing)

    def of_event(self, event_id: int) -> list[Letter]:
        return self._letters(col(Outgoing.event_id) == event_id)

    def waiting(self) -> list[Letter]:
        return self._letters(col(Outgoing.delivered) == False)  # noqa: E712

    def unnotified(self) -> list[Letter]:
        waiting = col(Outgoing.delivered) == False  # noqa: E712
        return self._letters(waiting & ~col(Outgoing.notified))

    def mark_notified(self, id: int) -> None:
        with self._transaction() as session:
            session.exec(update(Outgoing).where(col(Outgoing.id) == id).values(notified=True))

    def mark_delivered(self, ids: Collection[int]) -> None:
        with self._transaction() as session:
            session.exec(update(Outgoing).where(col(Outgoing.id).in_(ids)).values(delivered=True))

    def _letters(self, condition: ColumnElement[bool]) -> list[Letter]:
        query = (
            select(Outgoing.id, Record.text, Outgoing.in_reply_to)
            .join(Record, col(Record.id) == Outgoing.record_id)
            .where(condition)
            .order_by(col(Outgoing.id))
        )
        with self._transaction() as session:
            return [Letter(*row) for row in session.exec(query)]
