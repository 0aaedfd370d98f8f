"""The outbox: what an agent has said, where it is going, and whether it got there."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import text
from sqlmodel import col, func, select, update

from lucy.messages import Outgoing
from lucy.store.rows import InboxRow, OutboxRow, Record
from lucy.store.sqlite.files import Files
from lucy.store.sqlite.statements import among, param
from lucy.store.sqlite.table import Queries

_UNDELIVERED = text("delivered = 0")  # spelled as in the partial index, or SQLite will not use it
_SAID = (
    select(OutboxRow, Record, InboxRow)
    .join(Record, col(Record.id) == OutboxRow.record_id)
    .outerjoin(InboxRow, col(InboxRow.id) == OutboxRow.event_id)
    .order_by(col(OutboxRow.id))
)
_OF_TURN = _SAID.where(OutboxRow.event_id == param("id"))
_FOR_OWNER = _SAID.where(_UNDELIVERED, col(OutboxRow.queue).is_(None), ~col(OutboxRow.held))
_UNNOTIFIED = _FOR_OWNER.where(~col(OutboxRow.notified))
_NEXT_FOR = _SAID.where(_UNDELIVERED, OutboxRow.queue == param("channel")).limit(1)
_FOR_CHANNELS = (_UNDELIVERED, col(OutboxRow.queue).is_not(None))
_CHANNELS = select(OutboxRow.queue).where(*_FOR_CHANNELS).distinct()
_HELD = (_UNDELIVERED, col(OutboxRow.held))
_ANY_HELD = select(OutboxRow.id).where(*_HELD).limit(1)
_READ_WITH = select(InboxRow.key).where(InboxRow.read_with == param("id"))
_DELIVERED = update(OutboxRow).where(among(OutboxRow.id, param("ids"))).values(delivered=True)


class OutboxRows(Queries):
    def add(self, row: OutboxRow) -> None:
        self._db.save(row)

    def of_turn(self, id: int) -> list[Outgoing]:
        return [*map(self._outgoing, self._db.all(_OF_TURN, id=id))]

    def waiting(self) -> list[Outgoing]:
        """For the owner."""
        return [*map(self._outgoing, self._db.all(_FOR_OWNER))]

    def unnotified(self) -> list[Outgoing]:
        return [*map(self._outgoing, self._db.all(_UNNOTIFIED))]

    def next_for(self, channel: str) -> Outgoing | None:
        return next(map(self._outgoing, self._db.all(_NEXT_FOR, channel=channel)), None)

    def channels(self) -> set[str]:
        """Those that messages are waiting for."""
        return set(map(str, self._db.all(_CHANNELS)))

    def count_for_channels(self) -> int:
        return self._db.one(select(func.count()).where(*_FOR_CHANNELS))

    def hops_of(self, said: str, since: datetime) -> int | None:
        """Of the turn that last said just this. None if it is not among the latest messages."""
        newest_first = _SAID.order_by(None).order_by(col(OutboxRow.id).desc())
        latest = select(OutboxRow.id).order_by(col(OutboxRow.id).desc()).limit(50)
        same = (col(OutboxRow.id).in_(latest), Record.text == said, Record.time > since)
        found = self._db.first(newest_first.where(*same))
        return self._outgoing(found).hops if found else None

    def nudges(self, since: datetime) -> list[str]:
        """What heartbeats have said, among the latest messages. Newest first."""
        latest = select(OutboxRow.id).order_by(col(OutboxRow.id).desc()).limit(200)
        said = (InboxRow.kind == "heartbeat", Record.kind == "message", Record.time > since)
        found = self._db.all(_SAID.where(col(OutboxRow.id).in_(latest), *said))
        return [record.text for _, record, _ in reversed(found)]

    def last_of_task(self, id: int) -> str:
        newest_first = _SAID.order_by(None).order_by(col(OutboxRow.id).desc())
        found = self._db.first(newest_first.where(InboxRow.task_id == id).limit(1))
        return str(found[1].text) if found else ""

    def has_held(self) -> bool:
        return bool(self._db.first(_ANY_HELD))

    def release(self) -> None:
        self._db.write(update(OutboxRow).where(*_HELD).values(held=False))

    def mark_notified(self, id: int) -> None:
        self._db.update(OutboxRow, id, notified=True)

    def mark_delivered(self, ids: Collection[int]) -> None:
        self._db.write(_DELIVERED, ids=ids)

    def acknowledge(self, id: int) -> None:
        """As the owner does, who has no say in what is sent to a queue."""
        self._db.write(_DELIVERED.where(col(OutboxRow.queue).is_(None)), ids=[id])

    def readdress_to_owner(self, id: int) -> None:
        self._db.update(OutboxRow, id, queue=None)

    def _outgoing(self, found: tuple[OutboxRow, Record, InboxRow | None]) -> Outgoing:
        row, record, asked = found
        key = row.in_reply_to
        return Outgoing(
            id=row.id,
            text=record.text,
            time=record.time,
            answers=(key, *self._db.all(_READ_WITH, id=row.event_id)) if key else (),
            interim=row.interim,
            recipient=asked.sender if asked else None,
            reply_to=asked.address if asked else None,
            hops=asked.hops if asked else 0,
            files=Files(self._db).sent_with(record.id),
        )
