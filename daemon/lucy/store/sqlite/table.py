"""What the classes that hold queries have in common."""

from collections.abc import Iterable
from typing import Generic

from lucy.store.sqlite.database import Database, R

LARGEST_ID = 2**63 - 1


class Queries:
    def __init__(self, database: Database) -> None:
        self._db = database


class Table(Queries, Generic[R]):
    """For rows that have an id."""

    row: type[R]
    _reserved = 0

    def get(self, id: int | None) -> R | None:
        return self._db.get(self.row, id) if id and 0 < id <= LARGEST_ID else None

    def reserve_id(self) -> int:
        """For a row that is saved later, so that the model can be told its id at once."""
        last = "SELECT seq FROM sqlite_sequence WHERE name = :table"
        used = self._db.first(last, table=self.row.__tablename__)
        self._reserved = max(self._reserved, used or 0) + 1
        return self._reserved

    def save(self, row: R) -> R:
        return self._db.save(row)

    def remove(self, keys: Iterable[object]) -> None:
        self._db.remove(self.row, keys)
