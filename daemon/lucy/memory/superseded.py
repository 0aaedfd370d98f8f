"""Keeping a search from presenting a superseded fact as the current one."""

from collections.abc import Sequence
from dataclasses import replace

from lucy.memory.agent_memory import AgentMemory
from lucy.memory.search import Hit
from lucy.store.rows import Fact


def with_updates(memory: AgentMemory, hits: Sequence[Hit]) -> list[Hit]:
    """Marks each superseded message as outdated, and puts the one that replaced it before it."""
    ended = _ended(memory, [hit.record.id for hit in hits])
    shown: dict[int, Hit] = {}
    for hit in hits:
        superseded = [fact for fact in ended if fact.message_id == hit.record.id]
        for fact in superseded:
            latest = memory.archive.successors(fact)[-1]
            if not latest.until and (update := memory.store.records.get(latest.message_id)):
                shown.setdefault(update.id, replace(hit, record=update, excerpt=update.text))
        shown.setdefault(hit.record.id, replace(hit, outdated=bool(superseded)))
    return list(shown.values())


def in_own_words(memory: AgentMemory, hits: Sequence[Hit]) -> list[Hit]:
    """Replaces each fact with the message it came from, unless part of that is superseded:
    a person's own words are safer than a model's reading of them."""

    def traced(hit: Hit) -> Hit:
        fact = memory.store.facts.get(hit.record.id) if hit.record.kind == "fact" else None
        source = memory.store.records.get(fact.message_id) if fact else None
        if not source or _ended(memory, [source.id]):
            return hit
        return replace(hit, record=source, excerpt=source.text)

    return [traced(hit) for hit in hits]


def _ended(memory: AgentMemory, message_ids: list[int]) -> list[Fact]:
    facts = memory.store.facts.from_messages(message_ids) if message_ids else []
    return [fact for fact in facts if fact.until]
