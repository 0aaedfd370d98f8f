"""What is left of each record, reading only what was said in it and not Lucy's own framing."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

from lucy.memory.forgetting.words import cut, lost, sentence_spans, words
from lucy.store.sqlite.erasure import Row

Redact = Callable[[str], str]

# How the search tools head each item that they quote.
_HEADING = re.compile(r"^(#(\d+) \d{4}-\d\d-\d\d (.*?): )", re.MULTILINE)
# What Lucy itself puts before a fact, a reminder or a question for the owner.
_FRAMES = {
    "fact": re.compile(r"(?:user's )?"),
    "notice": re.compile(r"(?:\[.*?: (?:it was set for .*?: )?)?"),
}


@dataclass(frozen=True)
class Leftover:
    """A sentence that is listed, and erased only on request."""

    place: str  # a record's kind, or such as "block human"
    id: int | None
    text: str


class Sentences:
    """Some sentences, recognised whatever their case and punctuation."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._texts: dict[str, str] = {}
        for text in texts:
            self.add(text)

    def __bool__(self) -> bool:
        return bool(self._texts)

    @property
    def texts(self) -> Iterable[str]:
        return self._texts.values()

    def add(self, text: str) -> None:
        self._texts[_plain(text)] = text

    def redact(self, text: str) -> str:
        spans = sentence_spans(text) if self._texts else ()
        return cut(text, [span for span in spans if _plain(text[slice(*span)]) in self._texts])


def _plain(sentence: str) -> str:
    return " ".join(words(sentence)) or sentence.strip()


class Quote(NamedTuple):
    id: int | None  # None for the part of a result before any heading
    origin: str
    heading: str
    text: str

    @property
    def ids(self) -> set[int]:
        """Its own record's, and those that the remarks on it quote."""
        return {self.id, *map(int, re.findall(r"\(#(\d{1,18})\b", self.text))} if self.id else set()


def quotes(result: str) -> Iterator[Quote]:
    first, *rest = _HEADING.split(result)
    yield Quote(None, "", "", first)
    for at in range(0, len(rest), 4):
        heading, id, origin, text = rest[at : at + 4]
        yield Quote(int(id), origin, heading, text)


def redact_arguments(arguments: str, redact: Redact) -> str:
    """A call's JSON stays JSON, and the names of its parameters are left alone."""

    def redacted(value: object, *, top: bool = False) -> object:
        if isinstance(value, dict):
            return {k: redacted(v) for k, v in value.items() if top or redact(k) == k}
        if isinstance(value, list):
            return [redacted(item) for item in value]
        if isinstance(value, str):  # `use_tool` may be given another call's JSON as a string
            return redact_arguments(value, redact) if value.startswith('{"') else redact(value)
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return "" if is_number and not redact(str(value)) else value

    try:
        parsed = json.loads(arguments, strict=False)
        left = redacted(parsed, top=True)
    except (ValueError, RecursionError):
        return arguments if redact(arguments) == arguments else "{}"
    return arguments if left == parsed else json.dumps(left, ensure_ascii=False)


def redact_record(kind: str, text: str, redact: Redact) -> str:
    if kind == "call":
        name, _, arguments = text.partition(" ")
        left = redact_arguments(arguments, redact)
        return text if left == arguments else f"{name} {left}"
    if kind in _FRAMES and (frame := _FRAMES[kind].match(text)):
        left = redact(text[frame.end() :])
        if kind == "fact":
            return text if frame[0] + left == text else ""
        return left and frame[0] + left
    if kind != "result":
        return redact(text)
    parts = []
    for quote in quotes(text):
        if (left := redact(quote.text)) == quote.text:
            parts.append(quote.heading + left)
        elif left:
            parts.append(f"{quote.heading}{left}\n")
    return text if (joined := "".join(parts)) == text else joined.rstrip()


def said_in(kind: str, text: str) -> str:
    """The parts of a record that `redact_record` looks at, one to a line."""
    parts = []

    def note(part: str) -> str:
        parts.append(part)
        return part

    redact_record(kind, text, note)
    return "\n".join(parts)


def lead_of(kind: str, source: str | None) -> str:
    """The file's name, which an import puts before a passage. Alone, it is not worth keeping."""
    return PurePath(source or "").stem if kind == "document" else ""


class Cuts:
    """The records that lose text, and what is left of each. One with nothing left is deleted."""

    def __init__(self) -> None:
        self.rows: dict[int, Row] = {}  # as they are now
        self.left: dict[int, str] = {}

    def text(self, row: Row) -> str:
        return self.left.get(row.id, row.text)

    def leave(self, row: Row, text: str) -> None:
        if text != self.text(row):
            self.rows[row.id] = row
            self.left[row.id] = "" if text == lead_of(row.kind, row.source) else text

    def redact(self, row: Row, redact: Redact) -> None:
        self.leave(row, redact_record(row.kind, self.text(row), redact))

    def drop_quotes(self, row: Row, unwanted: Callable[[Quote], bool]) -> None:
        """A quotation may have been cut short anywhere, so the whole of it is dropped."""
        found = list(quotes(self.text(row)))
        kept = [quote for quote in found if not (quote.id and unwanted(quote))]
        if len(kept) < len(found):
            self.leave(row, "".join(quote.heading + quote.text for quote in kept).rstrip())

    def lost(self, id: int) -> list[str]:
        row = self.rows[id]
        left = self.left[id] or lead_of(row.kind, row.source)
        return lost(row.text, left, wrapped=row.kind == "document")
