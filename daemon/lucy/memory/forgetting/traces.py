"""Searching every file of a home for what was forgotten.

It runs as a process of its own: in the daemon, closing a SQLite file opened for reading would
drop the locks that SQLite holds on it.
"""

import codecs
import json
import re
import sqlite3
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from lucy.memory.forgetting.matcher import TextMatcher
from lucy.memory.forgetting.words import words
from lucy.store.sqlite.texts import texts_in

_BLOCK = 1 << 22
_OVERLAP = 1 << 16
_UNMISTAKABLE = 8  # bytes; a shorter text turns up by chance among vectors
_OPENING = 8  # words of a sentence
_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_SQLITE = b"SQLite format 3\0"
_PACKED = (
    b"PK\3\4",
    b"\x1f\x8b",
    b"%PDF",
    b"BZh9",
    b"\xfd7zXZ",
    b"\x28\xb5\x2f\xfd",
    b"7z\xbc\xaf",
)


@dataclass
class Search:
    home: str
    text: str | None = None
    parts: bool = False
    sentences: list[str] = field(
        default_factory=list
    )  # of an item or a source, and its identifiers
    scrubbed: list[str] = field(default_factory=list)  # databases that hold no deleted bytes


@dataclass
class Traces:
    """Paths are relative to the home."""

    holding: list[str] = field(default_factory=list)
    unsearched: list[str] = field(default_factory=list)  # unreadable, or compressed


async def find_traces(search: Search) -> Traces:
    import anyio  # the child has no use for it

    order = json.dumps(asdict(search)).encode()
    finished = await anyio.run_process([sys.executable, "-P", "-m", __name__], input=order)
    return Traces(**json.loads(finished.stdout))


class _Searcher:
    def __init__(self, search: Search) -> None:
        self._home = Path(search.home)
        self._scrubbed = {self._home / path for path in search.scrubbed}
        self._needle = TextMatcher(search.text, parts=search.parts) if search.text else None
        self._openings: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)
        for said in filter(None, map(words, search.sentences)):
            self._openings[said[0]].add(tuple(said[:_OPENING]))
        sample = (search.text or max(search.sentences, key=len)[:200]).strip()
        self._is_short = len(sample.encode()) < _UNMISTAKABLE
        self._spellings = {form.encode(errors="replace").lower() for form in _spellings(sample)}

    def run(self) -> Traces:
        traces = Traces()
        for path in self._paths(self._home, traces):
            name = str(path.relative_to(self._home))
            try:
                holds = self._holds(path.name) or (_is_plain_file(path) and self._file_holds(path))
            except FileNotFoundError:
                continue
            except (OSError, sqlite3.Error):
                holds = None
            if holds is not False:
                (traces.holding if holds else traces.unsearched).append(name)
        return traces

    def _paths(self, folder: Path, traces: Traces) -> Iterator[Path]:
        """Every path under the folder. Only links to agents' folders are followed."""
        try:
            inside = sorted(folder.iterdir())
        except OSError:
            traces.unsearched += [str(folder.relative_to(self._home))] * folder.exists()
            return
        for path in inside:
            yield path
            is_ours = self._home / "agents" in (path, folder)
            if path.is_dir() and (is_ours or not path.is_symlink()):
                yield from self._paths(path, traces)

    def _file_holds(self, path: Path) -> bool | None:
        """Whether the file holds the text, or None if it is compressed."""
        with path.open("rb") as file:
            start = file.read(4096)
            if start[:2] in _ENCODINGS or not (b"\0" in start or start.startswith(_PACKED)):
                encoding = _ENCODINGS.get(start[:2], "utf-8")
                return any(self._holds(one.decode(encoding, "replace")) for one in _blocks(file))
            is_clean = Path(re.sub(r"-(?:wal|shm)$", "", str(path))) in self._scrubbed
            is_clean |= any(one.parent / "chroma" in path.parents for one in self._scrubbed)
            if not (is_clean and self._is_short) and any(map(self._bytes_hold, _blocks(file))):
                return True
        if start.startswith(_SQLITE) and "chroma" not in path.parts[-2:]:
            # Its bytes may have a text in another spelling, or cut between two pages.
            return any(map(self._holds, texts_in(path)))
        return None if start.startswith(_PACKED) else False

    def _bytes_hold(self, block: bytes) -> bool:
        block = block.lower()
        found = [form for form in self._spellings if form in block]
        if self._is_short:
            return any(re.search(rb"\b%s\b" % re.escape(form), block) for form in found)
        return bool(found)

    def _holds(self, text: str) -> bool:
        if self._needle:
            return self._needle(text)
        said = words(text)
        return any(
            tuple(said[at : at + length]) in self._openings[word]
            for at, word in enumerate(said)
            if word in self._openings
            for length in range(1, _OPENING + 1)
        )


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and (path.name == "agent.db" or not path.is_symlink())


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    file.seek(0)
    carried = b""
    while block := file.read(_BLOCK):
        yield (carried := carried[-_OVERLAP:] + block)


def _spellings(text: str) -> set[str]:
    """As typed, and as a tool call's JSON would hold it."""
    cases = (text, text.lower(), text.upper(), text.title())
    forms = {unicodedata.normalize(form, case) for form in ("NFC", "NFD") for case in cases}
    escaped = (
        json.dumps(form, ensure_ascii=flag)[1:-1] for form in forms for flag in (True, False)
    )
    return set(chain(forms, escaped))


if __name__ == "__main__":
    print(json.dumps(asdict(_Searcher(Search(**json.load(sys.stdin))).run())))
