"""Facts, and the messages still to be read for them."""

from collections.abc import Collection

from sqlalchemy import ColumnElement
from sqlmodel import col, delete, func, select

from lucy.store.rows import Fact, Record, Unread
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import among


class Facts:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def save(self, fact: Fact) -> None:
        with self._transaction() as session:
            session.merge(fact)
            session.flush()

    def get(self, id: int) -> Fact | None:
        with self._transaction() as session:
            return session.get(Fact, id)

    def current(self, subject: str, attribute: str) -> list[Fact]:
        about = (col(Fact.subject) == subject) & (col(Fact.attribute) == attribute)
        return self._list(about & col(Fact.until).is_(None))

    def from_messages(self, ids: Collection[int]) -> list[Fact]:
        return self._list(among(Fact.message_id, ids))

    def replaced_by(self, id: int) -> list[Fact]:
        return self._list(col(Fact.replaced_by) == id)

    def queue(self, message_ids: Collection[int]) -> None:
        with self._transaction() as session:
            session.add_all(Unread(id=id) for id in message_ids)

    def unread(self, limit: int) -> list[Record]:
        query = select(Record).where(col(Record.id).in_(select(Unread.id)))
        with self._transaction() as session:
            return list(session.exec(query.order_by(col(Record.id)).limit(limit)))

    def count_unread(self) -> int:
        with self._transaction() as session:
            return session.exec(select(func.count()).select_from(Unread)).one()

    def mark_read(self, message_ids: Collection[int]) -> None:
        with self._transaction() as session:
            session.exec(delete(Unread).where(col(Unread.id).in_(message_ids)))

    def _list(self, condition: ColumnElement[bool]) -> list[Fact]:
        with self._transaction() as session:
            return list(session.exec(select(Fact).where(condition).order_by(col(Fact.id))))
