"""Recall and the archive, as rows."""

from collections.abc import Collection, Sequence
from datetime import datetime

from sqlmodel import col, delete, select

from lucy.store.rows import Record
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import among

LARGEST_ID = 2**63 - 1


class Records:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction
        self._rows = database.rows

    def add(self, records: Sequence[Record]) -> None:
        """Gives each record its id."""
        with self._transaction() as session:
            session.add_all(records)
            session.flush()

    def get(self, id: int) -> Record | None:
        with self._transaction() as session:
            return session.get(Record, id) if 0 < id <= LARGEST_ID else None

    def known(self, fingerprints: Collection[str]) -> set[str | None]:
        query = select(Record.fingerprint).where(col(Record.fingerprint).in_(fingerprints))
        with self._transaction() as session:
            return set(session.exec(query))

    def of_event(self, event_id: int) -> list[Record]:
        query = select(Record).where(Record.event_id == event_id).order_by(col(Record.id))
        with self._transaction() as session:
            return list(session.exec(query))

    def nth_message(self, role: str, position: int, before: int) -> Record | None:
        """Position 1 is the role's first message and -1 its last before the record `before`."""
        query = (
            select(Record)
            .where(Record.kind == "message", Record.role == role, Record.id < before)
            .order_by(col(Record.id) if position > 0 else col(Record.id).desc())
            .offset(min(abs(position), LARGEST_ID) - 1)
            .limit(1)
        )
        with self._transaction() as session:
            return session.exec(query).first()

    def by_time(
        self, kinds: Collection[str], since: datetime | None, until: datetime | None, limit: int
    ) -> list[Record]:
        """Oldest first from `since`; without it, newest first."""
        query = select(Record).where(col(Record.kind).in_(kinds)).limit(limit)
        if until:
            query = query.where(Record.time < until)
        if since:
            query = query.where(Record.time >= since).order_by(col(Record.time), col(Record.id))
        else:
            query = query.order_by(col(Record.time).desc(), col(Record.id).desc())
        with self._transaction() as session:
            return list(session.exec(query))

    def has_notice(self, text: str, since: datetime) -> bool:
        same = (Record.kind == "notice", Record.time >= since, Record.text == text)
        with self._transaction() as session:
            return session.exec(select(Record.id).where(*same).limit(1)).first() is not None

    def newest(self, kinds: Collection[str], before: int | None, limit: int) -> list[Record]:
        query = select(Record).where(
            col(Record.kind).in_(kinds), Record.id < (before or LARGEST_ID)
        )
        with self._transaction() as session:
            return list(session.exec(query.order_by(col(Record.id).desc()).limit(limit)))

    def of_thread(self, thread: str, before: int | None, limit: int) -> list[Record]:
        """Newest first."""
        query = select(Record).where(Record.thread == thread, Record.id < (before or LARGEST_ID))
        with self._transaction() as session:
            return list(session.exec(query.order_by(col(Record.id).desc()).limit(limit)))

    def set_kind(self, id: int, kind: str) -> Record:
        with self._transaction() as session:
            record = session.get_one(Record, id)
            record.kind = kind
            session.flush()
            return record

    def counts(self) -> dict[str, int]:
        return dict(self._rows("SELECT kind, count FROM tally"))

    def remove(self, ids: Collection[int]) -> None:
        with self._transaction() as session:
            session.exec(delete(Record).where(among(Record.id, ids)))
