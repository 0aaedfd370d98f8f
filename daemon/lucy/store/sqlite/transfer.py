"""An agent's tables as the lines of an export, and those lines as tables again."""

import base64
import json
import sqlite3
from collections.abc import Generator, Mapping
from contextlib import closing
from datetime import date
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_jsonable_python
from sqlmodel import SQLModel, col, delete, exists, literal, select

from lucy.errors import InvalidInputError
from lucy.media import plain_name
from lucy.store import rows
from lucy.store.sqlite.chunks import ChunkRow
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.statements import mapped
from lucy.store.sqlite.table import Queries

FORMAT, VERSION = "lucy-export", 1

# A table comes after those that it refers to.
EXPORTED: tuple[type[SQLModel], ...] = (
    rows.State,
    rows.Block,
    rows.UnsavedEdit,
    rows.InboxRow,
    rows.Record,
    rows.CallRow,
    rows.FileRow,
    rows.Blob,
    rows.Recalled,
    rows.Change,
    rows.Fact,
    rows.Restatement,
    rows.Unread,
    rows.Digest,
    rows.Undigested,
    rows.Entry,
    rows.OutboxRow,
    rows.Schedule,
    rows.Task,
    rows.Approval,
    rows.Handover,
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


class _Stretch(BaseModel):
    span: Literal["day", "week", "month"]
    first: date = Field(gt=date(1899, 1, 1), lt=date(2201, 1, 1))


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


def export_lines(database: Database) -> Generator[str, None, None]:
    with database.snapshot() as read:
        counters = read("SELECT name, seq FROM sqlite_sequence ORDER BY 1")
        last_ids = {name: last for name, last in counters if name in _MODELS and last}
        yield _line({"format": FORMAT, "version": VERSION, "last_ids": last_ids})
        count = 0
        for name, model in _MODELS.items():
            has_chunks = exists().where(col(ChunkRow.record_id) == rows.Record.id)
            query = select(model, has_chunks if name == "record" else literal(None))
            for row, indexed in read(query.order_by(*mapped(model).key)):
                count += 1
                extra = {"indexed": indexed} if name == "record" else {}
                yield _line({"table": name, "row": _exported(row)} | extra)
        yield _line({"rows": count})


def _exported(row: SQLModel) -> dict[str, Any]:
    columns = {name: getattr(row, name) for name in mapped(type(row)).names}
    # These describe the running daemon, not the agent, and settle by themselves.
    if isinstance(row, rows.Block):
        columns["shown"] = row.text
    elif isinstance(row, rows.Entry):
        del columns["reasoning_state"]
    elif isinstance(row, rows.State):
        columns["scrubbing"] = False
        del columns["erasures"]
    elif isinstance(row, rows.Blob):
        columns["data"] = base64.b64encode(row.data).decode()
    return columns


def _line(entry: object) -> str:
    return json.dumps(to_jsonable_python(entry), ensure_ascii=False) + "\n"


def validate(name: str, row: Mapping[str, Any]) -> SQLModel:
    if not (model := _MODELS.get(name)):
        raise InvalidInputError(f"the table {name[:60]!r} is unknown. Upgrade Lucy.")
    if unknown := row.keys() - model.model_fields.keys():
        raise InvalidInputError(f"{name} has no column {min(unknown)[:60]!r}. Upgrade Lucy.")
    if missing := [key for key in mapped(model).key if row.get(key) is None]:
        raise InvalidInputError(f"{name}.{missing[0]} is missing.")
    if model is rows.Blob:
        row = {**row, "data": _decoded(row.get("data"))}
    try:
        valid = model.model_validate(row)
        if isinstance(valid, rows.Digest | rows.Undigested):
            _Stretch.model_validate(valid, from_attributes=True)
        if isinstance(valid, rows.FileRow):
            valid.name = plain_name(valid.name)
        if isinstance(valid, rows.Lesson) and (shape := _DETAILS.get(valid.kind)):
            name += ".details"
            shape.model_validate_json(json.dumps(valid.details), strict=True)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        raise InvalidInputError(f"{name}.{problem['loc'][0]}: {problem['msg']}.") from None
    return valid


def _decoded(data: Any) -> bytes:
    try:
        return base64.b64decode(data, validate=True)
    except (TypeError, ValueError):
        raise InvalidInputError("blob.data is not base64.") from None


class Transfer(Queries):
    def is_untouched(self) -> bool:
        """Nothing has happened to the agent since it was made."""
        made = (col(rows.Change.author) == "lucy") & (col(rows.Change.reason) == "created")
        others = set(EXPORTED) - {rows.State, rows.Block, rows.Change}
        changed = self._db.first(select(rows.Change).where(~made))
        return not changed and not any(self._db.first(select(model)) for model in others)

    def holds(self, row: SQLModel) -> bool:
        """Records and changes are an agent's history. Other rows come and go as it lives on."""
        if not isinstance(row, rows.Record | rows.Change):
            return True
        own = self._db.get(type(row), row.id) if 0 < row.id < 2**63 else None
        same = {"time", "text"}
        return own is not None and own.model_dump(include=same) == row.model_dump(include=same)

    def clear(self, last_ids: Mapping[str, int]) -> None:
        """Ids that the agent has used stay used, even where their rows are gone."""
        with self._db.transaction():
            for model in reversed(EXPORTED):
                self._db.write(delete(model))
            self._db.write("DELETE FROM sqlite_sequence")
            for name in last_ids.keys() & _MODELS.keys():
                add = "INSERT INTO sqlite_sequence VALUES (:name, :last)"
                self._db.write(add, name=name, last=last_ids[name])

    def add(self, row: SQLModel) -> None:
        try:
            with self._db.plain_errors():
                self._db.save(row)
        except (sqlite3.Error, OverflowError, ValueError) as error:
            name = row.__tablename__
            raise InvalidInputError(f"this {name} row cannot be stored ({error}).") from None

    def is_whole(self) -> bool:
        return all(self._db.first(select(model)) for model in (rows.State, rows.Block))

    def replace_with(self, other: Database) -> None:
        """A copy of its pages, in one transaction."""
        with (
            self._db.plain_errors(),
            closing(other.connect()) as source,
            closing(self._db.connect()) as target,
        ):
            source.backup(target)
        if self._db.on_commit:
            self._db.on_commit(set(SQLModel.metadata.tables))
