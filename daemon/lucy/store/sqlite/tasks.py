"""An agent's tasks, and which turns worked on them."""

from collections.abc import Collection

from sqlalchemy import text
from sqlmodel import col, func, select

from lucy.store.rows import InboxRow, Task
from lucy.store.sqlite.statements import among, param
from lucy.store.sqlite.table import Table

# Spelled as in the partial index, or SQLite will not use it.
_UNENDED = select(Task).where(text("state IN ('open', 'blocked')")).order_by(col(Task.id))
_NEWEST = select(Task).order_by(col(Task.id).desc()).limit(param("limit"))
_TURNS = select(InboxRow.id).where(InboxRow.task_id == param("id")).order_by(col(InboxRow.id))
_LAST_TURN = select(func.max(InboxRow.id)).where(InboxRow.task_id == param("id"))


class TaskRows(Table[Task]):
    row = Task

    def unended(self) -> list[Task]:
        return self._db.all(_UNENDED)

    def newest(self, limit: int = -1) -> list[Task]:
        return self._db.all(_NEWEST, limit=limit)

    def turns(self, id: int) -> list[int]:
        return self._db.all(_TURNS, id=id)

    def last_turn(self, id: int) -> int | None:
        return self._db.first(_LAST_TURN, id=id)

    def first_turns(self, turns: Collection[int]) -> list[int]:
        """Of the tasks that any of these turns worked on."""
        tasks = select(InboxRow.task_id).where(among(InboxRow.id, turns))
        first = select(func.min(InboxRow.id)).where(col(InboxRow.task_id).in_(tasks))
        return self._db.all(first.group_by(col(InboxRow.task_id)))
