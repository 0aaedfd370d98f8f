"""Search and automatic recall: gather a pool, weigh its signals, keep each record's best chunk."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np
from anyio.to_thread import run_sync

from lucy.memory.search.leads import through_facts, through_names
from lucy.memory.search.nicknames import with_speakers
from lucy.memory.search.pool import Gatherer, Pool
from lucy.memory.search.query import Query, clean, read_query
from lucy.memory.search.reach import BRIEF, Reach
from lucy.memory.search.reasons import attributed, reasons_for
from lucy.memory.search.relevance import holding_or_matching, matching, relevant
from lucy.memory.search.signals import Signals, measure
from lucy.memory.search.weights import BY_KEYWORD, KEYWORDS_BEYOND_ENGLISH, WITHOUT_TOKENS, Weights
from lucy.model.embeddings import Embedding
from lucy.store.rows import Fact, Record
from lucy.store.sqlite.chunks import KINDS, Chunk, Scope

if TYPE_CHECKING:
    from lucy.memory.index import Index

SEARCH_DEPTH = 56
_BEFORE_NAMES = 6  # hits that go before those which their names lead to
# Seconds to wait for the query's vector before going on with keywords alone.
SEARCH_PATIENCE, RECALL_PATIENCE = 15.0, 3.0


@dataclass(frozen=True)
class Hit:
    record: Record
    score: float
    excerpt: str
    signals: dict[str, float]
    question: Record | None = None  # that it answers, if it is a short answer
    revisions: tuple["Revision", ...] = ()
    reasons: tuple[str, ...] = ()  # if they were asked for

    @property
    def outdated(self) -> bool:
        return any(revision.old.until for revision in self.revisions)


@dataclass(frozen=True)
class Revision:
    """A fact that a hit states, and that has changed or is a past event."""

    old: Fact
    new: Fact | None = None


@dataclass(frozen=True)
class _Request:
    text: str
    now: datetime
    scope: Scope
    limit: int
    weights: Weights | None = None
    reach: Reach | None = None  # of automatic recall
    good_only: bool = False
    or_nothing: bool = False
    only_matches: bool = False
    explain: bool = False


async def search(
    index: "Index",
    query: str,
    *,
    now: datetime,
    limit: int = 10,
    kinds: Collection[str] | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    exclude: Collection[int] = (),
    weights: Weights | None = None,
    good_only: bool = False,
    or_nothing: bool = False,
    only_matches: bool = False,
    explain: bool = False,
) -> list[Hit]:
    """The best records from `since` up to but excluding `until`. Without `good_only`, the best
    may be weak. With `or_nothing`, weak ones are given only if there is a good one too. With
    `only_matches`, they are given only if they hold one of the query's words."""
    scope = Scope(
        KINDS if kinds is None else frozenset(kinds),
        since.timestamp() if since else -np.inf,
        until.timestamp() if until else np.inf,
        frozenset(exclude),
    )
    request = _Request(
        clean(query), now, scope, limit, weights, None, good_only, or_nothing, only_matches, explain
    )
    return await _find(index, request)


async def recall(
    index: "Index",
    text: str,
    *,
    now: datetime,
    exclude: Collection[int],
    reach: Reach = BRIEF,
    kinds: Collection[str] = KINDS,
) -> list[Hit]:
    """Only records that bear on the text, which is often none."""
    scope = Scope(frozenset(kinds), exclude=frozenset(exclude))
    return await _find(index, _Request(clean(text), now, scope, reach.most, reach=reach))


async def _find(index: "Index", request: _Request) -> list[Hit]:
    speakers = index.chunks.speakers()
    query = read_query(with_speakers(request.text, index.chunks, speakers), request.now, speakers)
    if not request.text or request.limit < 1 or (request.reach and query.small_talk):
        return []
    patience = RECALL_PATIENCE if request.reach else SEARCH_PATIENCE
    index.note_query(query)
    embedder = index.vectors.state().embedder
    embedding = await index.embed_query(query.text, patience)
    if embedding and embedding.english_only and query.language.english is False:
        embedding = None
    if request.or_nothing and (not embedding or index.backlog()):  # it cannot tell just now
        request = replace(request, or_nothing=False)
    hits = await run_sync(_rank, index, request, query, embedding)
    if embedding and index.vectors.state().embedder != embedder:  # the vectors were replaced
        hits = await run_sync(_rank, index, request, query, None)
    if index.vectors.needs_repair:
        index.wake()
    return hits


def _weights(query: Query, embedding: Embedding | None, pool: Pool) -> Weights:
    english = query.language.english
    if english is None:
        english = 2 * sum(chunk.non_english for chunk in pool.chunks) <= len(pool.chunks)
    weights = Weights() if embedding and embedding.spans else WITHOUT_TOKENS
    if english:
        return weights.for_a_list() if query.asks_many else weights
    if not embedding or embedding.english_only:
        return BY_KEYWORD
    return replace(weights, keywords=KEYWORDS_BEYOND_ENGLISH)


def _rank(
    index: "Index", request: _Request, query: Query, embedding: Embedding | None
) -> list[Hit]:
    scope, reach = request.scope, request.reach
    by_facts = not reach and "message" in scope.kinds and "fact" not in scope.kinds
    if by_facts:
        scope = replace(scope, kinds=scope.kinds | {"fact"})
    depth = reach.depth if reach else max(request.limit, SEARCH_DEPTH)
    pool = Gatherer(index, query, embedding).gather(scope, depth)
    if not pool.chunks:
        return []
    signals = measure(query, embedding, pool)
    weights = request.weights or _weights(query, embedding, pool)
    shares = {name: weight * signals[name] for name, weight in vars(weights).items() if weight}
    scores = sum(shares.values(), np.zeros(len(pool.chunks)))
    rows = [row for row in np.argsort(-scores).tolist() if scope.admits(pool.chunks[row])]
    if reach:
        rows = relevant(rows, scores, signals, query, pool, reach)
    elif request.good_only:
        rows = matching(rows, scores, signals, query, pool)
    elif request.only_matches:
        rows = holding_or_matching(rows, scores, signals, query, pool)
    elif request.or_nothing and not matching(rows, scores, signals, query, pool):
        return []
    # A chunk may owe its score to its neighbours; the excerpt is the one that matches itself.
    own = 10 * signals["exact"] + signals["keywords"] + signals["meaning"] + signals["vector"]
    excerpts = {pool.chunks[row].record_id: pool.chunks[row] for row in np.argsort(own).tolist()}
    chunks = [excerpts[pool.chunks[row].record_id] for row in rows]
    traced = through_facts(index, request.scope, chunks) if by_facts else chunks
    found = [(chunk, row) for chunk, row in zip(traced, rows, strict=True) if chunk]
    hits = _hits(index, found, request.limit, shares)
    if request.explain:
        scored = {chunk.record_id: row for chunk, row in reversed(found)}
        hits = [_explained(hit, scored[hit.record.id], signals, query, pool) for hit in hits]
    if hits and reach and reach is not BRIEF and query.has_subject:
        shown = [excerpts[hit.record.id] for hit in hits]
        named = through_names(index, query, embedding, scope, shown)
        records = index.chunks.records([chunk.record_id for chunk in named]) if named else {}
        score = hits[:_BEFORE_NAMES][-1].score - 1
        hits[_BEFORE_NAMES:_BEFORE_NAMES] = [
            Hit(records[chunk.record_id], score, chunk.text, {"shared_name": score})
            for chunk in named
            if chunk.record_id in records
        ]
    return hits[: request.limit]


def _explained(hit: Hit, row: int, signals: Signals, query: Query, pool: Pool) -> Hit:
    shares = attributed(hit.signals, row, signals, pool)
    return replace(hit, signals=shares, reasons=reasons_for(row, signals, query, pool))


def _hits(index: "Index", found: list[tuple[Chunk, int]], limit: int, shares: Signals) -> list[Hit]:
    """Each chunk comes with the row of the pool that gave it its score."""
    best: dict[int, tuple[Chunk, int]] = {}
    for chunk, row in found:
        if len(best) < limit:
            best.setdefault(chunk.record_id, (chunk, row))
    records = index.chunks.records(list(best))
    table = np.array(list(shares.values())).T
    hits = []
    for id, (chunk, row) in best.items():
        if id in records:
            own = {name: v for name, v in zip(shares, table[row].tolist(), strict=True) if v}
            hits.append(Hit(records[id], sum(own.values()), chunk.text, own))
    return hits
