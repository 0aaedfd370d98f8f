"""Facts, and the messages still to be read for them."""

from collections.abc import Collection

from sqlmodel import col, func, insert, select

from lucy.store.rows import Fact, Record, Unread
from lucy.store.sqlite.statements import among, param
from lucy.store.sqlite.table import Table

_IN_ORDER = select(Fact).order_by(col(Fact.id))
_FROM_MESSAGES = _IN_ORDER.where(among(Fact.message_id, param("ids")))
_QUEUE = insert(Unread).values(id=param("id"))
_COUNT_UNREAD = select(func.count()).select_from(Unread)


class Facts(Table[Fact]):
    row = Fact

    def current(self, subject: str, attribute: str) -> list[Fact]:
        about = (Fact.subject == subject, Fact.attribute == attribute)
        return self._db.all(_IN_ORDER.where(*about, col(Fact.until).is_(None)))

    def from_messages(self, ids: Collection[int]) -> list[Fact]:
        return self._db.all(_FROM_MESSAGES, ids=ids)

    def replaced_by(self, id: int) -> list[Fact]:
        return self._db.all(_IN_ORDER.where(Fact.replaced_by == id))

    def queue(self, message_ids: Collection[int]) -> None:
        with self._db.transaction():
            for id in message_ids:
                self._db.write(_QUEUE, id=id)

    def unread(self, limit: int) -> list[Record]:
        query = select(Record).where(col(Record.id).in_(select(Unread.id)))
        return self._db.all(query.order_by(col(Record.id)).limit(limit))

    def count_unread(self) -> int:
        return self._db.one(_COUNT_UNREAD)

    def mark_read(self, message_ids: Collection[int]) -> None:
        self._db.remove(Unread, message_ids)
