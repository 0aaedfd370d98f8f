"""The conversations that a guest's agent has handed over to its owner."""

from typing import NamedTuple

from sqlalchemy import text
from sqlmodel import col, func, select

from lucy.store.rows import Handover, InboxRow, Record
from lucy.store.sqlite.database import Database

# An empty file in the agent's folder while any is open, so that they are listed without opening
# every agent. It follows the rows, and goes wherever the folder goes.
MARKER = "handed-over"

_OPEN = select(Handover).where(text("state != 'closed'"))  # spelled as in the partial index


class Said(NamedTuple):
    role: str | None  # None for the owner
    text: str


class HandoverRows:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._marker = database.path.with_name(MARKER)

    def save(self, handover: Handover) -> None:
        self._db.save(handover)

    def ever_had_any(self) -> bool:
        return bool(self._db.first(select(Handover.id).limit(1)))

    def open(self) -> list[Handover]:
        return sorted(self._db.all(_OPEN), key=lambda one: one.id)

    def open_in(self, conversation: str) -> Handover | None:
        return next((one for one in self.open() if one.conversation == conversation), None)

    def untold(self) -> list[Handover]:
        return [one for one in self.open() if not one.told]

    def mark_told(self, handover: Handover) -> None:
        """Unless it has been raised again since it was read."""
        if (now := self._db.get(Handover, handover.id)) and now.event_id == handover.event_id:
            self._db.update(Handover, handover.id, told=True)

    def update_marker(self) -> None:
        if bool(self.open()) != (marked := self._marker.exists()):
            (self._marker.unlink if marked else self._marker.touch)()

    def way_back(self, handover: Handover) -> int:
        """The conversation's latest event that has a reply address, or else the hand-over's own."""
        since = self._since(handover)
        query = select(func.max(InboxRow.id)).where(*since, col(InboxRow.route).is_not(None))
        return self._db.one(query) or handover.event_id

    def said_since(self, handover: Handover) -> list[Said]:
        """From the message that led to it. Those that still wait for their turn come last."""
        since = self._since(handover)
        stored = (
            select(Record.role, Record.text)
            .join(InboxRow, col(InboxRow.id) == Record.event_id)
            .where(*since, col(Record.kind).concat("") == "message")  # not by the index of kinds
            .order_by(col(Record.id))
        )
        waiting = select(InboxRow.text).where(
            *since, InboxRow.kind == "message", InboxRow.text != ""
        )
        return [
            *map(Said._make, self._db.all(stored)),
            *(Said("user", said) for said in self._db.all(waiting.order_by(col(InboxRow.id)))),
        ]

    def _since(self, handover: Handover) -> tuple[bool, bool]:
        return InboxRow.id >= handover.event_id, InboxRow.conversation == handover.conversation
