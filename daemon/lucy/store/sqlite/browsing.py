"""The archive a page at a time. Each query follows an index, so its cost is that of the page."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from lucy.store.rows import PAST, Record
from lucy.store.sqlite.folding import fold
from lucy.store.sqlite.table import LARGEST_ID, Queries

MOST_COUNTED = 1000
_MOST_WORDS = 8
_OWN = "user"  # the subject that is listed first

# The condition is spelt as the index has it, or SQLite would not see that the index applies.
_FILES = """
    record r INDEXED BY record_file
    WHERE (kind IN ('document', 'past_document') OR (kind = 'message' AND source IS NOT NULL))
"""
_FILE = "coalesce(source, '')"
_FACTS = """
    fact f INDEXED BY fact_subject CROSS JOIN record r ON r.id = f.id
    WHERE (until IS NULL) = :current
"""
_CORRECTIONS = """
    SELECT c.record_id, c.replaced_id
    FROM change c INDEXED BY change_replaced CROSS JOIN record r ON r.id = c.record_id
    WHERE c.replaced_id IS NOT NULL AND c.record_id > c.replaced_id AND r.source = :source
"""


@dataclass(frozen=True)
class Selection:
    kind: str  # fact, note, document or digest
    retired: bool = False
    matching: str = ""  # each of its words must occur, whatever its case and accents


class Browsing(Queries):
    """Facts are grouped by their subject. Passages, and imported messages, by their file."""

    def groups(self, wanted: Selection, after: str | None, limit: int) -> list[str]:
        rows, name, values = _grouped(wanted)
        following = f"SELECT {name} FROM {rows} AND {name} {{}} :after ORDER BY {name} LIMIT 1"
        names: list[str] = []
        if wanted.kind == "fact":
            if after is None and self.count(wanted, _OWN):
                names.append(_OWN)
            after = None if after == _OWN else after
        while len(names) < limit:
            hop = following.format(">=" if after is None else ">")
            if (after := self._db.first(hop, after=after or "", **values)) is None:
                break
            if (wanted.kind, after) != ("fact", _OWN):
                names.append(after)
        return names

    def count(self, wanted: Selection, group: str) -> int:
        """Over `MOST_COUNTED`, it is one more than that."""
        rows, name, values = _grouped(wanted)
        some = f"SELECT 1 FROM {rows} AND {name} = :name LIMIT {MOST_COUNTED + 1}"
        return int(self._db.first(f"SELECT count(*) FROM ({some})", name=group, **values))

    def in_group(self, wanted: Selection, group: str, after: int | None, limit: int) -> list[int]:
        """Facts come newest first, and the parts of a file in order."""
        rows, name, values = _grouped(wanted)
        rows += f" AND {name} = :name"
        values |= {"name": group, "limit": limit}
        if wanted.kind == "fact":
            query = f"SELECT f.id FROM {rows} AND f.id < :after ORDER BY f.id DESC LIMIT :limit"
            return self._db.all(query, after=after or LARGEST_ID, **values)
        firsts = self._first_versions(group)

        def place(id: int) -> tuple[int, int]:
            return firsts.get(id, id), id

        start = place(after or 0)
        values |= {"after": start[0], "limit": limit + len(firsts), "moved": json.dumps([*firsts])}
        following = (
            f"SELECT id FROM {rows} AND kind = :one AND id > :after ORDER BY id LIMIT :limit"
        )
        moved = (
            f"SELECT id FROM {rows} AND kind = :one AND id IN (SELECT value FROM json_each(:moved))"
        )
        found = {
            id
            for query in ((following, moved) if firsts else (following,))
            for one in _kinds(wanted)
            for id in self._db.all(query, one=one, **values)
        }
        return sorted((id for id in found if place(id) > start), key=place)[:limit]

    def passages_with(self, passage: Record) -> list[int]:
        """It and the current passages of its document, in order."""
        firsts = self._first_versions(passage.source or "")
        query = "SELECT id FROM record WHERE thread = :thread AND +kind = 'document'"
        ids = {passage.id, *self._db.all(query, thread=passage.thread)}
        return sorted(ids, key=lambda id: (firsts.get(id, id), id))

    def _first_versions(self, source: str) -> dict[int, int]:
        """A corrected passage has a new id, and takes the place of its first version."""
        firsts: dict[int, int] = {}
        for new, old in sorted(map(tuple, self._db.all(_CORRECTIONS, source=source))):
            firsts[new] = firsts.get(old, old)
        return firsts

    def latest(
        self, wanted: Selection, after: tuple[str, int] | None, limit: int
    ) -> list[tuple[str, int]]:
        """The time, as SQLite has it, and the id of each."""
        holds, values = _holding("text", wanted.matching)
        time, id = after or ("~", 0)
        query = f"""
            SELECT time, id FROM record INDEXED BY record_time
            WHERE kind = :kind AND (time, id) < (:time, :id) {holds}
            ORDER BY time DESC, id DESC LIMIT :limit
        """
        return self._db.all(query, kind=_kinds(wanted)[0], time=time, id=id, limit=limit, **values)


def _kinds(wanted: Selection) -> list[str]:
    if wanted.retired:
        return [PAST + wanted.kind]
    return [wanted.kind, "message"] if wanted.kind == "document" else [wanted.kind]


def _grouped(wanted: Selection) -> tuple[str, str, dict[str, object]]:
    """The rows, the name of a row's group, and the values that they need."""
    if wanted.kind == "fact":
        holds, values = _holding("r.text", wanted.matching)
        return _FACTS + holds, "subject", values | {"current": not wanted.retired}
    holds, values = _holding(f"{_FILE} || ' ' || text", wanted.matching)
    state = "=" if wanted.retired else "!="
    return f"{_FILES} AND +kind {state} 'past_document' {holds}", _FILE, values


def _holding(text: str, matching: str) -> tuple[str, dict[str, object]]:
    words = matching.replace("\0", " ").split()[:_MOST_WORDS]
    patterns: dict[str, object] = {
        f"word{n}": f"*{''.join(map(_any_form, word))}*" for n, word in enumerate(words)
    }
    return "".join(f" AND {text} GLOB :{name}" for name in patterns), patterns


def _any_form(char: str) -> str:
    """SQLite's own LIKE knows the cases of ASCII alone, and no accents."""
    if forms := _forms().get(fold(char)):
        return f"[{forms}]"
    return f"[{char}]" if char in "*?[" else char


@cache
def _forms() -> dict[str, str]:
    """Of the Latin, Greek and Cyrillic letters."""
    forms: defaultdict[str, str] = defaultdict(str)
    for char in filter(str.isalpha, map(chr, [*range(0x530), *range(0x1E00, 0x1F00)])):
        forms[fold(char)] += char
    return dict(forms)
