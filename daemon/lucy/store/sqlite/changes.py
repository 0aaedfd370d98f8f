"""The history of blocks, notes and facts."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, true
from sqlmodel import col, select

from lucy.store.rows import Change
from lucy.store.sqlite.database import Database


class Changes:
    """Lists come newest first."""

    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def save(self, change: Change) -> Change:
        with self._transaction() as session:
            session.add(change)
            session.flush()
        return change

    def get(self, id: int) -> Change | None:
        with self._transaction() as session:
            return session.get(Change, id)

    def latest(self, limit: int) -> list[Change]:
        return self._list(true(), limit)

    def of_blocks(self) -> list[Change]:
        return self._list(col(Change.block).is_not(None))

    def of_block(self, name: str, limit: int | None = None) -> list[Change]:
        return self._list(col(Change.block) == name, limit)

    def of_records(self, ids: Collection[int]) -> list[Change]:
        return self._list(col(Change.record_id).in_(ids) | col(Change.replaced_id).in_(ids))

    def text_before(self, change: Change) -> str:
        earlier = self._list((col(Change.block) == change.block) & (col(Change.id) < change.id), 1)
        return (earlier[0].text or "") if earlier else ""

    def _list(self, condition: ColumnElement[bool], limit: int | None = None) -> list[Change]:
        query = select(Change).where(condition).order_by(col(Change.id).desc()).limit(limit)
        with self._transaction() as session:
            return list(session.exec(query))
