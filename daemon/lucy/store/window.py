"""The messages in the context, and those evicted from it but not yet summarised."""

from collections.abc import Collection

from sqlmodel import col, delete, select, update

from lucy.store.database import Database
from lucy.store.driver import among
from lucy.store.tables import Entry


class Window:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def add(self, entry: Entry) -> None:
        with self._transaction() as session:
            session.add(entry)
            session.flush()

    def entries(self, *, evicted: bool = False, limit: int | None = None) -> list[Entry]:
        query = select(Entry).where(Entry.evicted == evicted).order_by(col(Entry.id)).limit(limit)
        with self._transaction() as session:
            return list(session.exec(query))

    def of_event(self, event_id: int) -> list[Entry]:
        query = select(Entry).where(Entry.evicted == False, Entry.event_id == event_id)  # noqa: E712
        with self._transaction() as session:
            return list(session.exec(query.order_by(col(Entry.id))))

    def evict(self, ids: Collection[int]) -> None:
        with self._transaction() as session:
            session.exec(update(Entry).where(among(Entry.id, ids)).values(evicted=True))

    def remove(self, ids: Collection[int]) -> None:
        with self._transaction() as session:
            session.exec(delete(Entry).where(among(Entry.id, ids)))

    def remove_event(self, event_id: int) -> None:
        with self._transaction() as session:
            session.exec(delete(Entry).where(col(Entry.event_id) == event_id))
