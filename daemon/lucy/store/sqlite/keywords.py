"""The FTS5 index: which chunks hold which words."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import driver
from lucy.store.sqlite.folding import as_words

Ids = NDArray[np.int64]


class Keywords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, texts: Iterable[tuple[int, str]]) -> None:
        with driver(self._database) as db:
            db.executemany(
                "INSERT INTO chunk_words (rowid, words) VALUES (?, ?)",
                [(id, as_words(text)) for id, text in texts],
            )

    def remove(self, texts: Iterable[tuple[int, str]]) -> None:
        with driver(self._database) as db:
            db.executemany(
                "INSERT INTO chunk_words (chunk_words, rowid, words) VALUES ('delete', ?, ?)",
                [(id, as_words(text)) for id, text in texts],
            )

    def purge(self) -> None:
        """Rewrites the index, which until then still holds the words of removed chunks."""
        with driver(self._database) as db:
            db.execute("INSERT INTO chunk_words (chunk_words) VALUES ('optimize')")

    def holding(self, phrase: str, *, prefix: bool = False) -> Ids:
        """The chunks in which the phrase's words stand in a row, in id order."""
        quoted = '"' + as_words(phrase).replace('"', " ") + ('" *' if prefix else '"')
        query = "SELECT group_concat(rowid) FROM chunk_words WHERE chunk_words MATCH ?"
        [(ids,)] = self._database.rows(query, quoted)
        return np.fromstring(ids or "", dtype=np.int64, sep=",")
