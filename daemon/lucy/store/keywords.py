"""The FTS5 index: which chunks hold which words."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from lucy.store.database import Database
from lucy.store.driver import driver

Ids = NDArray[np.int64]

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where spaces do not mark off words.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\U00020000-\U0003ffff"
)
_UNSPACED = re.compile(f"[{UNSPACED}]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})


def fold(text: str) -> str:
    """Without case or accents. Removal replays this, so a change to it needs a reindex."""
    if not text.isascii():
        bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
        text = unicodedata.normalize("NFC", bare).translate(_PLAIN)
    return text.lower().replace("\0", " ")


def as_words(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", fold(text))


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
