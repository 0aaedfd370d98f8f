"""Keeping automatic recall from passing off an old truth as the current one."""

from collections.abc import Sequence

from lucy.memory.mind import Mind
from lucy.memory.search import Hit
from lucy.store.tables import Record


def brought_up_to_date(mind: Mind, hits: Sequence[Hit]) -> list[tuple[Record, str, bool]]:
    """Each record once, with the passage to show and whether it has been overtaken.

    A fact stands for the message it came from, since a person's own words are safer than a
    model's reading of them. An overtaken message is led by the one that replaced it.
    """
    facts, records = mind.store.facts, mind.store.records
    sources = [_source(mind, hit.record) for hit in hits]
    ended = [f for f in facts.from_messages([s.id for s in sources]) if f.until] if hits else []
    shown: dict[int, tuple[Record, str, bool]] = {}
    for hit, source in zip(hits, sources, strict=True):
        overtaken = [fact for fact in ended if fact.message_id == source.id]
        if source is not hit.record and not overtaken:
            shown.setdefault(source.id, (source, source.text, False))
        elif source is not hit.record:  # the fact holds, though the rest of its message does not
            shown.setdefault(hit.record.id, (hit.record, hit.excerpt, False))
        else:
            for fact in overtaken:
                latest = mind.archive.successors(fact)[-1]
                if not latest.until and (update := records.get(latest.message_id)):
                    shown.setdefault(update.id, (update, update.text, False))
            shown.setdefault(source.id, (source, hit.excerpt, bool(overtaken)))
    return list(shown.values())


def _source(mind: Mind, record: Record) -> Record:
    fact = mind.store.facts.get(record.id) if record.kind == "fact" else None
    return (fact and mind.store.records.get(fact.message_id)) or record
