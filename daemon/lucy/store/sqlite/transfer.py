"""An agent's tables as the lines of an export, and those lines as tables again."""

import json
from collections.abc import Generator, Mapping
from contextlib import closing
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python
from sqlalchemy import Connection, NullPool, Table, column, exists, insert, select, table
from sqlalchemy.exc import StatementError
from sqlmodel import SQLModel, create_engine

from lucy.errors import InvalidInputError
from lucy.store import rows
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import driver

FORMAT, VERSION = "lucy-export", 1

# A table comes after those that it refers to.
EXPORTED: tuple[type[SQLModel], ...] = (
    rows.State,
    rows.Block,
    rows.InboxRow,
    rows.Record,
    rows.Recalled,
    rows.Change,
    rows.Fact,
    rows.Unread,
    rows.Entry,
    rows.OutboxRow,
    rows.Schedule,
    rows.Approval,
    rows.Episode,
    rows.Lesson,
    rows.Link,
    rows.SkillVersion,
    rows.SkillPin,
    rows.Tombstone,
)
# Built again from the others. A virtual table stands for its shadow tables too.
DERIVED = (
    "progress",
    "tally",
    "chunk",
    "chunk_words",
    "embedding",
    "stale_chunk",
    "search_state",
    "skill_folder",
)

_MODELS = {str(model.__tablename__): model for model in EXPORTED}
_CHUNK = table("chunk", column("record_id"))


class _Example(BaseModel):
    steps: list[rows.Step]
    answer: str


class _Reflection(BaseModel):
    messages: list[int] = []


class _Workflow(BaseModel):
    routine: list[str]


class _Replay(BaseModel):
    request: str
    calls: list[tuple[str, dict[str, Any]]]


class _Code(BaseModel):
    interface: str | None = None
    target: str | None
    calls: list[str] = []
    version: int = 1
    replay: _Replay | None = None


# What is read from a lesson's details, unchecked, in the middle of turns.
_DETAILS: dict[str, type[BaseModel]] = {
    "example": _Example,
    "reflection": _Reflection,
    "workflow": _Workflow,
    "code": _Code,
}


def _table(name: str) -> Table:
    return SQLModel.metadata.tables[name]


def export_lines(database: Database) -> Generator[str, None, None]:
    """One snapshot, on a connection of its own, so that writes go on meanwhile."""
    engine = create_engine("sqlite://", creator=database.connect, poolclass=NullPool)
    with database.plain_errors(), engine.connect() as connection:
        connection.exec_driver_sql("BEGIN")
        counters = connection.exec_driver_sql("SELECT name, seq FROM sqlite_sequence ORDER BY 1")
        last_ids = {name: last for name, last in counters if name in _MODELS and last}
        yield _line({"format": FORMAT, "version": VERSION, "last_ids": last_ids})
        count = 0
        for name in _MODELS:
            for entry in _entries(connection, name):
                count += 1
                yield _line(entry)
        yield _line({"rows": count})


def _entries(connection: Connection, name: str) -> Generator[dict[str, Any], None, None]:
    source = _table(name)
    query = select(source).order_by(*source.primary_key)
    if name == "record":
        query = query.add_columns(exists().where(_CHUNK.c.record_id == source.c.id).label("_found"))
    with connection.execute(query) as rows:
        for found in rows.mappings():
            row = dict(found)
            extra = {"indexed": bool(row.pop("_found"))} if name == "record" else {}
            # These describe the running daemon, not the agent, and settle by themselves.
            if name == "block":
                row["shown"] = row["text"]
            elif name == "entry":
                del row["reasoning_state"]
            elif name == "state":
                row["scrubbing"] = False
            yield {"table": name, "row": row} | extra


def _line(entry: object) -> str:
    return json.dumps(to_jsonable_python(entry), ensure_ascii=False) + "\n"


def validate(name: str, row: Mapping[str, Any]) -> SQLModel:
    if not (model := _MODELS.get(name)):
        raise InvalidInputError(f"the table {name[:60]!r} is unknown. Upgrade Lucy.")
    if unknown := row.keys() - model.model_fields.keys():
        raise InvalidInputError(f"{name} has no column {min(unknown)[:60]!r}. Upgrade Lucy.")
    if missing := [key.name for key in _table(name).primary_key if row.get(key.name) is None]:
        raise InvalidInputError(f"{name}.{missing[0]} is missing.")
    try:
        valid = model.model_validate(row)
        if isinstance(valid, rows.Lesson) and (shape := _DETAILS.get(valid.kind)):
            name += ".details"
            shape.model_validate_json(json.dumps(valid.details), strict=True)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        raise InvalidInputError(f"{name}.{problem['loc'][0]}: {problem['msg']}.") from None
    return valid


class Transfer:
    def __init__(self, database: Database) -> None:
        self._database = database

    def is_untouched(self) -> bool:
        """Nothing has happened to the agent since it was made."""
        queries = [
            f'SELECT 1 FROM "{name}"' for name in _MODELS.keys() - {"state", "block", "change"}
        ]
        queries.append("SELECT 1 FROM change WHERE (author, reason) != ('lucy', 'created')")
        with driver(self._database) as db:
            return not any(db.execute(f"{query} LIMIT 1").fetchone() for query in queries)

    def holds(self, row: SQLModel) -> bool:
        """Records and changes are an agent's history. Other rows come and go as it lives on."""
        if not isinstance(row, rows.Record | rows.Change):
            return True
        with self._database.transaction() as session:
            own = session.get(type(row), row.id) if 0 < row.id < 2**63 else None
        same = {"time", "text"}
        return own is not None and own.model_dump(include=same) == row.model_dump(include=same)

    def clear(self, last_ids: Mapping[str, int]) -> None:
        """Ids that the agent has used stay used, even where their rows are gone."""
        with driver(self._database) as db:
            for name in [*reversed(_MODELS), "sqlite_sequence"]:
                db.execute(f'DELETE FROM "{name}"')
            counters = [(name, last) for name, last in last_ids.items() if name in _MODELS]
            db.executemany("INSERT INTO sqlite_sequence VALUES (?, ?)", counters)

    def add(self, row: SQLModel) -> None:
        name = str(row.__tablename__)
        with self._database.transaction() as session:
            try:
                with self._database.plain_errors():
                    session.connection().execute(insert(_table(name)), row.model_dump())
            except (StatementError, OverflowError) as error:
                cause = getattr(error, "orig", error)
                raise InvalidInputError(f"this {name} row cannot be stored ({cause}).") from None

    def is_whole(self) -> bool:
        with driver(self._database) as db:
            return bool(db.execute("SELECT 1 FROM state, block").fetchone())

    def replace_with(self, other: Database) -> None:
        """A copy of its pages, in one transaction."""
        with (
            self._database.plain_errors(),
            closing(other.connect()) as source,
            closing(self._database.connect()) as target,
        ):
            source.backup(target)
