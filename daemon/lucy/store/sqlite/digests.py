"""Digests of days, weeks and months, the periods that are owed one, and what was said in them."""

from collections.abc import Collection, Iterable
from datetime import date, datetime

from sqlmodel import col, delete, exists, func, insert, select

from lucy.store.rows import DIGEST, Digest, InboxRow, Record, Undigested
from lucy.store.sqlite.statements import among, param
from lucy.store.sqlite.table import Table

_ID, _TIME, _FIRST = col(Record.id), col(Record.time), col(Digest.first)
_WITH_TEXT = select(Digest, Record).where(Digest.id == Record.id, Record.kind == DIGEST)
_BEGINNING = _WITH_TEXT.where(
    Digest.first >= param("first"), Digest.first < param("stop")
).order_by(_FIRST)
_VERSIONS = select(Digest.id).where(Digest.first == param("first"), Digest.span == param("span"))
_UNWRITTEN = _WITH_TEXT.where(col(Digest.tries) > 0)
_OWE = insert(Undigested).values(span=param("span"), first=param("first")).prefix_with("OR IGNORE")
_SETTLE = delete(Undigested).where(
    col(Undigested.span) == param("span"), col(Undigested.first) == param("first")
)
_OWED = select(Undigested).order_by(col(Undigested.first))
_AFTER = (
    select(_ID, _TIME, Record.kind)
    .where(Record.id > param("id"))
    .order_by(_ID)
    .limit(param("limit"))
)
_SAID = (
    Record.kind == "message",
    Record.time >= param("since"),
    Record.time < param("until"),
    ~exists().where(col(InboxRow.id) == Record.event_id, ~among(InboxRow.source, param("sources"))),
)
_BY_PEOPLE = func.coalesce(Record.role, "user") != "assistant"
_COUNT_TOLD = select(func.count()).select_from(Record).where(*_SAID, _BY_PEOPLE)
_SOME_SAID = select(Record).where(*_SAID, func.random() % param("nth") == 0).order_by(_TIME, _ID)
_SOME_TOLD = _SOME_SAID.where(_BY_PEOPLE)


class Digests(Table[Digest]):
    row = Digest

    def all(self) -> list[Digest]:
        """Those that were replaced or removed too."""
        return self._db.all(select(Digest))

    def beginning(self, first: date, stop: date) -> list[tuple[Digest, Record]]:
        """The current ones whose first day is in that time, oldest first."""
        return self._db.all(_BEGINNING, first=first, stop=stop)

    def versions(self, span: str, first: date) -> list[int]:
        return self._db.all(_VERSIONS, span=span, first=first)

    def unwritten(self) -> list[tuple[Digest, Record]]:
        return self._db.all(_UNWRITTEN)

    def owe(self, periods: Iterable[tuple[str, date]]) -> None:
        with self._db.transaction():
            for span, first in periods:
                self._db.write(_OWE, span=span, first=first)

    def owed(self) -> list[Undigested]:
        return self._db.all(_OWED)

    def settle(self, span: str, first: date) -> None:
        self._db.write(_SETTLE, span=span, first=first)

    def records_after(self, id: int, limit: int) -> list[tuple[int, datetime, str]]:
        """The id, time and kind of each."""
        return self._db.all(_AFTER, id=id, limit=limit)

    def said(
        self,
        since: datetime,
        until: datetime,
        sources: Collection[str],
        most: int,
        *,
        replies: bool = False,
    ) -> list[Record]:
        """Messages that were imported or came from `sources`. Of over `most`, a sample."""
        nth = self._db.one(_COUNT_TOLD, since=since, until=until, sources=sources) // most + 1
        query = _SOME_SAID if replies else _SOME_TOLD
        return self._db.all(query, since=since, until=until, sources=sources, nth=nth)
