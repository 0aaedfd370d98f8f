"""Keeping a search from presenting a superseded fact, or a past event, as current."""

from collections.abc import Sequence
from dataclasses import replace

from lucy.memory.agent_memory import AgentMemory
from lucy.memory.answers import asked_in, with_answers, with_question
from lucy.memory.search import Hit, Revision
from lucy.memory.search.english import SMALL_TALK, STOP_WORDS
from lucy.memory.vocabulary import CLAUSE_END, clause_with, words
from lucy.prompts import Prompts

_UPDATES = "It updates another hit."


def with_updates(memory: AgentMemory, hits: Sequence[Hit]) -> list[Hit]:
    """Notes what has changed in each message, and puts the one that changed it before it."""
    records, shown = memory.store.records, dict[int, Hit]()
    notes: dict[tuple[str | None, str], int] = {}  # an earlier release kept every copy
    for hit in _revised(memory, hits):
        id, said = hit.record.id, (hit.record.speaker, hit.record.text)
        if hit.record.kind == "note" and notes.setdefault(said, id) != id:
            continue
        for revision in hit.revisions:
            if revision.new and (update := records.get(revision.new.message_id)):
                found = Hit(update, hit.score, update.text, hit.signals, reasons=(_UPDATES,))
                shown.setdefault(update.id, _revised(memory, [found])[0])
        shown.setdefault(hit.record.id, hit)
    return [with_question(records, hit) for hit in shown.values()]


def in_own_words(memory: AgentMemory, hits: Sequence[Hit]) -> list[Hit]:
    """Replaces each fact with the message it came from, unless part of that is superseded:
    a person's own words are safer than a model's reading of them. A question that has a short
    answer is replaced with that."""
    facts = memory.store.facts

    def traced(hit: Hit) -> Hit:
        fact = facts.get(hit.record.id) if hit.record.kind == "fact" else None
        source = memory.store.records.get(fact.message_id) if fact else None
        if not source or any(one.until for one in facts.from_messages([source.id])):
            return hit
        return replace(hit, record=source, excerpt=source.text)

    return with_answers(memory.store.records, [traced(hit) for hit in hits])


def still_true(hits: Sequence[Hit]) -> list[Hit]:
    """Without the clauses that are superseded, for a small model, which overlooks a remark."""
    kept = []
    for hit in hits:
        if not (stale := [one.old.value for one in hit.revisions if one.old.until]):
            kept.append(hit)
            continue
        gone = {clause_with(value, hit.excerpt) for value in stale}
        clauses = [
            clause
            for clause in CLAUSE_END.split(hit.excerpt)
            if clause not in gone and not any(words(value) <= words(clause) for value in stale)
        ]
        rest = ", ".join(filter(None, clauses))
        if not hit.question and len(words(rest) - STOP_WORDS - SMALL_TALK) > 1:
            over = tuple(one for one in hit.revisions if not one.old.until)
            kept.append(replace(hit, excerpt=rest, revisions=over))
    return kept


def remarks(prompts: Prompts, hit: Hit) -> str:
    """What a model must know to read the hit rightly. Forgetting goes by the ids that it cites."""
    if not (hit.question or hit.revisions):
        return ""
    asked = asked_in(hit.question.text) if hit.question else ""
    return prompts("remarks", question=hit.question, asked=asked, revisions=hit.revisions)


def cited(hit: Hit) -> list[int]:
    """The other records whose words its remarks show."""
    facts = (fact for one in hit.revisions for fact in (one.old, one.new) if fact)
    return [*(fact.id for fact in facts), *([hit.question.id] if hit.question else [])]


def _revised(memory: AgentMemory, hits: Sequence[Hit]) -> list[Hit]:
    facts, now = memory.store.facts, memory.clock()
    stated = facts.stated_in([hit.record.id for hit in hits]) if hits else []
    own = (facts.get(hit.record.id) for hit in hits if hit.record.kind == "fact")
    revisions: dict[int, list[Revision]] = {}
    for id, fact in (*stated, *((fact.id, fact) for fact in own if fact)):
        if fact.until or fact.is_over(now):
            latest = memory.archive.successors(fact)[-1]
            is_replaced = fact.until and not latest.until
            is_true_again = words(latest.value) == words(fact.value)
            # One message may be read as giving two homes, but its own words stand.
            if not (is_replaced and (is_true_again or latest.message_id == id)):
                revisions.setdefault(id, []).append(Revision(fact, latest if is_replaced else None))
    return [replace(hit, revisions=tuple(revisions.get(hit.record.id, ()))) for hit in hits]
