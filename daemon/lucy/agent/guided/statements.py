"""Finding a note that answers in so many words, as "my name is Ana" does "what's my name?"."""

import re
from collections.abc import Sequence

from lucy.agent.guided.wording import direct
from lucy.memory.clauses import clauses_of
from lucy.memory.search import Hit
from lucy.store.sqlite.folding import fold

_THING = r"(?P<thing>(?:my|our|the) [\w'\u2019 -]+?)"
_ASKED = re.compile(rf"(?:\w+,? )?wh\w+?(?:['\u2019]?s| is| are) {_THING}(?: again)?\W*")
_STATED = re.compile(rf"(?:\w+ )?{_THING} (?:is|are) (?!not\b|no\b)(?P<named>called |named )?.+")


def statement_for(question: str, hits: Sequence[Hit]) -> str | None:
    """Its line. Only the latest note counts, as it may overrule an earlier one in other words."""
    asked = _ASKED.fullmatch(fold(direct(question)))
    if not (asked and hits and hits[-1].record.role == "user"):
        return None
    for line in hits[-1].excerpt.splitlines():
        stated = (_STATED.fullmatch(fold(clause.text)) for clause in clauses_of(line))
        things = (_words(f"{one['thing']} {one['named'] or ''}") for one in stated if one)
        if "?" not in line and _words(asked["thing"]) in things:
            return line
    return None


def _words(thing: str) -> list[str]:
    """The same for "the name of my dog", "my dog's name" and "my dog called"."""
    owner_first = " ".join(reversed(thing.split(" of ")))
    words = re.findall(r"\w+", re.sub(r"['\u2019]s\b", "", owner_first))
    return ["name" if one in ("called", "named") else one for one in words if one != "the"]
