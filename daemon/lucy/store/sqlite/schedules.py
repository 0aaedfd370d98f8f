"""An agent's wake-ups."""

from datetime import datetime

from sqlmodel import col, func, select

from lucy.store.rows import Schedule
from lucy.store.sqlite.statements import param
from lucy.store.sqlite.table import Table

_SOONEST = select(Schedule).order_by(col(Schedule.due), col(Schedule.id)).limit(param("limit"))
_RECKONED_AFTER = select(Schedule).where(col(Schedule.reckoned) > param("time"))


class Schedules(Table[Schedule]):
    row = Schedule

    def soonest(self, limit: int = -1) -> list[Schedule]:
        return self._db.all(_SOONEST, limit=limit)

    def first_due_after(self, time: datetime) -> datetime | None:
        return self._db.first(select(func.min(Schedule.due)).where(Schedule.due > time))

    def reckoned_after(self, time: datetime) -> list[Schedule]:
        return self._db.all(_RECKONED_AFTER, time=time)

    def count(self) -> int:
        return self._db.one(select(func.count()).select_from(Schedule))
