"""BM25 over a few thousand short texts, in memory."""

import sqlite3
from collections.abc import Iterable, Sequence

from lucy.store.sqlite.folding import as_words


class Shortlist:
    def __init__(self, texts: Sequence[str]) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute("CREATE VIRTUAL TABLE item USING fts5 (words, tokenize = 'porter')")
        rows = enumerate(map(as_words, texts))
        self._db.executemany("INSERT INTO item (rowid, words) VALUES (?, ?)", rows)

    def scores(self, terms: Iterable[str]) -> dict[int, float]:
        """By position, for the texts that hold any of the terms."""
        wanted = " OR ".join('"' + as_words(term).replace('"', " ") + '"' for term in terms)
        query = "SELECT rowid, -bm25(item) FROM item WHERE item MATCH ?"
        return dict(self._db.execute(query, [wanted])) if wanted else {}
