"""The finished parts of long jobs, so that one which is interrupted can resume."""

from sqlmodel import Field, col, delete

from lucy.store.rows import Row
from lucy.store.sqlite.database import Database


class FinishedPart(Row, table=True):
    __tablename__ = "progress"

    job: str = Field(primary_key=True)
    part: str = Field(primary_key=True)
    result: str


class Progress:
    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, job: str, part: str) -> str | None:
        finished = self._db.get(FinishedPart, job, part)
        return finished.result if finished else None

    def put(self, job: str, part: str, result: str) -> None:
        self._db.put(FinishedPart(job=job, part=part, result=result))

    def clear(self, job: str | None = None) -> None:
        every = delete(FinishedPart)
        self._db.write(every if job is None else every.where(col(FinishedPart.job) == job))
