"""What one hit leads to: a name to more that was said of it, and a fact to its message."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lucy.memory.search.names import names_in
from lucy.memory.search.query import Query
from lucy.model.embeddings import Embedding
from lucy.store.sqlite.chunks import Chunk, Scope
from lucy.store.sqlite.folding import fold

if TYPE_CHECKING:
    from lucy.memory.index import Index

LEADERS = 2  # hits whose names are followed
MOST_NAMES = 3
MENTIONS = 100  # the latest, for each name
SAMPLE, KEPT = 8, 2  # of those most like the query


def through_names(
    index: "Index", query: Query, embedding: Embedding | None, scope: Scope, found: Sequence[Chunk]
) -> list[Chunk]:
    """For "Where does my sister live?", "Ana is my sister" leads to "Ana moved to Porto"."""
    more: list[Chunk] = []
    known, scope = {chunk.record_id for chunk in found}, replace(scope, statements_only=True)
    for name in _new_names(query, found)[:MOST_NAMES]:
        ids = index.chunks.keywords.latest(name, MENTIONS)
        if len(ids) < 2:
            continue
        ids = index.chunks.first_within(ids, scope, MENTIONS)
        ids = (embedding and index.vectors.rank(embedding.vector, ids)) or ids
        mentions = sorted(index.chunks.get(ids[:SAMPLE]), key=lambda chunk: ids.index(chunk.id))
        if any(name.lower() in chunk.text.split() for chunk in mentions):
            continue  # an ordinary word that began a sentence
        new = [c for c in mentions if name in c.text and c.record_id not in known]
        for chunk in new[:KEPT]:
            if chunk.record_id not in known:
                known.add(chunk.record_id)
                more.append(chunk)
    return more


def _new_names(query: Query, found: Sequence[Chunk]) -> list[str]:
    said = fold(" ".join([query.text, *{chunk.speaker or "" for chunk in found}]))
    leaders = [chunk for chunk in found if not chunk.is_agents][:LEADERS]
    names = (n for sure in (True, False) for c in leaders for n in names_in(c.text, sure=sure))
    return [name for name in dict.fromkeys(names) if fold(name) not in said]


def through_facts(index: "Index", scope: Scope, found: Sequence[Chunk]) -> list[Chunk | None]:
    """Each fact gives way to the part of its message that states it, if that is in scope."""
    facts = [chunk.record_id for chunk in found if chunk.kind == "fact"]
    sources = index.chunks.sources(facts) if facts else {}
    traced = (sources.get(chunk.record_id) if chunk.kind == "fact" else chunk for chunk in found)
    return [chunk if chunk and scope.admits(chunk) else None for chunk in traced]
