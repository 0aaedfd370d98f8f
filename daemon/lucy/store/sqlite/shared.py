"""The part of an archive that the agent's owner put there, and so may be shown to its guests.

A fact, or a note that a model or the daemon wrote, may quote the conversation. It is not shared.
"""

from sqlmodel import and_, col, exists, or_, select

from lucy.store.rows import Change, Record
from lucy.store.sqlite.database import Database

SHARED_KINDS = ("note", "document")

_IS_NOTE = col(Record.kind) == "note"
_OWNER_ADDED = exists().where(
    col(Change.record_id) == Record.id, col(Change.action) == "add", col(Change.author) == "owner"
)
_SHARED = or_(col(Record.kind) == "document", and_(_IS_NOTE, _OWNER_ADDED))
_PRIVATE_NOTES = select(Record.id).where(_IS_NOTE, ~_OWNER_ADDED)


class SharedArchive:
    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, id: int) -> Record | None:
        return self._db.first(select(Record).where(Record.id == id, _SHARED))

    def private_notes(self) -> list[int]:
        return self._db.all(_PRIVATE_NOTES)
