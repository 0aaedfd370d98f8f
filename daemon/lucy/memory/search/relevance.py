"""What recall and the tools show. Ranking says which chunk is best, not whether it is any good."""

import numpy as np
from numpy.typing import NDArray

from lucy.memory.search import english
from lucy.memory.search.languages import WORD
from lucy.memory.search.pool import Pool
from lucy.memory.search.query import Query
from lucy.memory.search.reach import BRIEF, BROAD, Reach
from lucy.memory.search.signals import Signals, Values
from lucy.memory.search.weights import Weights
from lucy.store.sqlite.folding import fold

ALIKE, NEAR, FAINT = 0.39, 0.3, 0.1  # how like the query a chunk is itself
WIDE_MARGIN = 8.0  # of score below the best hit, for a search tool
HANDICAP = 2.0  # of score, for the agent's own words, unless the message asks for them
REPLIES, REPLIES_IF_ASKED = 2, 6
SAME_QUESTION = 0.75
SHORT_REPLY = 80  # characters

Mask = NDArray[np.bool_]


def relevant(
    rows: list[int], scores: Values, signals: Signals, query: Query, pool: Pool, reach: Reach
) -> list[int]:
    """Those of the ranked rows that automatic recall shows, each text once."""
    sure = _bearing(signals, query, pool)
    if reach is BRIEF or not query.has_subject:
        rows = _distinct(rows, sure, pool)
        rows = [row for row in rows if scores[row] >= scores[rows[0]] - reach.margin]
        return rows if reach is BRIEF else _with_few_replies(rows, pool, REPLIES)
    looks_back = query.role == "assistant" or bool(english.LOOKS_BACK.search(fold(query.text)))
    personal = bool(looks_back or query.role or query.speakers)
    telling = _telling(signals, pool, reach)
    good = sure | (telling & _at_least(signals, NEAR))
    if not (good if personal else sure)[rows].any():
        return []
    # People tell things in passing, so an answer may be little like the question. Once anything
    # bears on a question about their life, or a broad one, the scores decide.
    if personal or reach is BROAD:
        good |= telling & _at_least(signals, FAINT)
    # "ok thanks" scores by the talk around it.
    for row in np.flatnonzero(good & ~sure):
        good[row] = not _is_filler(pool.chunks[row].text)
    agents = np.array([chunk.is_agents for chunk in pool.chunks])
    scores = scores - _shares(signals, "role", "echo") - (0 if looks_back else HANDICAP * agents)
    rows = _distinct(sorted(rows, key=lambda row: -scores[row]), good, pool)
    replies = REPLIES_IF_ASKED if looks_back or agents[rows[0]] else REPLIES
    # An exact string or a date puts a hit first, but the answer may lack them.
    heights = scores - _shares(signals, "exact", "date", "soon_after")
    # The agent's repeating what it was told must not bury the telling.
    told = [] if looks_back else [row for row in rows if sure[row] and not agents[row]]
    floor = heights[told or rows].max() - reach.margin
    rows = list(dict.fromkeys(told[:1] + [row for row in rows if scores[row] >= floor]))
    rows = _with_few_replies(rows, pool, replies)
    return rows if sure[rows].any() else rows[: reach.most * 2 // 3]


def _shares(signals: Signals, *names: str) -> Values:
    return np.asarray(sum(getattr(Weights, name) * signals[name] for name in names))


def likeness(signals: Signals) -> Values:
    return np.maximum(signals["vector"], 0.7 * signals["vector"] + 0.3 * signals["meaning"])


def _at_least(signals: Signals, level: float) -> Mask:
    return (likeness(signals) >= level) | (signals["keywords"] >= level + 0.05)


def _bearing(signals: Signals, query: Query, pool: Pool) -> Mask:
    """The chunks that clearly bear on the query themselves."""
    vector, keywords = signals["vector"], signals["keywords"]
    good = likeness(signals) >= ALIKE
    # A long text dilutes its vector, and one not yet embedded has none. In other languages,
    # more of a query's terms are filler, and more are matched in another form.
    good |= (keywords >= 0.6) & (vector >= 0.25)
    good |= (keywords >= (0.25 if query.language.english is False else 0.35)) & ~pool.embedded
    good |= signals["exact"] >= 0.5
    if not query.has_subject:
        good = signals["date"] > 0
    return np.asarray((good | _answering(good, pool)) & (signals["echo"] == 0))


def _telling(signals: Signals, pool: Pool, reach: Reach) -> Mask:
    """A mere question tells nothing, though "Which lens suits my Nikon?" helps with advice."""
    telling = signals["echo"] == 0
    if reach is BROAD:
        own = np.array([not chunk.is_agents for chunk in pool.chunks], bool)
        telling |= own & (signals["vector"] < SAME_QUESTION)
    return np.asarray(telling)


def wording(text: str) -> str:
    """The same for texts that differ only in capitals, spaces or a full stop."""
    return " ".join(text.casefold().split()).rstrip(".!。")


def _is_filler(text: str) -> bool:
    words = (word[0] for word in WORD.finditer(fold(text)))
    return all(word in english.SMALL_TALK or word in english.STOP_WORDS for word in words)


def _distinct(rows: list[int], good: Mask, pool: Pool) -> list[int]:
    kept: dict[str, int] = {}
    for row in rows:
        if good[row]:
            kept.setdefault(wording(pool.chunks[row].text), row)
    return list(kept.values())


def _with_few_replies(rows: list[int], pool: Pool, most: int) -> list[int]:
    chunks = [pool.chunks[row] for row in rows]
    replies = list(dict.fromkeys(chunk.record_id for chunk in chunks if chunk.is_agents))
    surplus = set(replies[most:])
    return [row for row in rows if pool.chunks[row].record_id not in surplus]


def matching(
    rows: list[int], scores: Values, signals: Signals, query: Query, pool: Pool
) -> list[int]:
    """Those that a search tool lists. The model asked for them, so the bar is lower."""
    good = likeness(signals) >= NEAR
    good |= (signals["keywords"] >= 0.3) | (signals["exact"] >= 0.5)
    if not query.has_subject:
        good |= signals["date"] > 0
    good |= _answering(good, pool)
    # A speaker's name makes all of their messages alike, so a hit must also be near the best.
    scores = scores - _shares(signals, "role")
    best = max((scores[row] for row in rows if good[row]), default=0)
    good &= (scores >= best - WIDE_MARGIN) | (signals["keywords"] >= 0.6)
    return [row for row in rows if good[row]]


def holding_or_matching(
    rows: list[int], scores: Values, signals: Signals, query: Query, pool: Pool
) -> list[int]:
    """Those that a person is shown, who expects to find every word that is there."""
    good = set(matching(rows, scores, signals, query, pool))
    holds = (pool.terms == 1).any(axis=1) | pool.literals.any(axis=1)
    return [row for row in rows if row in good or holds[row]]


def _answering(good: Mask, pool: Pool) -> Mask:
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
