"""The messages in the context, and those evicted from it but not yet summarised."""

import json
from collections.abc import Collection
from typing import Any

from sqlmodel import col, delete, select, update

from lucy.store.rows import Entry
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import among

_COLUMNS = (
    "id",
    "event_id",
    "record_id",
    "role",
    "text",
    "calls",
    "call_id",
    "evicted",
    "reasoning_state",
)
_ENTRIES = f"SELECT {', '.join(_COLUMNS)} FROM entry WHERE evicted = ? AND NOT parked"


class Window:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction
        self._rows = database.rows
        self._shown: dict[tuple[Any, ...], Entry] = {}  # making an Entry costs more than reading it

    def add(self, entry: Entry) -> None:
        with self._transaction() as session:
            session.add(entry)
            session.flush()

    def entries(self, *, evicted: bool = False, limit: int | None = None) -> list[Entry]:
        """They are shared between callers, and not to be changed."""
        rows = self._rows(
            f"{_ENTRIES} ORDER BY id LIMIT ?", evicted, -1 if limit is None else limit
        )
        entries = {row: self._shown.get(row) or _entry(row) for row in rows}
        if not evicted:
            self._shown = entries
        return list(entries.values())

    def of_event(self, event_id: int) -> list[Entry]:
        rows = self._rows(f"{_ENTRIES} AND event_id = ? ORDER BY id", False, event_id)
        return [self._shown.get(row) or _entry(row) for row in rows]

    def record_ids(self) -> set[int]:
        """What need not be recalled, as it is shown, and what must not be, as it is parked."""
        query = "SELECT record_id FROM entry WHERE (evicted = 0 OR parked) AND record_id"
        return {id for (id,) in self._rows(query)}

    def evict(self, ids: Collection[int]) -> None:
        with self._transaction() as session:
            session.exec(update(Entry).where(among(Entry.id, ids)).values(evicted=True))

    def park(self, event_id: int) -> None:
        with self._transaction() as session:
            session.exec(update(Entry).where(col(Entry.event_id) == event_id).values(parked=True))

    def drop_reasoning(self) -> None:
        """It serves only the turn that is running."""
        holding = col(Entry.reasoning_state).is_not(None)
        with self._transaction() as session:
            session.exec(update(Entry).where(holding).values(reasoning_state=None))

    def park_entries(self, ids: Collection[int]) -> None:
        with self._transaction() as session:
            session.exec(update(Entry).where(among(Entry.id, ids)).values(parked=True))

    def parked_record_ids(self) -> set[int]:
        return {
            id for (id,) in self._rows("SELECT record_id FROM entry WHERE parked AND record_id")
        }

    def parked(self) -> list[Entry]:
        with self._transaction() as session:
            return list(session.exec(select(Entry).where(Entry.parked).order_by(col(Entry.id))))

    def bring_forward(self, event_id: int) -> None:
        """Make a turn's entries the newest again, if it was parked or a retried one cut in."""
        with self._transaction():
            shown = self.entries()
            if shown and shown[-1].event_id == event_id:
                return
            entries = [entry for entry in shown + self.parked() if entry.event_id == event_id]
            copies = [Entry(**entry.model_dump(exclude={"id", "parked"})) for entry in entries]
            self.remove([entry.id for entry in entries])
            for copy in copies:
                self.add(copy)

    def remove(self, ids: Collection[int]) -> None:
        with self._transaction() as session:
            session.exec(delete(Entry).where(among(Entry.id, ids)))

    def remove_event(self, event_id: int) -> None:
        with self._transaction() as session:
            session.exec(delete(Entry).where(col(Entry.event_id) == event_id))


def _entry(row: tuple[Any, ...]) -> Entry:
    values = dict(zip(_COLUMNS, row, strict=True))
    values.update(calls=json.loads(values["calls"]), evicted=bool(values["evicted"]))
    values.update(reasoning_state=json.loads(values["reasoning_state"] or "null"))
    return Entry(**values)
