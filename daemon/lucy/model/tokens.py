"""Counting and cutting text by tokens, offline."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from lucy.model.litellm_compat import encoding

# Role markers and separators, a little above what any provider adds to a message.
MESSAGE_OVERHEAD = 6
# tiktoken panics on a very long run of one character.
_PIECE = 8192
_LONGEST_TOKEN = 128


@lru_cache(maxsize=4096)
def _count_piece(text: str) -> int:
    return len(encoding().encode_ordinary(text))


def count(text: str) -> int:
    if len(text) <= _PIECE:
        return _count_piece(text)
    return sum(_count_piece(text[at : at + _PIECE]) for at in range(0, len(text), _PIECE))


def clip(text: str, limit: int) -> str:
    """A long prefix of the text that has at most `limit` tokens."""
    if len(text) <= _PIECE and count(text) <= limit:
        return text
    kept = bytearray()
    room = limit
    for at in range(0, len(text), _PIECE):
        if room <= 0:
            break
        piece = encoding().encode_ordinary(text[at : at + _PIECE])[:room]
        kept += encoding().decode_bytes(piece)
        room -= len(piece)
    # The cut may fall inside a character, and a prefix may tokenise differently on its own.
    prefix = kept.decode(errors="ignore")
    while prefix and count(prefix) > limit:
        prefix = prefix[:-1]
    return prefix


def both_ends(text: str, limit: int, gap: str = " … ") -> str:
    """At most `limit` tokens of the start and the end, as a question may stand at either."""
    if clip(text, limit) == text:
        return text
    for room in range(limit - count(gap), 1, -2):  # the parts may count as more when joined
        start = clip(text, room // 2)
        joined = start + gap + _end(text[len(start) :], room - room // 2)
        if count(joined) <= limit:
            return joined
    return clip(text, limit)


def _end(text: str, limit: int) -> str:
    kept = b""
    for at in range(len(text), 0, -_PIECE):
        piece = encoding().encode_ordinary(text[max(0, at - _PIECE) : at])[-limit:]
        kept = encoding().decode_bytes(piece) + kept
        if (limit := limit - len(piece)) <= 0:
            break
    return kept.decode(errors="ignore")


def pages(text: str, limit: int) -> Iterator[str]:
    """Pieces of at most `limit` tokens that join back into the text."""
    at = 0
    while at < len(text):
        page = clip(text[at : at + limit * _LONGEST_TOKEN], limit) or text[at]
        yield page
        at += len(page)


def within(tokens: int, lines: Iterable[str]) -> list[str]:
    """The first lines that fit."""
    kept = []
    for line in lines:
        if (tokens := tokens - count(line) - 1) < 0:
            break
        kept.append(line)
    return kept
