"""Core memory blocks."""

from sqlmodel import col, delete, select, update

from lucy.store.rows import Block
from lucy.store.sqlite.database import Database

_ALL = select(Block).order_by(col(Block.position))


class Blocks:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def all(self) -> list[Block]:
        with self._transaction() as session:
            return list(session.exec(_ALL))

    def save(self, block: Block) -> None:
        with self._transaction() as session:
            session.merge(block)

    def remove(self, name: str) -> None:
        with self._transaction() as session:
            session.exec(delete(Block).where(col(Block.name) == name))

    def show_current(self) -> None:
        stale = update(Block).where(col(Block.shown) != Block.text)
        with self._transaction() as session:
            session.exec(stale.values(shown=Block.text))
