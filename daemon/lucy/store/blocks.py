"""Core memory blocks and every version of them."""

from sqlmodel import col, select, update

from lucy.store.database import Database
from lucy.store.tables import Block, BlockVersion


class Blocks:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def all(self) -> list[Block]:
        with self._transaction() as session:
            return list(session.exec(select(Block).order_by(col(Block.position))))

    def save(self, block: Block, version: BlockVersion) -> None:
        with self._transaction() as session:
            session.merge(block)
            session.add(version)

    def versions(self, name: str) -> list[BlockVersion]:
        query = select(BlockVersion).where(BlockVersion.name == name)
        with self._transaction() as session:
            return list(session.exec(query.order_by(col(BlockVersion.id))))

    def show_current(self) -> None:
        stale = update(Block).where(col(Block.shown) != Block.text)
        with self._transaction() as session:
            session.exec(stale.values(shown=Block.text))
