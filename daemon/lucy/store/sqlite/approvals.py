"""Calls that the owner has been asked about."""

from datetime import datetime

from sqlmodel import col, select

from lucy.store.rows import Approval
from lucy.store.sqlite.table import Table

_ALL = select(Approval).order_by(col(Approval.id))


class Approvals(Table[Approval]):
    row = Approval

    def all(self) -> list[Approval]:
        return self._db.all(_ALL)

    def pending(self) -> list[Approval]:
        return [one for one in self.all() if one.answer_id is None]

    def holds_up(self, event_id: int) -> bool:
        return any(one.event_id == event_id for one in self.pending())

    def next_expiry(self) -> datetime | None:
        return min((approval.expires for approval in self.pending()), default=None)

    def answered_by(self, event_id: int) -> Approval | None:
        return next((one for one in self.all() if one.answer_id == event_id), None)
