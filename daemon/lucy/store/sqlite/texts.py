"""Every text in any SQLite file, for a process that has no time to import the ORM."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

_COLUMNS = """
    SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND t.sql NOT LIKE 'CREATE VIRTUAL%' AND c.type != 'DATETIME'
"""


def texts_in(path: Path) -> Iterator[str]:
    # Without a log it is closed, and a reader that locked it would leave a log behind.
    mode = "mode=ro" if Path(f"{path.resolve()}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as connection:
        connection.text_factory = lambda data: data.decode(errors="replace")
        for names in connection.execute(_COLUMNS).fetchall():
            table, column = ('"' + name.replace('"', '""') + '"' for name in names)
            query = f"SELECT {column} FROM {table} WHERE typeof({column}) = 'text'"
            rows = connection.execute(query)
            while some := rows.fetchmany(200):
                yield "\0".join(text for (text,) in some)
