"""An agent's wake-ups."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import bindparam
from sqlmodel import col, delete, func, select

from lucy.store.rows import Schedule
from lucy.store.sqlite.database import Database

_SOONEST = select(Schedule).order_by(col(Schedule.due), col(Schedule.id)).limit(bindparam("limit"))
_RECKONED_AFTER = select(Schedule).where(col(Schedule.reckoned) > bindparam("time"))


class Schedules:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def save(self, schedule: Schedule) -> None:
        with self._transaction() as session:
            session.add(schedule)
            session.flush()

    def soonest(self, limit: int | None = None) -> list[Schedule]:
        with self._transaction() as session:
            return list(session.exec(_SOONEST, params={"limit": -1 if limit is None else limit}))

    def has(self, id: int) -> bool:
        with self._transaction() as session:
            return session.get(Schedule, id) is not None

    def first_due_after(self, time: datetime) -> datetime | None:
        query = select(Schedule.due).where(Schedule.due > time).order_by(col(Schedule.due))
        with self._transaction() as session:
            return session.exec(query.limit(1)).first()

    def reckoned_after(self, time: datetime) -> list[Schedule]:
        with self._transaction() as session:
            return list(session.exec(_RECKONED_AFTER, params={"time": time}))

    def count(self) -> int:
        with self._transaction() as session:
            return session.exec(select(func.count()).select_from(Schedule)).one()

    def remove(self, ids: Collection[int]) -> None:
        with self._transaction() as session:
            session.exec(delete(Schedule).where(col(Schedule.id).in_(ids)))
