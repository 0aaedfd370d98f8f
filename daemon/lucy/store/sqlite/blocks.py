"""Core memory blocks, and the history of blocks, notes and facts."""

from collections.abc import Collection

from sqlmodel import col, select, update

from lucy.store.rows import Block, Change, UnsavedEdit
from lucy.store.sqlite.statements import among
from lucy.store.sqlite.table import Queries, Table

_ALL = select(Block).order_by(col(Block.position))
_UNSAVED = select(UnsavedEdit)
_NEWEST_FIRST = select(Change).order_by(col(Change.id).desc())
_OF_BLOCKS = _NEWEST_FIRST.where(col(Change.block).is_not(None))
_SHOW_CURRENT = update(Block).where(col(Block.shown) != Block.text).values(shown=Block.text)


class Blocks(Queries):
    def all(self) -> list[Block]:
        return self._db.all(_ALL)

    def save(self, block: Block) -> None:
        self._db.put(block)

    def edit(self, block: Block, change: Change) -> Change:
        with self._db.transaction():
            self.save(block)
            return self._db.save(change)

    def remove(self, name: str, change: Change) -> Change:
        with self._db.transaction():
            self._db.remove(Block, [name])
            return self._db.save(change)

    def unsaved(self) -> list[UnsavedEdit]:
        return self._db.all(_UNSAVED)

    def keep_unsaved(self, edit: UnsavedEdit) -> None:
        """One that changes nothing is dropped."""
        if edit.text.strip() == edit.base.strip():
            self._db.remove(UnsavedEdit, [edit.block])
        else:
            self._db.put(edit)

    def show_current(self) -> None:
        self._db.write(_SHOW_CURRENT)


class Changes(Table[Change]):
    """Lists come newest first."""

    row = Change

    def latest(self, limit: int) -> list[Change]:
        return self._db.all(_NEWEST_FIRST.limit(limit))

    def of_blocks(self, author: str | None = None) -> list[Change]:
        return self._db.all(_OF_BLOCKS.where(Change.author == author) if author else _OF_BLOCKS)

    def of_block(self, name: str, limit: int | None = None) -> list[Change]:
        return self._db.all(_NEWEST_FIRST.where(Change.block == name).limit(limit))

    def of_records(self, ids: Collection[int]) -> list[Change]:
        named = among(Change.record_id, ids) | among(Change.replaced_id, ids)
        return self._db.all(_NEWEST_FIRST.where(named))

    def text_before(self, change: Change) -> str:
        query = _NEWEST_FIRST.where(Change.block == change.block, Change.id < change.id)
        earlier = self._db.first(query.limit(1))
        return (earlier.text or "") if earlier else ""
