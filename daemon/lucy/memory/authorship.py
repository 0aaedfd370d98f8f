"""Who wrote each part of core memory, and when. Every release has kept each version's author.

A line is the owner's once a change of theirs has brought it in: by typing it, editing any word of
it, importing it, or putting it back with an undo. A line that they only left standing is not.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from lucy.memory.cause import CREATED
from lucy.memory.clauses import Clause, clauses_of
from lucy.store.rows import Change


@dataclass(frozen=True)
class Edit:
    change: Change
    removed: list[str]  # lines
    added: list[str]

    def new_clauses(self) -> list[Clause]:
        old = {clause.key for line in self.removed for clause in clauses_of(line)}
        return [one for line in self.added for one in clauses_of(line) if one.key not in old]


def edits_in(history: Sequence[Change]) -> Iterator[Edit]:
    """`history` is newest first, as it is stored, and the edits come oldest first."""
    lines: defaultdict[str | None, dict[str, None]] = defaultdict(dict)
    for change in reversed(history):
        before = lines[change.block]
        after = lines[change.block] = dict.fromkeys(filter(None, (change.text or "").split("\n")))
        yield Edit(
            change, [x for x in before if x not in after], [x for x in after if x not in before]
        )


class Authorship:
    def __init__(self, history: Sequence[Change]) -> None:
        self._owners: dict[str, datetime] = {}  # by clause
        self._agents: dict[str, datetime] = {}
        for edit in edits_in(history):
            self.note(edit)

    def note(self, edit: Edit) -> None:
        change, time = edit.change, edit.change.time
        new = dict.fromkeys((clause.key for clause in edit.new_clauses()), time)
        if change.author == "owner" or change.reason == CREATED:
            for clause in (clause for line in edit.added for clause in clauses_of(line)):
                since = self._owners.get(clause.key) or self._agents.get(clause.key, time)
                self._owners[clause.key] = new.get(clause.key, since)
        elif change.author == "lucy" and edit.removed:  # the rest of the clause is no newer for it
            kept = {clause.key for line in edit.added for clause in clauses_of(line)}
            gone = {clause.key for line in edit.removed for clause in clauses_of(line)} - kept
            self._agents |= dict.fromkeys(
                new, min((self._agents.get(key, time) for key in gone), default=time)
            )
        else:
            self._agents |= new

    def by_owner(self, clause: Clause) -> datetime | None:
        return self._owners.get(clause.key)

    def by_agent(self, clause: Clause, value: str = "") -> datetime | None:
        """None if the clause is the owner's, or if the agent only added to their `value`."""
        value = value.casefold() or clause.key
        if any(value in own and own in clause.key for own in self._owners):
            return None
        return self._agents.get(clause.key)

    def is_agents(self, line: str) -> bool:
        found = clauses_of(line)
        has_owners = any(own in one.key for one in found for own in self._owners if " " in own)
        return bool(found) and not has_owners and all(map(self.by_agent, found))
