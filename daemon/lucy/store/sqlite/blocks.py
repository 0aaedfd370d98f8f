"""Core memory blocks."""

from sqlmodel import col, select, update

from lucy.store.rows import Block, Change
from lucy.store.sqlite.database import Database

_ALL = select(Block).order_by(col(Block.position))
_SHOW_CURRENT = update(Block).where(col(Block.shown) != Block.text).values(shown=Block.text)


class Blocks:
    def __init__(self, database: Database) -> None:
        self._db = database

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

    def show_current(self) -> None:
        self._db.write(_SHOW_CURRENT)
