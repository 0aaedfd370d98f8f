"""The inbox and the outbox."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import bindparam, text
from sqlmodel import col, delete, exists, func, select, update

from lucy.store.rows import InboxEvent, Outgoing, Record
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import EACH, driver, each
from lucy.store.sqlite.tombstones import Tombstones, delivery_key

REUSED = " #"  # follows the key of a message whose id was in use for other words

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
        self._database = database
        self._transaction = database.transaction

    def save(self, event: InboxEvent) -> None:
        with self._transaction() as session:
            session.add(event)
            session.flush()

    def get(self, id: int) -> InboxEvent:
        with self._transaction() as session:
            return session.get_one(InboxEvent, id)

    def lookup(self, id: int | None) -> InboxEvent | None:
        with self._transaction() as session:
            return session.get(InboxEvent, id) if id else None

    def runs_from(self, origin: int | None, beyond: int, since: datetime) -> int:
        """The events of that origin and of a greater depth, other than parked ones."""
        query = select(func.count()).where(
            InboxEvent.origin == origin,
            InboxEvent.time > since,
            InboxEvent.depth > beyond,
            InboxEvent.state != "parked",
        )
        with self._transaction() as session:
            return session.exec(query).one()

    def count_attempt(self, id: int, change: int) -> None:
        with driver(self._database) as db:
            db.execute("UPDATE event SET attempts = attempts + ? WHERE id = ?", (change, id))

    def note_error(self, id: int, error: str) -> None:
        with driver(self._database) as db:
            db.execute("UPDATE event SET error = ? WHERE id = ?", (error, id))

    def state_of(self, key: str) -> str | None:
        found = self._database.rows("SELECT state FROM event WHERE key = ?", key)
        return found[0][0] if found else None

    def holds(self, event: InboxEvent) -> bool:
        """Whether its very words have come under its id before, with the same reply address."""
        if Tombstones(self._database).among([delivery_key(event.key, event.text)]):
            return True  # they have, and were forgotten since
        query = """
            SELECT 1 FROM event LEFT JOIN record ON record.id = record_id
            WHERE (key = ? OR key BETWEEN ? AND ?) AND ? IN (event.text, record.text)
            AND json_extract(route, '$.reply_to') IS ? LIMIT 1
        """
        keys = (event.key, event.key + REUSED, f"{event.key}{REUSED}~")
        address = (event.route or {}).get("reply_to")
        return bool(self._database.rows(query, *keys, event.text, address))

    def has_pending(self) -> bool:
        query = f"SELECT 1 FROM event WHERE {_OPEN.text} AND state = 'pending' LIMIT 1"
        return bool(self._database.rows(query))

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

    def waiting_reminders(self) -> list[tuple[datetime, str]]:
        """The time and text of each schedule that has fired, and whose turn has not ended."""
        query = (
            select(InboxEvent.time, func.coalesce(Record.text, InboxEvent.text))
            .outerjoin(Record, col(Record.id) == InboxEvent.record_id)
            .where(_OPEN, InboxEvent.state == "pending", InboxEvent.kind == "schedule")
        )
        with self._transaction() as session:
            return list(session.exec(query))

    def with_receipt(self, queue: str | None, receipt: str) -> InboxEvent | None:
        query = select(InboxEvent).where(InboxEvent.queue == queue, InboxEvent.receipt == receipt)
        with self._transaction() as session:
            return session.exec(query.order_by(col(InboxEvent.id).desc()).limit(1)).first()

    def count_receipts(self, receipt: str, since: datetime) -> int:
        """Of the owner's messages."""
        same = (col(InboxEvent.queue).is_(None), InboxEvent.receipt == receipt)
        query = select(func.count()).select_from(InboxEvent).where(*same, InboxEvent.time > since)
        with self._transaction() as session:
            return session.exec(query).one()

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
    hops: int


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._transaction = database.transaction

    def add(self, outgoing: Outgoing) -> None:
        with self._transaction() as session:
            session.add(outgoing)

    def of_event(self, event_id: int) -> list[Letter]:
        return self._letters("outgoing.event_id = ?", event_id)

    def waiting(self) -> list[Letter]:
        return self._letters("delivered = 0 AND queue IS NULL")

    def unnotified(self) -> list[Letter]:
        return self._letters("delivered = 0 AND queue IS NULL AND NOT notified")

    def hops_of(self, said: str, since: datetime) -> int | None:
        """Of the turn that last said just this. None if it is not among the latest messages."""
        latest = select(Outgoing.id).order_by(col(Outgoing.id).desc()).limit(50)
        query = (
            select(func.coalesce(InboxEvent.hops, 0))
            .select_from(Outgoing)
            .join(Record, col(Record.id) == Outgoing.record_id)
            .outerjoin(InboxEvent, col(InboxEvent.id) == Outgoing.event_id)
            .where(col(Outgoing.id).in_(latest), Record.text == said, Record.time > since)
            .order_by(col(Outgoing.id).desc())
        )
        with self._transaction() as session:
            return session.exec(query).first()

    def next_parcel(self, queue: str) -> Parcel | None:
        query = (
            select(Outgoing, Record.text, Record.time, InboxEvent)
            .join(Record, col(Record.id) == Outgoing.record_id)
            .outerjoin(InboxEvent, col(InboxEvent.id) == Outgoing.event_id)
            .where(_UNDELIVERED, Outgoing.queue == queue)
            .order_by(col(Outgoing.id))
        )
        with self._transaction() as session:
            for outgoing, said, time, event in session.exec(query.limit(1)):
                route, hops = (event.route, event.hops) if event else (None, 0)
                return Parcel(outgoing.id, said, time, outgoing.interim, route, hops)
        return None

    def count_parcels(self) -> int:
        whose = col(Outgoing.queue).is_not(None)
        query = select(func.count()).select_from(Outgoing).where(_UNDELIVERED, whose)
        with self._transaction() as session:
            return session.exec(query).one()

    def queues(self) -> set[str]:
        """Those that messages are waiting for."""
        query = select(Outgoing.queue).where(_UNDELIVERED, col(Outgoing.queue).is_not(None))
        with self._transaction() as session:
            return set(map(str, session.exec(query.distinct())))

    def mark_notified(self, id: int) -> None:
        self._update([id], "notified = 1")

    def mark_delivered(self, ids: Collection[int]) -> None:
        self._update(ids, "delivered = 1")

    def acknowledge(self, id: int) -> None:
        """As the owner does, who has no say in what is sent to a queue."""
        self._update([id], "delivered = delivered OR queue IS NULL")

    def readdress_to_owner(self, id: int) -> None:
        self._update([id], "queue = NULL")

    def _update(self, ids: Collection[int], change: str) -> None:
        with driver(self._database) as db:
            db.execute(f"UPDATE outgoing SET {change} WHERE id IN {EACH}", [each(ids)])

    def _letters(self, condition: str, *parameters: object) -> list[Letter]:
        query = f"""
            SELECT outgoing.id, text, in_reply_to FROM outgoing JOIN record ON record.id = record_id
            WHERE {condition} ORDER BY outgoing.id
        """
        return [Letter(*row) for row in self._database.rows(query, *parameters)]
