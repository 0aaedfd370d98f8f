"""The outbox: what an agent has said, where it is going, and whether it got there."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import null, text
from sqlmodel import col, func, or_, select, update

from lucy.messages import Address, Outgoing
from lucy.store.rows import InboxRow, OutboxRow, Record, address_in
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
_UNREAD = select(OutboxRow.id, OutboxRow.record_id).where(
    _UNDELIVERED, col(OutboxRow.queue).is_(None), ~col(OutboxRow.held)
)
_APPROVAL_IN = select(OutboxRow.approval_id).where(OutboxRow.record_id == param("id"))
_UNNOTIFIED = _FOR_OWNER.where(~col(OutboxRow.notified))
_RECENT_OR_BACK = _UNNOTIFIED.where(
    or_(Record.time > param("since"), col(OutboxRow.route).is_not(None))
)
_NEXT_FOR = _SAID.where(_UNDELIVERED, OutboxRow.queue == param("channel")).limit(1)
_FOR_CHANNELS = (_UNDELIVERED, col(OutboxRow.queue).is_not(None))
_CHANNELS = select(OutboxRow.queue).where(*_FOR_CHANNELS, ~col(OutboxRow.held)).distinct()
_ROOM = text("json_extract(coalesce(outgoing.route, event.route), '$.reply_to')")
_HEADS = (
    select(func.min(OutboxRow.id))
    .outerjoin(InboxRow, col(InboxRow.id) == OutboxRow.event_id)
    .where(_UNDELIVERED, OutboxRow.queue == param("channel"), ~col(OutboxRow.held))
    .group_by(_ROOM)
)
_BY_IDS = _SAID.where(among(OutboxRow.id, param("ids")))
_IN_CHATS = _SAID.where(_UNDELIVERED, among(OutboxRow.queue, param("chats")), ~col(OutboxRow.held))
_IS_UNASKED = col(OutboxRow.in_reply_to).is_(None) & (col(InboxRow.source) == "owner")
_UNASKED_IN_CHATS = _IN_CHATS.where(_IS_UNASKED)
_NEWS_IN_CHATS = _IN_CHATS.where(_IS_UNASKED | col(OutboxRow.route).is_not(None))
_UNNOTIFIED_IN_CHATS = _NEWS_IN_CHATS.where(~col(OutboxRow.notified))
_HELD = (_UNDELIVERED, col(OutboxRow.held))
_ANY_HELD = select(OutboxRow.id).where(*_HELD).limit(1)
_READ_WITH = select(InboxRow.key).where(InboxRow.read_with == param("id"))
_DELIVERED = (
    update(OutboxRow).where(among(OutboxRow.id, param("ids"))).values(delivered=True, route=null())
)


class OutboxRows(Queries):
    def add(self, row: OutboxRow) -> None:
        self._db.save(row)

    def of_turn(self, id: int) -> list[Outgoing]:
        return [*map(self._outgoing, self._db.all(_OF_TURN, id=id))]

    def waiting(self) -> list[Outgoing]:
        """For the owner."""
        return [*map(self._outgoing, self._db.all(_FOR_OWNER))]

    def unread(self) -> list[tuple[int, int]]:
        """The same, as their ids and their records'."""
        return self._db.all(_UNREAD)

    def approval_in(self, record_id: int) -> int | None:
        """That this notice asks about."""
        return self._db.first(_APPROVAL_IN, id=record_id)

    def unnotified(self) -> list[Outgoing]:
        return [*map(self._outgoing, self._db.all(_UNNOTIFIED))]

    def next_for(self, channel: str) -> Outgoing | None:
        return next(map(self._outgoing, self._db.all(_NEXT_FOR, channel=channel)), None)

    def next_for_each_room(self, chat: str) -> list[Outgoing]:
        ids = self._db.all(_HEADS, channel=chat)
        return [*map(self._outgoing, self._db.all(_BY_IDS, ids=ids))]

    def unasked_in(self, chats: Collection[str]) -> list[Outgoing]:
        """The reminders and reports that wait to go to the owner there."""
        return [*map(self._outgoing, self._db.all(_UNASKED_IN_CHATS, chats=chats))]

    def news_in(self, chats: Collection[str], *, unnotified: bool = False) -> list[Outgoing]:
        """Those, and whatever else was sent on to the owner there and still waits."""
        query = _UNNOTIFIED_IN_CHATS if unnotified else _NEWS_IN_CHATS
        return [*map(self._outgoing, self._db.all(query, chats=chats))]

    def to_send_on(self, address: Address, since: datetime) -> list[int]:
        """What waits for the owner and can go to that address in a chat: not an answer to what
        they said at the terminal, and not what has come back from there."""

        def can_go(row: OutboxRow, asked: InboxRow | None) -> bool:
            if row.route:
                return bool(row.route.get("reply_to") != address.reply_to)
            is_theirs = asked and (asked.source, asked.kind) == ("owner", "message")
            return not (row.in_reply_to and is_theirs)

        found = self._db.all(_RECENT_OR_BACK, since=since)
        return [row.id for row, _, asked in found if can_go(row, asked)]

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

    def readdress(self, id: int, chat: str | None = None, address: Address | None = None) -> None:
        """To the owner: in that chat, or with none, wherever they are."""
        self._db.update(OutboxRow, id, queue=chat, route=vars(address) if address else None)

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
            reply_to=address_in(row.route or (asked.route if asked else None)),
            hops=asked.hops if asked else 0,
            is_owners=bool(row.route or not asked or asked.source != "queue"),
            is_notice=record.kind == "notice",
            approval=row.approval_id,
            files=Files(self._db).sent_with(record.id),
        )
