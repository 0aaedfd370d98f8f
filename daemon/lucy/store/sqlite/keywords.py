"""Searching by keyword, with FTS5."""

import sqlite3
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from lucy.store.sqlite.folding import as_phrase, as_words
from lucy.store.sqlite.table import Queries

Ids = NDArray[np.int64]


class Keywords(Queries):
    """Which chunks hold which words."""

    def add(self, id: int, text: str) -> None:
        add = "INSERT INTO chunk_words (rowid, words) VALUES (:id, :words)"
        self._db.write(add, id=id, words=as_words(text))

    def remove(self, id: int, text: str) -> None:
        drop = "INSERT INTO chunk_words (chunk_words, rowid, words) VALUES ('delete', :id, :words)"
        self._db.write(drop, id=id, words=as_words(text))

    def purge(self) -> None:
        """Rewrites the index, which until then still holds the words of removed chunks."""
        self._db.write("INSERT INTO chunk_words (chunk_words) VALUES ('optimize')")

    def holding(self, *phrases: str, prefix: bool = False) -> Ids:
        """The chunks in which the words of one of the phrases stand in a row, in id order."""
        query = "SELECT group_concat(rowid) FROM chunk_words WHERE chunk_words MATCH :any"
        wanted = " OR ".join(as_phrase(phrase, prefix=prefix) for phrase in phrases)
        ids = self._db.first(query, any=wanted)
        return np.fromstring(ids or "", dtype=np.int64, sep=",")

    def latest(self, phrase: str, limit: int) -> list[int]:
        query = "SELECT rowid FROM chunk_words(:phrase) ORDER BY rowid DESC LIMIT :limit"
        return self._db.all(query, phrase=as_phrase(phrase), limit=limit)


class Shortlist:
    """BM25 over a few thousand short texts, in memory."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        tokenizer = "porter unicode61 categories 'L* N* Co M*'"
        self._db.execute(f'CREATE VIRTUAL TABLE item USING fts5 (words, tokenize = "{tokenizer}")')
        rows = enumerate(map(as_words, texts))
        self._db.executemany("INSERT INTO item (rowid, words) VALUES (?, ?)", rows)

    def scores(self, terms: Iterable[str]) -> dict[int, float]:
        """By position, for the texts that hold any of the terms."""
        wanted = " OR ".join(map(as_phrase, terms))
        query = "SELECT rowid, -bm25(item) FROM item WHERE item MATCH ?"
        return dict(self._db.execute(query, [wanted])) if wanted else {}
