"""What recall and the tools show. Ranking says which chunk is best, not whether it is any good."""

import numpy as np
from numpy.typing import NDArray

from lucy.memory.search.pool import Pool
from lucy.memory.search.query import Query
from lucy.memory.search.signals import Signals, Values
from lucy.memory.search.weights import Weights

ALIKE = 0.39
MARGIN = 4.0  # of score, below the best hit
NEAR, WIDE_MARGIN = 0.3, 8.0  # the same two, for a search tool
SHORT_REPLY = 80  # characters


def relevant(
    rows: list[int], scores: Values, signals: Signals, query: Query, pool: Pool
) -> list[int]:
    """Those of the ranked rows that bear on the query themselves, each text once."""
    vector, keywords = signals["vector"], signals["keywords"]
    good = np.maximum(vector, 0.7 * vector + 0.3 * signals["meaning"]) >= ALIKE
    # A long text dilutes its vector, and one not yet embedded has none. In other languages,
    # more of a query's terms are filler, and more are matched in another form.
    good |= (keywords >= 0.6) & (vector >= 0.25)
    good |= (keywords >= (0.25 if query.language.english is False else 0.35)) & ~pool.embedded
    good |= signals["exact"] >= 0.5
    if not query.has_subject:
        good = signals["date"] > 0
    good = (good | _answering(good, pool)) & (signals["echo"] == 0)
    kept: dict[str, int] = {}
    for row in rows:
        if good[row]:
            kept.setdefault(pool.chunks[row].text, row)
    best = max((scores[row] for row in kept.values()), default=0)
    return [row for row in kept.values() if scores[row] >= best - MARGIN]


def matching(
    rows: list[int], scores: Values, signals: Signals, query: Query, pool: Pool
) -> list[int]:
    """Those that a search tool lists. The model asked for them, so the bar is lower."""
    good = np.maximum(signals["vector"], 0.7 * signals["vector"] + 0.3 * signals["meaning"]) >= NEAR
    good |= (signals["keywords"] >= 0.3) | (signals["exact"] >= 0.5)
    if not query.has_subject:
        good |= signals["date"] > 0
    good |= _answering(good, pool)
    # A speaker's name makes all of their messages alike, so a hit must also be near the best.
    scores = scores - Weights.role * signals["role"]
    best = max((scores[row] for row in rows if good[row]), default=0)
    good &= (scores >= best - WIDE_MARGIN) | (signals["keywords"] >= 0.6)
    return [row for row in rows if good[row]]


def _answering(good: NDArray[np.bool_], pool: Pool) -> NDArray[np.bool_]:
    """A person's short reply to a good question shares no word with the query."""
    replies = np.zeros_like(good)
    for row in np.flatnonzero(good[:-1]):
        asked, reply = pool.chunks[row], pool.chunks[row + 1]
        replies[row + 1] = (
            asked.asking == 1
            and (reply.session, reply.position) == (asked.session, asked.position + 1)
            and reply.speaker != asked.speaker
            and reply.role != "assistant"
            and len(reply.text) <= SHORT_REPLY
        )
    return replies
