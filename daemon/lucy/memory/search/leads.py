"""What one hit leads to: a name to more that was said of it, and a fact to its message."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from lucy.memory.search.names import names_in, only_addresses
from lucy.memory.search.query import Query
from lucy.memory.search.relevance import wording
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
    said = {wording(chunk.text) for chunk in found}
    speakers = fold(" ".join({chunk.speaker or "" for chunk in found}))
    for name in _new_names(query, found, speakers)[:MOST_NAMES]:
        ids = index.chunks.keywords.latest(name, MENTIONS)
        if len(ids) < 2:
            continue
        ids = index.chunks.first_within(ids, scope, MENTIONS)
        ids = (embedding and index.vectors.rank(embedding.vector, ids)) or ids
        mentions = sorted(index.chunks.get(ids[:SAMPLE]), key=lambda chunk: ids.index(chunk.id))
        if any(name.lower() in chunk.text.split() for chunk in mentions):
            continue  # an ordinary word that began a sentence
        new = (
            chunk
            for chunk in mentions
            if _tells_of(name, chunk, speakers)
            and chunk.record_id not in known
            and wording(chunk.text) not in said
        )
        for chunk in islice(new, KEPT):
            known.add(chunk.record_id)
            said.add(wording(chunk.text))
            more.append(chunk)
    return more


def _new_names(query: Query, found: Sequence[Chunk], speakers: str) -> list[str]:
    leaders = [chunk for chunk in found if not chunk.is_agents][:LEADERS]
    names = (
        name
        for sure in (True, False)
        for chunk in leaders
        for name in names_in(chunk.text, sure=sure)
        if _tells_of(name, chunk, speakers)
    )
    asked = fold(query.text)
    return [name for name in dict.fromkeys(names) if fold(name) not in asked]


def _tells_of(name: str, chunk: Chunk, speakers: str) -> bool:
    """People in a chat call each other by name all the time, and that leads nowhere."""
    return name in chunk.text and not (fold(name) in speakers and only_addresses(chunk.text, name))


def through_facts(index: "Index", scope: Scope, found: Sequence[Chunk]) -> list[Chunk | None]:
    """Each fact gives way to the part of its message that states it, if that is in scope."""
    facts = [chunk.record_id for chunk in found if chunk.kind == "fact"]
    sources = index.chunks.sources(facts) if facts else {}
    traced = (sources.get(chunk.record_id) if chunk.kind == "fact" else chunk for chunk in found)
    return [chunk if chunk and scope.admits(chunk) else None for chunk in traced]
