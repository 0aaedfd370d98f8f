"""Search and automatic recall: gather a pool, weigh its signals, keep each record's best chunk."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np
from anyio.to_thread import run_sync

from lucy.memory.search.pool import Gatherer
from lucy.memory.search.query import clean, read_query
from lucy.memory.search.weights import Weights
from lucy.model.embeddings import Embedding
from lucy.store.chunks import KINDS, Scope
from lucy.store.tables import Record

if TYPE_CHECKING:
    from lucy.memory.index import Index


@dataclass(frozen=True)
class Hit:
    record: Record
    score: float
    excerpt: str
    signals: dict[str, float]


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
) -> list[Hit]:
    scope = Scope(
        KINDS if kinds is None else frozenset(kinds),
        since.timestamp() if since else -np.inf,
        until.timestamp() if until else np.inf,
        frozenset(exclude),
    )
    if not (text := clean(query)):
        return []
    embedding = await index.embed_query(text, 10)
    return await run_sync(_rank, index, text, embedding, now, scope, limit, False)


async def recall(
    index: "Index", text: str, *, now: datetime, limit: int, exclude: Collection[int]
) -> list[Hit]:
    if not (text := clean(text)):
        return []
    embedding = await index.embed_query(text, 2)
    scope = Scope(exclude=frozenset(exclude))
    return await run_sync(_rank, index, text, embedding, now, scope, limit, True)


def _rank(
    index: "Index",
    text: str,
    embedding: Embedding | None,
    now: datetime,
    scope: Scope,
    limit: int,
    strict: bool,
) -> list[Hit]:
    query = read_query(text, now, index.chunks.speakers())
    pool = Gatherer(index, query, embedding).gather(scope, max(limit, 60))
    if not pool.chunks or (strict and query.small_talk):
        return []
    signals = {
        "keywords": pool.terms @ pool.rarity / (pool.rarity.sum() or 1),
        "vector": pool.vectors @ embedding.vector if embedding else np.zeros(len(pool.chunks)),
        "exact": pool.literals.any(axis=1),
        "speaker": np.array([c.speaker in {*query.speakers, query.role} for c in pool.chunks]),
        "question": np.array([c.text.endswith("?") for c in pool.chunks]),
    }
    scores = sum(getattr(Weights(), name) * values for name, values in signals.items())
    good = (signals["keywords"] > 0.6) | (signals["vector"] > 0.4) | signals["exact"]
    best: dict[int, int] = {}
    for row in np.argsort(-scores):
        if scope.admits(pool.chunks[row]) and (good[row] or not strict) and len(best) < limit:
            best.setdefault(pool.chunks[row].record_id, row)
    records = index.chunks.records(list(best))
    return [
        Hit(records[id], float(scores[row]), pool.chunks[row].text, {})
        for id, row in best.items()
        if id in records
    ]
