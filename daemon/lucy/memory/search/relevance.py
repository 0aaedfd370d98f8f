"""What automatic recall may show. Ranking says which chunk is best, not whether it is any good."""

from lucy.memory.search.pool import Pool
from lucy.memory.search.query import Query
from lucy.memory.search.signals import Signals, Values

MARGIN = 4.0  # of score, below the best hit


def relevant(
    rows: list[int], scores: Values, signals: Signals, query: Query, pool: Pool
) -> list[int]:
    """Those of the ranked rows that bear on the query themselves, each text once."""
    vector, meaning = signals["vector"], signals["meaning"]
    good = (vector + meaning >= 0.75) | (signals["exact"] >= 0.5)
    if query.period and not query.terms:
        good |= signals["date"] > 0
    good &= signals["echo"] == 0
    kept: dict[str, int] = {}
    for row in rows:
        if good[row]:
            kept.setdefault(pool.chunks[row].text, row)
    best = max((scores[row] for row in kept.values()), default=0)
    return [row for row in kept.values() if scores[row] >= best - MARGIN]
