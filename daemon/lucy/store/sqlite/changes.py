"""The history of blocks, notes and facts."""

from collections.abc import Collection

from sqlmodel import col, select

from lucy.store.rows import Change
from lucy.store.sqlite.statements import among
from lucy.store.sqlite.table import Table

_NEWEST_FIRST = select(Change).order_by(col(Change.id).desc())


class Changes(Table[Change]):
    """Lists come newest first."""

    row = Change

    def latest(self, limit: int) -> list[Change]:
        return self._db.all(_NEWEST_FIRST.limit(limit))

    def of_blocks(self) -> list[Change]:
        return self._db.all(_NEWEST_FIRST.where(col(Change.block).is_not(None)))

    def of_block(self, name: str, limit: int | None = None) -> list[Change]:
        return self._db.all(_NEWEST_FIRST.where(Change.block == name).limit(limit))

    def of_records(self, ids: Collection[int]) -> list[Change]:
        named = among(Change.record_id, ids) | among(Change.replaced_id, ids)
        return self._db.all(_NEWEST_FIRST.where(named))

    def text_before(self, change: Change) -> str:
        query = _NEWEST_FIRST.where(Change.block == change.block, Change.id < change.id)
        earlier = self._db.first(query.limit(1))
        return (earlier.text or "") if earlier else ""
