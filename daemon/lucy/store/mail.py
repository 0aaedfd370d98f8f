"""The inbox and the outbox."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, TextClause, bindparam, text
from sqlmodel import col, delete, exists, func, select, update

from lucy.store.database import Database
from lucy.store.driver import among
from lucy.store.tables import InboxEvent, Outgoing, Record

# Spelled as in the partial indexes, or SQLite will not use them.
_OPEN = text("state != 'done'")
_UNDELIVERED = text("delivered = 0")
# Each turn runs these several times, and building one costs more than running it.
_BY_KEY = select(InboxEvent).where(InboxEvent.key == bindparam("key"))
_NEXT = (
    select(InboxEvent).where(_OPEN, InboxEvent.state == "pending").order_by(col(InboxEvent.id))
).limit(1)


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
            return session.exec(_BY_KEY, params={"key": key}).first()

    def next(self) -> InboxEvent | None:
        with self._transaction() as session:
            return session.exec(_NEXT).first()

    def unfinished(self, limit: int) -> list[InboxEvent]:
        """Parked ones first."""
        query = select(InboxEvent).where(_OPEN).order_by(col(InboxEvent.state), col(InboxEvent.id))
        with self._transaction() as session:
            return list(session.exec(query.limit(limit)))

    def uninformed(self) -> list[InboxEvent]:
        """Waiting deliveries whose senders can be told why, and have not been."""
        told = exists().where(col(Outgoing.event_id) == InboxEvent.id, col(Outgoing.interim))
        waiting = (_OPEN, col(InboxEvent.state) == "pending", col(InboxEvent.route).is_not(None))
        with self._transaction() as session:
            return list(session.exec(select(InboxEvent).where(*waiting, ~told)))

    def has_receipt(self, queue: str, receipt: str) -> bool:
        query = select(InboxEvent.id).where(InboxEvent.queue == queue)
        with self._transaction() as session:
            return bool(session.exec(query.where(InboxEvent.receipt == receipt)).first())

    def drop_receipts(self, queue: str) -> None:
        held = (col(InboxEvent.queue) == queue, col(InboxEvent.receipt).is_not(None))
        with self._transaction() as session:
            session.exec(update(InboxEvent).where(*held).values(receipt=None))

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


@dataclass(frozen=True)
class Parcel:
    """A message that leaves through a queue."""

    id: int
    text: str
    time: datetime
    interim: bool
    route: Mapping[str, Any] | None


class Outbox:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def add(self, outgoing: Outgoing) -> None:
        with self._transaction() as session:
            session.add(outgoing)

    def of_event(self, event_id: int) -> list[Letter]:
        return self._letters(col(Outgoing.event_id) == event_id)

    def waiting(self) -> list[Letter]:
        return self._letters(_UNDELIVERED, col(Outgoing.queue).is_(None))

    def unnotified(self) -> list[Letter]:
        return self._letters(_UNDELIVERED, col(Outgoing.queue).is_(None), ~col(Outgoing.notified))

    def next_parcel(self, queue: str) -> Parcel | None:
        query = (
            select(Outgoing, Record.text, Record.time, InboxEvent.route)
            .join(Record, col(Record.id) == Outgoing.record_id)
            .outerjoin(InboxEvent, col(InboxEvent.id) == Outgoing.event_id)
            .where(_UNDELIVERED, Outgoing.queue == queue)
            .order_by(col(Outgoing.id))
        )
        with self._transaction() as session:
            for outgoing, said, time, route in session.exec(query.limit(1)):
                return Parcel(outgoing.id, said, time, outgoing.interim, route)
        return None

    def count(self, *, parcels: bool) -> int:
        whose = col(Outgoing.queue).is_not(None) if parcels else col(Outgoing.queue).is_(None)
        query = select(func.count()).select_from(Outgoing).where(_UNDELIVERED, whose)
        with self._transaction() as session:
            return session.exec(query).one()

    def queues(self) -> set[str]:
        """Those that messages are waiting for."""
        query = select(Outgoing.queue).where(_UNDELIVERED, col(Outgoing.queue).is_not(None))
        with self._transaction() as session:
            return set(map(str, session.exec(query.distinct())))

    def mark_notified(self, id: int) -> None:
        self._update([id], notified=True)

    def mark_delivered(self, ids: Collection[int]) -> None:
        self._update(ids, delivered=True)

    def readdress_to_owner(self, id: int) -> None:
        self._update([id], queue=None)

    def _update(self, ids: Collection[int], **values: object) -> None:
        with self._transaction() as session:
            session.exec(update(Outgoing).where(among(Outgoing.id, ids)).values(values))

    def _letters(self, *conditions: ColumnElement[bool] | TextClause) -> list[Letter]:
        query = (
            select(Outgoing.id, Record.text, Outgoing.in_reply_to)
            .join(Record, col(Record.id) == Outgoing.record_id)
            .where(*conditions)
            .order_by(col(Outgoing.id))
        )
        with self._transaction() as session:
            return [Letter(*row) for row in session.exec(query)]
