"""Plain SQL, for statements that run too often or touch too many rows to pay for the ORM."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, cast

from sqlalchemy import ColumnElement
from sqlmodel import col, func, select

from lucy.store.sqlite.database import Database

EACH = "(SELECT value FROM json_each(?))"


@contextmanager
def driver(database: Database) -> Iterator[sqlite3.Connection]:
    """The connection of the current transaction, or of a new one."""
    with database.transaction() as session:
        yield cast(sqlite3.Connection, session.connection().connection.driver_connection)


def each(values: Iterable[object]) -> str:
    """The parameter of `EACH`, which takes any number of values."""
    return json.dumps(list(values))


def among(column: Any, values: Iterable[object]) -> ColumnElement[bool]:
    """`IN`, even for more values than a statement may have parameters."""
    if len(values := list(values)) <= 100:  # far quicker to build
        return col(column).in_(values)
    return col(column).in_(select(func.json_each(each(values)).table_valued("value").c.value))
