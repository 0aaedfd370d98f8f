"""Cuts long text into overlapping pieces that an embedder can read whole."""

from lucy.memory.search import english
from lucy.store.rows import Record
from lucy.store.sqlite.chunks import Piece

SIZE = 800
OVERLAP = 160  # any string up to this long lies whole in some piece
_BREAKS = ("\n\n", "\n", ". ", "? ", "! ", "。", " ", ",")


def pieces_of(record: Record) -> list[Piece]:
    return [_piece(text, record.role) for text in split(record.text)]


def _piece(text: str, role: str | None) -> Piece:
    lower, asking = text.lower(), english.asking(text)
    return Piece(
        text,
        statement=role != "assistant" and asking < 1,
        asking=asking,
        personal=bool(english.FIRST_PERSON.search(lower)),
        timed=bool(english.TELLS_WHEN.search(lower)),
        names=bool(english.NAMES_SOMETHING.search(text)),
    )


def split(text: str) -> list[str]:
    pieces, start = [], 0
    while len(text) - start > SIZE:
        stop = _last_break(text, start + SIZE * 2 // 3, start + SIZE)
        pieces.append(text[start:stop])
        start = _last_break(text, stop - OVERLAP * 3 // 2, stop - OVERLAP)
    pieces.append(text[start:])
    return [piece for piece in pieces if piece.strip()]


def _last_break(text: str, earliest: int, latest: int) -> int:
    for mark in _BREAKS:
        if (found := text.rfind(mark, earliest, latest)) >= 0:
            return found + len(mark)
    return latest
