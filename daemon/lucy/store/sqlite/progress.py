"""The finished parts of long jobs, so that one which is interrupted can resume."""

from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import driver


class Progress:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, job: str, part: str) -> str | None:
        query = "SELECT result FROM progress WHERE job = ? AND part = ?"
        return next((result for (result,) in self._database.rows(query, job, part)), None)

    def put(self, job: str, part: str, result: str) -> None:
        with driver(self._database) as db:
            db.execute("INSERT OR REPLACE INTO progress VALUES (?, ?, ?)", (job, part, result))

    def clear(self, job: str | None = None) -> None:
        with driver(self._database) as db:
            db.execute("DELETE FROM progress WHERE job = coalesce(?, job)", (job,))
