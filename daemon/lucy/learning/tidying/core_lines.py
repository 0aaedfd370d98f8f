"""Bringing the agent's own lines of core memory in step with the facts. In doubt, a line stays."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from anyio.to_thread import run_sync

from lucy.agent.deps import AgentDeps
from lucy.agent.guided.grounding import absent, subject_words
from lucy.learning.tidying.promotion import as_line, is_peoples
from lucy.learning.tidying.rewording import gist, place_of, with_value, without_value
from lucy.memory.authorship import Authorship
from lucy.memory.cause import cited_by, following
from lucy.memory.clauses import (
    Clause,
    all_clauses,
    clauses_of,
    is_same_sentence,
    stated_in,
    subject_of,
    without,
)
from lucy.memory.vocabulary import clause_with, is_named, sentence_with, vocabulary, words
from lucy.model.tokens import count
from lucy.store.rows import PAST, Block, Change, Fact

MOST_AT_ONCE = 50
_FILLER = {"user", "currently", "current", "still", "year", "years", "old"}


@dataclass(frozen=True)
class _Mend:
    old: str  # a line
    new: str
    record_id: int  # the fact that it follows


async def keep_core_in_step(deps: AgentDeps) -> None:
    core = deps.memory.core
    for _ in range(MOST_AT_ONCE if deps.settings.background.tidy else 0):
        blocks = core.blocks()
        if not (found := await run_sync(_Core(deps, blocks).next_edit)):
            return
        block, text, record_id = found
        await deps.store.database.writable()
        if core.blocks().get(block.name) == block:  # else the owner has edited it meanwhile
            core.write(block, text, following(record_id))


class _Core:
    def __init__(self, deps: AgentDeps, blocks: dict[str, Block]) -> None:
        self._deps, self._store, self._blocks = deps, deps.store, blocks

    def next_edit(self) -> tuple[Block, str, int] | None:
        """One fact's change to one line, so that each can be undone."""
        for block in self._blocks.values():
            if block.read_only or block.name == "persona" or not block.text:
                continue
            lines = block.text.split("\n")
            most = max(self._deps.budget.block_limit(block), count(block.text))
            for mend in (*self._of_promoted(lines), *self._of_past(block), *self._of_news(block)):
                at = lines.index(mend.old)
                text = "\n".join([*lines[:at], *filter(None, [mend.new]), *lines[at + 1 :]])
                if mend.new != mend.old and count(text) <= most + 10:
                    return block, text, mend.record_id
        return None

    def _of_promoted(self, lines: list[str]) -> Iterator[_Mend]:
        for record in filter(None, map(self._store.records.get, self._cited)):
            line = as_line(record)
            if record.kind.startswith(PAST) and line in lines and self._authors.is_agents(line):
                fact = self._store.facts.get(record.id)
                latest = self._deps.memory.archive.successors(fact)[-1] if fact else None
                if latest and not latest.until and self._is_told(latest):
                    new = self._store.records.get(latest.id)
                    yield _Mend(line, as_line(new) if new else "", latest.id)
                else:
                    yield _Mend(line, "", record.id)

    def _of_past(self, block: Block) -> Iterator[_Mend]:
        """The line gives the value of a fact that has since changed or ended."""
        text = block.text.casefold()
        for old in self._store.facts.ended():
            if not old.until or gist(old.value).casefold() not in text:
                continue
            latest = self._deps.memory.archive.successors(old)[-1]
            current = self._store.facts.current(old.subject, old.attribute)
            if any(words(gist(old.value)) <= words(one.value) for one in current):
                continue
            for line in block.text.split("\n"):
                for place in place_of(old.value, line):
                    if self._is_told(latest) and self._is_about(place, old):
                        yield from self._mend(block, place, latest, old.until)

    def _of_news(self, block: Block) -> Iterator[_Mend]:
        """The line's own value never became a fact, but a later fact was told as a change."""
        known = vocabulary()
        for clause in all_clauses(block.text):
            for attribute, value in stated_in(clause.text):
                if not known.has_one_value(attribute):
                    continue
                for place in place_of(value, clause.line):
                    subject = subject_of(clause, place.start, self._names)
                    facts = self._store.facts.current(subject, attribute)
                    if len(facts) != 1 or not clause.start <= place.start < clause.stop:
                        continue
                    new, held = words(facts[0].value), words(clause.line)
                    said = self._store.records.get(facts[0].message_id)
                    if not said or not is_peoples(self._deps, said) or words(value) & new:
                        continue
                    sentence = sentence_with(facts[0].value, said.text)
                    is_news = known.has("change", sentence) or known.has("fresh_start", sentence)
                    if is_news and not new <= held:
                        yield from self._mend(block, place, facts[0], said.time)

    def _mend(self, block: Block, place: Clause, fact: Fact, changed: datetime) -> Iterator[_Mend]:
        """Only the agent's words change, and only if it wrote them before the change was told."""
        parts = _overlapping(place)
        times = [
            self._authors.by_agent(part, place.text if len(parts) == 1 else "") for part in parts
        ]
        if not parts or not all(time and time <= changed for time in times):
            return
        clause = Clause(place.line, parts[0].start, parts[-1].stop)
        if fact.until:
            is_users = fact.subject == "user"
            line = without_value(place, clause, fact.attribute, is_users=is_users)
        elif words(gist(fact.value)) <= words(clause.text):
            return
        else:
            line = with_value(place, clause, fact.attribute, fact.value)
            others = {one.key for one in all_clauses(block.text)}
            new = [one for one in clauses_of(line) if one.start == clause.start]
            if fact.subject == "user" and new and new[0].key in others and " " in new[0].key:
                line = without(new[0])  # the agent added the news, and left the old
        if line is not None:
            yield _Mend(place.line, line, fact.id)

    def _is_about(self, place: Clause, fact: Fact) -> bool:
        """Not "grew up in Derby", "her sister lives in Derby" or "supports Derby County"."""
        known, said = vocabulary(), self._store.records.get(fact.message_id)
        if not said or not (parts := _overlapping(place)):
            return False
        subject = subject_of(parts[0], place.start, self._names)
        is_label = fact.subject == "user" and known.mentions(fact.attribute, subject)
        if subject != fact.subject and not is_label:
            return False
        around = place.line[parts[0].start : place.start] + place.line[place.stop : parts[-1].stop]
        if not subject_words(around) - _FILLER and (
            is_named(place.text[1:] if place.start == 0 else place.text.strip("0123456789"))
            or not known.has_one_value(fact.attribute)
        ):
            around = _head_of_list(parts[0]) or around
        around = re.sub(r"\([^()]*\)|\bsince \w+", " ", around)
        if any(known.has(kind, around) for kind in ("not_now", "denial", "ending")):
            return False
        rest = subject_words(around) - _FILLER - self._names - words(subject)
        told = f"{fact.attribute} {clause_with(fact.value, said.text)}"
        return known.mentions(fact.attribute, around, as_label=True) or not absent(rest, told)

    def _is_told(self, fact: Fact) -> bool:
        said = self._store.records.get(fact.message_id)
        return bool(said and is_peoples(self._deps, said))

    @cached_property
    def _history(self) -> list[Change]:
        return self._store.changes.of_blocks()

    @cached_property
    def _authors(self) -> Authorship:
        return Authorship(self._history)

    @cached_property
    def _cited(self) -> set[int]:
        return set(filter(None, map(cited_by, self._store.changes.of_blocks("lucy"))))

    @cached_property
    def _names(self) -> set[str]:
        """The words of the user's own name."""
        values = [fact.value for fact in self._store.facts.current("user", "name")]
        for clause in all_clauses(self._blocks["human"].text):
            if subject_of(clause, clause.stop - 1) == "user":
                values += [value for what, value in stated_in(clause.text) if what == "name"]
        return words(" ".join(values))


def _overlapping(place: Clause) -> list[Clause]:
    return [c for c in clauses_of(place.line) if c.start < place.stop and place.start < c.stop]


def _head_of_list(item: Clause) -> str:
    """In "Has visited Rome, Bern and Graz", Graz is only a place that was visited."""
    for clause in reversed(clauses_of(item.line)):
        if clause.stop <= item.start and is_same_sentence(clause, item) and " " in clause.text:
            return clause.text.rpartition(" ")[0]
    return ""
