"""The messages in the context, and those evicted from it but not yet summarised."""

from collections.abc import Collection
from typing import Any

from sqlmodel import col, column, delete, select, update

from lucy.store.rows import Entry
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.statements import among, mapped, param
from lucy.store.sqlite.table import Table

_IN_ORDER = select(Entry).order_by(col(Entry.id))
_UNPARKED = _IN_ORDER.where(Entry.evicted == param("evicted"), ~col(Entry.parked))
_UNDECODED: list[Any] = [column(name) for name in mapped(Entry).names]
_AS_STORED = _UNPARKED.with_only_columns(*_UNDECODED).limit(param("limit"))
_OF_EVENT = _UNPARKED.where(Entry.event_id == param("event_id"))
_RECORD_IDS = select(Entry.record_id).where(~col(Entry.evicted) | col(Entry.parked))
_DROP_REASONING = (
    update(Entry).where(col(Entry.reasoning_state).is_not(None)).values(reasoning_state=None)
)


class Window(Table[Entry]):
    row = Entry

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._last: dict[tuple[Any, ...], Any] = {}  # every step reads the same few hundred

    def entries(self, *, evicted: bool = False, limit: int = -1) -> list[Entry]:
        """They are shared between callers, and not to be changed."""
        stored = self._db.all(_AS_STORED, evicted=evicted, limit=limit)
        found: dict[Any, Any] = {
            one: self._last.get(one) or mapped(Entry).load(one) for one in stored
        }
        self._last = found
        return list(found.values())

    def of_event(self, event_id: int) -> list[Entry]:
        return self._db.all(_OF_EVENT, evicted=False, event_id=event_id)

    def record_ids(self) -> set[int]:
        """What need not be recalled, as it is shown, and what must not be, as it is parked."""
        return set(filter(None, self._db.all(_RECORD_IDS)))

    def evict(self, ids: Collection[int]) -> None:
        self._db.write(update(Entry).where(among(Entry.id, ids)).values(evicted=True))

    def park(self, event_id: int) -> None:
        self._db.write(update(Entry).where(col(Entry.event_id) == event_id).values(parked=True))

    def drop_reasoning(self) -> None:
        """It serves only the turn that is running."""
        self._db.write(_DROP_REASONING)

    def reword_file(self, file_id: int, text: str) -> None:
        self._db.write(update(Entry).where(col(Entry.file_id) == file_id).values(text=text))

    def park_entries(self, ids: Collection[int]) -> None:
        self._db.write(update(Entry).where(among(Entry.id, ids)).values(parked=True))

    def parked(self) -> list[Entry]:
        return self._db.all(_IN_ORDER.where(Entry.parked))

    def parked_record_ids(self) -> set[int]:
        return {entry.record_id for entry in self.parked() if entry.record_id}

    def bring_forward(self, event_id: int) -> None:
        """Make a turn's entries the newest again, if it was parked or a retried one cut in."""
        shown = self.entries()
        if shown and shown[-1].event_id == event_id:
            return
        entries = [entry for entry in shown + self.parked() if entry.event_id == event_id]
        with self._db.transaction():
            self.remove(entry.id for entry in entries)
            for entry in entries:
                self.save(Entry(**entry.model_dump(exclude={"id", "parked"})))

    def remove_event(self, event_id: int) -> None:
        self._db.write(delete(Entry).where(col(Entry.event_id) == event_id))
