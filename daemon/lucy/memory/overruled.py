"""What the owner writes in core memory outweighs what was said before it.

Core memory has no dates, so a small model takes any dated message for the later word.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from lucy.memory.agent_memory import AgentMemory
from lucy.memory.authorship import Authorship
from lucy.memory.clauses import Clause, all_clauses, stated_in, subject_of, without_all
from lucy.memory.search import Hit
from lucy.memory.search.english import FIRST_PERSON, SMALL_TALK, STOP_WORDS
from lucy.memory.vocabulary import clause_with, is_named, vocabulary, words

Written = list[tuple[Clause, datetime]]
Topic = tuple[str, str]  # a subject and an attribute


def owners_clauses(memory: AgentMemory) -> Written:
    """Each with the time of its writing."""
    authors = Authorship(memory.store.changes.of_blocks())
    texts = (block.text for block in memory.store.blocks.all() if block.name != "persona")
    clauses = (clause for text in texts for clause in all_clauses(text))
    return [(clause, time) for clause in clauses if (time := authors.by_owner(clause))]


def not_overruled(memory: AgentMemory, hits: Sequence[Hit], written: Written) -> list[Hit]:
    """Without the clauses that give another value for something which has only one."""
    latest = {topic: (value, time) for one, time in written for topic, value in _values(one)}
    kept = []
    for hit in hits:
        gone = set()
        for key, topic, value in _told(memory, hit) if latest else ():
            right, since = latest.get(topic, (value, hit.record.time))
            is_other = (words(value) & words(right)) <= {"dr", "mr", "mrs", "ms"}
            gone |= {key} if is_other and hit.record.time <= since else set()
        rest = without_all(hit.excerpt, gone)
        if not gone or len(words(rest) - STOP_WORDS - SMALL_TALK) > 1:
            kept.append(replace(hit, excerpt=rest))
    return kept


def _values(clause: Clause) -> list[tuple[Topic, str]]:
    known, found = vocabulary(), []
    for attribute, value in stated_in(clause.text):
        if known.has_one_value(attribute) or (is_named(value) and not known.is_lasting(attribute)):
            subject = subject_of(clause, clause.start + clause.text.index(value))
            found.append((("user" if subject in attribute else subject, attribute), value))
    return found


def _told(memory: AgentMemory, hit: Hit) -> list[tuple[str, Topic, str]]:
    """What the user says in it of their own life, clause by clause."""
    if hit.record.speaker not in (None, "user") or hit.record.kind == "document":
        return []
    clauses = list(all_clauses(hit.excerpt))
    is_personal = FIRST_PERSON.search(hit.excerpt.lower())
    told = [(one.key, *said) for one in clauses if is_personal for said in _values(one)]
    facts = memory.store.facts
    for fact in filter(None, [facts.get(hit.record.id), *facts.from_messages([hit.record.id])]):
        if vocabulary().has_one_value(fact.attribute):
            part = words(clause_with(fact.value, hit.excerpt))
            keys = [one.key for one in clauses if words(one.text) & part & words(fact.value)]
            told += [(key, (fact.subject, fact.attribute), fact.value) for key in keys]
    return told
