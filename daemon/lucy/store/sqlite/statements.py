"""SQLModel's statements, compiled once and run on a plain connection, with no ORM session.

Compiling takes about fifty times as long as running. So a statement that every turn runs is a
constant with `param`s in it, and any other is simply built where it is used.
"""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from operator import itemgetter
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import BindParameter, ClauseElement, ColumnElement, Select, UpdateBase, bindparam
from sqlalchemy.dialects import sqlite
from sqlalchemy.orm import class_mapper
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.types import TypeEngine
from sqlmodel import SQLModel, col, delete, func, insert, literal, select, update

# Literal SQL is for what SQLAlchemy cannot say, such as FTS5, a PRAGMA or the order of a join.
Statement = ClauseElement | str
Convert = Callable[[Any], Any]

STORED = "_stored"  # in a row's `vars`: its columns as they were last read or written

_DIALECT = sqlite.dialect(
    paramstyle="named", json_serializer=partial(json.dumps, ensure_ascii=False)
)


def param(name: str) -> BindParameter[Any]:
    """A value that is given by name each time that the statement is run."""
    return bindparam(name)


def among(column: Any, values: Iterable[object] | BindParameter[Any]) -> ColumnElement[bool]:
    """`IN`, for any number of values."""
    if not isinstance(values, BindParameter):
        if 0 < len(values := list(values)) < 10:  # quicker to run
            return col(column).in_(map(literal, values))
        values = literal(json.dumps(values))
    return col(column).in_(select(func.json_each(values).table_valued("value").c.value))


class Query:
    """A statement's SQL, and how its values are converted on the way in and out."""

    def __init__(self, statement: Statement) -> None:
        self._constants: dict[str, Any] = {}
        self._encoders: dict[str, Convert] = {}
        self._read = _reader(statement) if isinstance(statement, Select) else _plain
        self.writes = statement.table.description if isinstance(statement, UpdateBase) else None
        if isinstance(statement, str):
            self._sql = statement
            return
        compiled = statement.compile(dialect=_DIALECT)
        assert isinstance(compiled, SQLCompiler)
        assert not compiled.post_compile_params, "Use `among` in place of `in_`."
        self._sql = compiled.string
        for bound, name in compiled.bind_names.items():
            self._encoders[name] = _encoder(bound.type)
            if not bound.required:
                self._constants[name] = self._encoders[name](bound.effective_value)

    def run(self, connection: sqlite3.Connection, values: Mapping[str, Any]) -> sqlite3.Cursor:
        encoded = {name: self._encoders.get(name, _untyped)(values[name]) for name in values}
        return connection.execute(self._sql, self._constants | encoded)

    def rows(self, connection: sqlite3.Connection, values: Mapping[str, Any]) -> Iterator[Any]:
        return map(self._read, self.run(connection, values))


_literal = lru_cache(maxsize=256)(Query)
_compiled: WeakKeyDictionary[ClauseElement, Query] = WeakKeyDictionary()


def compiled(statement: Statement) -> Query:
    if isinstance(statement, str):
        return _literal(statement)
    if not (query := _compiled.get(statement)):
        query = _compiled[statement] = Query(statement)
    return query


class Mapped:
    """How the rows of one class are read, and the statements that all such classes need."""

    def __init__(self, model: type[SQLModel]) -> None:
        mapper = class_mapper(model)
        columns = dict(select(model).selected_columns.items())
        self.names = tuple(columns)
        self.key = tuple(column.name for column in mapper.primary_key)
        self._model = model
        self._encoders = {name: _encoder(column.type) for name, column in columns.items()}
        self._decoders = _decoders(columns)
        self._is_it = [column == param(f"_{column.name}") for column in mapper.primary_key]
        values = {name: param(name) for name in self.names}
        self.select = select(model).where(*self._is_it)
        self.insert = insert(model).values(values)
        self.upsert = sqlite.insert(model).values(values).on_conflict_do_update(set_=values)
        self.delete = delete(model).where(among(mapper.primary_key[0], param("keys")))
        self.update = cache(self._update)

    def identify(self, key: Sequence[object]) -> dict[str, object]:
        """The parameters by which `select` and `update` find a row."""
        return {f"_{name}": value for name, value in zip(self.key, key, strict=True)}

    def load(self, stored: Sequence[Any]) -> SQLModel:
        row: SQLModel = self._model.__new__(self._model)
        values = vars(row)
        values.update(zip(self.names, stored, strict=True))
        for name, decode in self._decoders:
            values[name] = decode(values[name])
        values[STORED] = stored
        return row

    def dump(self, row: SQLModel) -> tuple[Any, ...]:
        return tuple(encode(getattr(row, name)) for name, encode in self._encoders.items())

    def _update(self, *names: str) -> ClauseElement:
        return update(self._model).where(*self._is_it).values({name: param(name) for name in names})


mapped: Callable[[type[SQLModel]], Mapped] = cache(Mapped)


def _reader(statement: Select[Any]) -> Convert:
    """One thing selected comes by itself, and several as a tuple."""
    parts: list[Convert] = []
    start = 0
    for selected in statement.column_descriptions:
        if isinstance(model := selected["expr"], type):
            end = start + len(mapped(model).names)
            parts.append(partial(_row_at, mapped(model), slice(start, end)))
        else:
            end = start + 1
            decode = _decoder(selected["type"])
            parts.append(partial(_value_at, decode, start) if decode else itemgetter(start))
        start = end
    if len(parts) == 1:
        return mapped(model).load if isinstance(model, type) else parts[0]
    if all(isinstance(part, itemgetter) for part in parts):
        return tuple
    return lambda stored: tuple(part(stored) for part in parts)


def _row_at(table: Mapped, place: slice, stored: Sequence[Any]) -> SQLModel | None:
    """None where an outer join found no row."""
    return table.load(stored[place]) if any(one is not None for one in stored[place]) else None


def _value_at(decode: Convert, place: int, stored: Sequence[Any]) -> Any:
    return decode(stored[place])


def _plain(stored: Sequence[Any]) -> Any:
    return stored[0] if len(stored) == 1 else stored


def _untyped(value: object) -> object:
    """Several values go as a JSON array, for `json_each`."""
    several = hasattr(value, "__iter__") and not isinstance(value, str | bytes)
    return json.dumps(list(value)) if several else value  # type: ignore[call-overload]


def _encoder(kind: TypeEngine[Any]) -> Convert:
    return kind.dialect_impl(_DIALECT).bind_processor(_DIALECT) or _untyped


def _decoder(kind: TypeEngine[Any]) -> Convert | None:
    return kind.dialect_impl(_DIALECT).result_processor(_DIALECT, None)


def _decoders(columns: Mapping[str, ColumnElement[Any]]) -> list[tuple[str, Convert]]:
    return [(name, decode) for name, one in columns.items() if (decode := _decoder(one.type))]
