"""Calls that the owner has been asked about."""

from collections.abc import Collection
from datetime import datetime

from sqlmodel import col, delete, select

from lucy.store.rows import Approval
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import among

_ALL = select(Approval).order_by(col(Approval.id))


class Approvals:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction
        self._rows = database.rows

    def save(self, approval: Approval) -> None:
        with self._transaction() as session:
            session.add(approval)
            session.flush()

    def all(self) -> list[Approval]:
        with self._transaction() as session:
            return list(session.exec(_ALL))

    def pending(self) -> list[Approval]:
        waiting = self._rows("SELECT 1 FROM approval WHERE answer_id IS NULL LIMIT 1")
        return [one for one in self.all() if one.answer_id is None] if waiting else []

    def holds_up(self, event_id: int) -> bool:
        return any(one.event_id == event_id for one in self.pending())

    def next_expiry(self) -> datetime | None:
        return min((approval.expires for approval in self.pending()), default=None)

    def answered_by(self, event_id: int) -> Approval | None:
        return next((one for one in self.all() if one.answer_id == event_id), None)

    def remove(self, ids: Collection[int]) -> None:
        with self._transaction() as session:
            session.exec(delete(Approval).where(among(Approval.id, ids)))
