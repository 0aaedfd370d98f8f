"""Keeping automatic recall from passing off an old truth as the current one."""

from collections.abc import Iterator, Sequence

from lucy.memory.mind import Mind
from lucy.memory.search import Hit
from lucy.store.tables import Record


def brought_up_to_date(mind: Mind, hits: Sequence[Hit]) -> list[tuple[Record, str, bool]]:
    """Each record once, with the passage to show and whether it has been overtaken.

    A fact stands for the message it came from, since a person's own words are safer than a
    model's reading of them. An overtaken message is led by the one that replaced it.
    """
    shown: dict[int, tuple[Record, str, bool]] = {}
    for hit in hits:
        for record, passage, outdated in _versions(mind, hit):
            shown.setdefault(record.id, (record, passage, outdated))
    return list(shown.values())


def _versions(mind: Mind, hit: Hit) -> Iterator[tuple[Record, str, bool]]:
    facts, records = mind.store.facts, mind.store.records
    record, passage = hit.record, hit.excerpt
    if (fact := facts.get(record.id)) and (source := records.get(fact.message_id)):
        if any(sibling.until for sibling in facts.from_messages([source.id])):
            yield record, passage, False  # the rest of that message is no longer so
            return
        record, passage = source, source.text
    ended = [fact for fact in facts.from_messages([record.id]) if fact.until]
    for fact in ended:
        latest = mind.archive.successors(fact)[-1]
        if not latest.until and (update := records.get(latest.message_id)):
            yield update, update.text, False
    yield record, passage, bool(ended)
