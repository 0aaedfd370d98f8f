"""Facts, and the messages and notes that are still to be read."""

from collections.abc import Collection
from datetime import date, datetime, timedelta

from sqlalchemy.orm import aliased
from sqlmodel import col, func, insert, select

from lucy.store.rows import Fact, Record, Restatement, Unread
from lucy.store.sqlite.statements import among, param
from lucy.store.sqlite.table import Table

_IN_ORDER = select(Fact).order_by(col(Fact.id))
_FROM_MESSAGES = _IN_ORDER.where(among(Fact.message_id, param("ids")))
_CURRENT = _IN_ORDER.where(col(Fact.until).is_(None))
_RESTATED = select(Restatement.message_id, Fact).where(
    among(Restatement.message_id, param("ids")), Restatement.fact_id == Fact.id
)
_RESTATE = (
    insert(Restatement)
    .values(message_id=param("message_id"), fact_id=param("fact_id"))
    .prefix_with("OR IGNORE")
)
_QUEUE = insert(Unread).values(id=param("id")).prefix_with("OR IGNORE")
_COUNT_UNREAD = select(func.count()).select_from(Unread)


class Facts(Table[Fact]):
    row = Fact

    def current(self, subject: str, attribute: str) -> list[Fact]:
        return self._db.all(_CURRENT.where(Fact.subject == subject, Fact.attribute == attribute))

    def all_current(self) -> list[Fact]:
        """Events that are past are among them."""
        return self._db.all(_CURRENT)

    def ended(self) -> list[Fact]:
        """Those that were replaced, or are no longer so."""
        return self._db.all(_IN_ORDER.where(col(Fact.until).is_not(None)))

    def past_events(self, now: datetime) -> list[int]:
        return self._db.all(select(Fact.id).where(col(Fact.ends) <= now))

    def events_between(self, start: datetime, end: datetime) -> list[tuple[str, date]]:
        """The text and day of each current event that the user told of, soonest first.

        It is listed if any part of its day is in that time. Of several days, the last counts.
        """
        said, ends = aliased(Record), col(Fact.ends)
        told = (said.id == Fact.message_id, func.coalesce(said.speaker, "user") == "user")
        query = select(Record.text, ends).where(Record.id == Fact.id, col(Fact.until).is_(None))
        query = query.where(ends > start, ends < end + timedelta(days=1), *told)
        found = self._db.all(query.order_by(ends))
        return [
            (text, (over - timedelta(hours=12)).astimezone().date()) for text, over in found if over
        ]

    def stated_in(self, message_ids: Collection[int]) -> list[tuple[int, Fact]]:
        """Each fact with a message that states it, for the first time or again."""
        first = [(fact.message_id, fact) for fact in self.from_messages(message_ids)]
        return first + self._db.all(_RESTATED, ids=message_ids)

    def restate(self, fact: Fact, message_id: int) -> None:
        if message_id != fact.message_id:
            self._db.write(_RESTATE, message_id=message_id, fact_id=fact.id)

    def from_questions(self, ids: Collection[int]) -> list[Fact]:
        return self._db.all(_IN_ORDER.where(among(Fact.question_id, ids)))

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
