"""The inbox. One row holds a message, which never changes, and the progress of its turn."""

from dataclasses import fields
from datetime import datetime

from sqlalchemy import text
from sqlmodel import col, exists, func, or_, select, update

from lucy.messages import Incoming, Text, TurnState
from lucy.store.rows import InboxRow, OutboxRow, Record
from lucy.store.sqlite.files import Files
from lucy.store.sqlite.statements import among, param
from lucy.store.sqlite.table import Queries
from lucy.store.sqlite.tombstones import Tombstones, delivery_key

REUSED = " #"  # follows the key of a message whose id was in use for other words

_AS_SENT = [one.name for one in fields(Incoming) if one.name in InboxRow.model_fields]
_PROGRESS = [one.name for one in fields(TurnState) if one.name in {*InboxRow.model_fields} - {"id"}]

# These two are spelled as in the partial indexes, or SQLite will not use them.
_OPEN = text("state != 'done'")
_IS_TALK = text("kind = 'message' AND (source = 'owner' OR route IS NOT NULL)")
_TEXT = func.coalesce(Record.text, InboxRow.text)
_TURNS = select(InboxRow, _TEXT).outerjoin(Record, col(Record.id) == InboxRow.record_id)
_PENDING = _TURNS.where(_OPEN, InboxRow.state == "pending").order_by(col(InboxRow.id))
_NEXT = _PENDING.limit(1)
_NEXT_BESIDE_TASKS = _NEXT.where(col(InboxRow.task_id).is_(None))
_BY_ID = _TURNS.where(InboxRow.id == param("id"))
_BY_KEY = _TURNS.where(InboxRow.key == param("key"))
_FOLLOWING = _PENDING.where(
    InboxRow.id > param("id"), InboxRow.conversation == param("conversation")
).limit(param("limit"))
_COUNT = select(func.count()).where(_OPEN, InboxRow.state == param("state"))
_HAS_PENDING = select(InboxRow.id).where(_OPEN, InboxRow.state == "pending").limit(1)
_BEGUN = select(InboxRow.id).where(
    _OPEN, InboxRow.state == "pending", col(InboxRow.record_id).is_not(None)
)
_HAS_KEY = select(InboxRow.id).where(InboxRow.key == param("key"))
_FIRST_TALKER = select(InboxRow.source).where(_IS_TALK).order_by(col(InboxRow.id)).limit(1)
_REPEATED = _TURNS.where(
    or_(InboxRow.key == param("key"), col(InboxRow.key).between(param("low"), param("high"))),
    param("text") == func.coalesce(InboxRow.files_digest, _TEXT),
)


class Inbox(Queries):
    def add(self, message: Incoming, parked: str | None = None) -> TurnState:
        """`parked` is the reason why its turn must not run."""
        row = InboxRow(
            text=message.text,
            source=message.rights,
            queue=message.channel,
            route=vars(message.reply_to) if message.reply_to else None,
            state="parked" if parked else "pending",
            error=parked,
            **{name: getattr(message, name) for name in _AS_SENT},
        )
        with self._db.transaction():
            self._db.save(row)
            for file in message.files:
                Files(self._db).add(file, row.id, message.time)
        return _turn((row, row.text))

    def save(self, turn: TurnState) -> None:
        progress = {name: getattr(turn, name) for name in _PROGRESS}
        if turn.record_id or turn.state == "done":  # the text is in recall now, or was dropped
            progress["text"] = ""
        self._db.update(InboxRow, turn.id, **progress)

    def set_text(self, id: int, text: str) -> None:
        """Once a voice note has been heard, and before the turn opens."""
        self._db.update(InboxRow, id, text=text)

    def set_attempts(self, id: int, attempts: int) -> None:
        self._db.update(InboxRow, id, attempts=attempts)

    def note_error(self, id: int, error: str) -> None:
        self._db.update(InboxRow, id, error=error)

    def remove(self, id: int) -> None:
        self._db.remove(InboxRow, [id])

    def get(self, id: int) -> TurnState:
        return _turn(self._db.first(_BY_ID, id=id))

    def lookup(self, id: int | None) -> TurnState | None:
        return next(map(_turn, self._db.all(_BY_ID, id=id)), None)

    def find(self, key: str) -> TurnState | None:
        return next(map(_turn, self._db.all(_BY_KEY, key=key)), None)

    def next(self) -> TurnState | None:
        return next(map(_turn, self._db.all(_NEXT)), None)

    def next_beside_tasks(self) -> TurnState | None:
        return next(map(_turn, self._db.all(_NEXT_BESIDE_TASKS)), None)

    def begun(self) -> list[int]:
        """The turns that have been opened, and have yet to end."""
        return self._db.all(_BEGUN)

    def last_heard(self, from_anyone: bool) -> datetime | None:
        """The time of the owner's latest message, or of anyone's."""
        said = select(InboxRow.time).where(InboxRow.kind == "message")
        said = said if from_anyone else said.where(InboxRow.source == "owner")
        return self._db.first(said.order_by(col(InboxRow.id).desc()).limit(1))

    def following(self, turn: TurnState, limit: int) -> list[TurnState]:
        """What waits behind it in the same conversation, oldest first."""
        values = {"id": turn.id, "conversation": turn.message.conversation, "limit": limit}
        return [*map(_turn, self._db.all(_FOLLOWING, **values))]

    def unfinished(self, limit: int) -> list[TurnState]:
        """Parked ones first."""
        query = _TURNS.where(_OPEN).order_by(col(InboxRow.state), col(InboxRow.id))
        return [*map(_turn, self._db.all(query.limit(limit)))]

    def waiting_reminders(self) -> list[TurnState]:
        return [*map(_turn, self._db.all(_PENDING.where(InboxRow.kind == "schedule")))]

    def uninformed(self) -> list[TurnState]:
        """Waiting deliveries whose senders can be told why, and have not been."""
        told = exists().where(col(OutboxRow.event_id) == InboxRow.id, col(OutboxRow.interim))
        asked = (col(InboxRow.route).is_not(None), ~among(InboxRow.kind, ("schedule", "task")))
        return [*map(_turn, self._db.all(_PENDING.where(*asked, ~told)))]

    def count(self, state: str) -> int:
        return self._db.one(_COUNT, state=state)

    def has_pending(self) -> bool:
        return bool(self._db.first(_HAS_PENDING))

    def has_key(self, key: str) -> bool:
        return bool(self._db.first(_HAS_KEY, key=key))

    def owner_talked_first(self) -> bool:
        """Before any sender who gets replies on a queue."""
        return self._db.first(_FIRST_TALKER) == "owner"

    def holds(self, message: Incoming) -> bool:
        """Whether the same sender's very words have come under its id before."""
        key, said = message.key, message.files_digest or message.text
        if Tombstones(self._db).among([delivery_key(key, said)]):
            return True  # they have, and were forgotten since
        same = self._db.all(_REPEATED, key=key, low=key + REUSED, high=f"{key}{REUSED}~", text=said)
        return any(_same_origin(_turn(one).message, message) for one in same)

    def runs_from(self, origin: int | None, beyond: int, since: datetime) -> int:
        """The turns of that origin and of a greater depth, other than parked ones."""
        deep = (InboxRow.origin == origin, InboxRow.depth > beyond, InboxRow.state != "parked")
        return self._db.one(select(func.count()).where(*deep, InboxRow.time > since))

    def with_receipt(self, channel: str | None, receipt: str) -> TurnState | None:
        query = _TURNS.where(InboxRow.queue == channel, InboxRow.receipt == receipt)
        latest = query.order_by(col(InboxRow.id).desc()).limit(1)
        return next(map(_turn, self._db.all(latest)), None)

    def count_receipts(self, receipt: str, since: datetime) -> int:
        """Of the owner's messages."""
        same = (col(InboxRow.queue).is_(None), InboxRow.receipt == receipt)
        return self._db.one(select(func.count()).where(*same, InboxRow.time > since))

    def drop_receipts(self, channel: str) -> None:
        held = (col(InboxRow.queue) == channel, col(InboxRow.receipt).is_not(None))
        self._db.write(update(InboxRow).where(*held).values(receipt=None))


def _turn(found: tuple[InboxRow, str]) -> TurnState:
    row, said = found
    message = Incoming(
        parts=(Text(said),),
        rights=row.source,
        channel=row.queue,
        reply_to=row.address,
        **{name: getattr(row, name) for name in _AS_SENT},
    )
    return TurnState(id=row.id, message=message, **{name: getattr(row, name) for name in _PROGRESS})


def _same_origin(stored: Incoming, new: Incoming) -> bool:
    ways_back = {one.reply_to.reply_to if one.reply_to else None for one in (stored, new)}
    return (
        stored.sender == new.sender
        and stored.subject in (None, new.subject)
        and len(ways_back) == 1
    )
