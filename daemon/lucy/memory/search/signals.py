"""Measures each chunk of a pool against the query. `Weights` says what each signal means."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from lucy.memory.search import english
from lucy.memory.search.names import names_in
from lucy.memory.search.pool import REACH, Pool
from lucy.memory.search.query import Query
from lucy.memory.search.tokens import closeness, spelling
from lucy.model.embeddings import Embedding
from lucy.store.sqlite.chunks import Chunk
from lucy.store.sqlite.folding import fold

Values = NDArray[np.float64]
Signals = dict[str, Values]

PASSAGE = 40  # chunks; a session may run for hours, and its subject drifts
_WEEK = 7 * 86400
# What a keyword's presence and absence stand for, where tokens cannot be compared.
_HELD, _NOT_HELD = 0.75, 0.15
_RELATED = 0.4  # about how near "skiing" comes to "hobby"
_COMMON = 12  # chunks of the pool


@dataclass(frozen=True)
class _Layout:
    """Who stands next to whom. The pool is sorted by session and position."""

    sessions: NDArray[np.int64]
    positions: NDArray[np.int64]

    def neighbour(self, values: Values, offset: int) -> Values:
        """Each row's neighbour's values; zero where the pool has no such neighbour."""
        places = (self.sessions << 28) + self.positions
        rows = np.searchsorted(places, places + offset).clip(max=len(places) - 1)
        return np.asarray((values[rows].T * (places[rows] == places + offset)).T)

    def nearby(self, values: Values) -> Values:
        offsets = range(-REACH, REACH + 1)
        return np.asarray(np.max([self.neighbour(values, step) for step in offsets], axis=0))

    def passage(self, values: Values) -> Values:
        keys = (self.sessions << 28) + self.positions // PASSAGE
        _, starts, rows = np.unique(keys, return_index=True, return_inverse=True)
        return np.asarray(np.maximum.reduceat(values, starts)[rows])


def measure(query: Query, embedding: Embedding | None, pool: Pool) -> Signals:
    chunks = pool.chunks
    layout = _Layout(np.array([c.session for c in chunks]), np.array([c.position for c in chunks]))
    share = pool.rarity / (pool.rarity.sum() or 1)
    held = pool.terms.astype(float)
    keywords = held @ share
    near, phrasing = _nearness(query, embedding, pool)
    meaning = near @ share
    vector = 0.6 * keywords
    if embedding:
        vector = np.where(pool.embedded, _rescaled(pool.vectors @ embedding.vector, pool), vector)
    style = _style(query, pool)
    who = _who(query, pool)
    leaders = np.argsort(-(meaning + vector + 0.3 * keywords + 0.2 * who["speaker"]))[:5]
    asks = style["question"] > 0
    empty = (style["question"] == 1) | np.array([_shrugs(chunk) for chunk in chunks])
    # With an assistant, an earlier asking and its answer repeat the query's every word, and the
    # next turn is often about something else. They must not lift the turns around them.
    roles = np.array([c.role if query.role != "assistant" else None for c in chunks], object)
    speaks = (roles != "assistant") | asks
    lends = speaks & ~((roles == "user") & empty)
    lent, lead = near * lends[:, None], _lead(vector)
    before = layout.neighbour(near * speaks[:, None], -1)
    centred = _centred(pool)
    return {
        "exact": _exact(query, pool),
        "keywords": keywords,
        "vector": vector,
        "meaning": meaning,
        "related": near.clip(0, _RELATED) @ share,
        "phrasing": np.where(np.isnan(phrasing), 0.1 + 0.6 * meaning, phrasing),
        "feedback": np.asarray(centred @ centred[leaders].mean(axis=0), float),
        "new_item": _unlike_earlier(centred, pool) if query.asks_many else np.zeros(len(chunks)),
        "previous": np.maximum(near, before) @ share - meaning,
        "answer": layout.neighbour(lead * asks, -1),
        "follow_up": layout.neighbour(lead * lends, -2),
        "reaction": layout.neighbour(lead * (roles != "user"), 1),
        "nearby": np.maximum(near, layout.nearby(lent)) @ share,
        "passage": np.maximum(near, layout.passage(lent)) @ share,
        "passage_best": np.maximum(meaning, layout.passage(meaning * lends)),
        "prompted": layout.neighbour(asks * (roles != "user") * 1.0, -1),
        "new_subject": 1 - np.einsum("ij,ij->i", centred, layout.neighbour(centred, -1)),
        "opening": (layout.positions == 0) * np.array([c.kind == "message" for c in chunks], float),
        **who,
        **_when(query, pool),
        **style,
        "echo": empty * vector.clip(min=0.01),
    }


def _shrugs(chunk: Chunk) -> bool:
    short = chunk.role == "assistant" and len(chunk.text) < 200
    return short and bool(english.SHRUG.search(fold(chunk.text)))


def _rescaled(cosines: NDArray[np.floating], pool: Pool) -> Values:
    """0 for unrelated text and 1 for the same, whatever the embedder."""
    return np.asarray((cosines - pool.unrelated) / max(1 - pool.unrelated, 0.01), float)


def _lead(values: Values) -> Values:
    """How far above the pool's run, so that a neighbour outside the pool rightly counts as 0."""
    return np.asarray((values - _lower_quartile(values)).clip(min=0))


def _lower_quartile(values: Values) -> float:
    """As `np.quantile` gives it, in a tenth of the time."""
    return float(np.interp((len(values) - 1) / 4, np.arange(len(values)), np.sort(values)))


def _nearness(query: Query, embedding: Embedding | None, pool: Pool) -> tuple[Values, Values]:
    """How near each chunk comes to each term, and to all of the query's tokens (NaN if unknown)."""
    near = _NOT_HELD + (_HELD - _NOT_HELD) * pool.terms.astype(float)
    if not embedding or not embedding.spans:
        return near, np.full(len(near), np.nan)
    close = _rescaled(closeness(embedding.words, pool.tokens), pool)
    table = spelling(query, embedding)
    by_term = close @ table / table.sum(axis=0).clip(min=1)
    known = pool.embedded[:, None] & table.any(axis=0)
    phrasing = np.where(pool.embedded, close.mean(axis=1), np.nan)
    return np.where(known, by_term, near), phrasing


def _exact(query: Query, pool: Pool) -> Values:
    """The share of the exact strings held. Their words in a row, spelt otherwise, count half."""
    found = pool.literals * 0.5
    for row, column in np.argwhere(pool.literals):
        found[row, column] += 0.5 * (query.literals[column] in fold(pool.chunks[row].text))
    return np.asarray(found @ pool.literal_worth)


def _centred(pool: Pool) -> Values:
    """The vectors without what the whole pool has in common."""
    centred = pool.vectors - pool.vectors.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True).clip(min=1e-6)
    return np.asarray(centred * pool.embedded[:, None])


def _unlike_earlier(centred: Values, pool: Pool) -> Values:
    ids = np.array([chunk.id for chunk in pool.chunks])
    return np.asarray(1 - (centred @ centred.T * (ids < ids[:, None])).max(axis=1), float)


def _who(query: Query, pool: Pool) -> Signals:
    # The archive is about the user as often as the user's own words are.
    roles = [c.role or ("user" if c.kind != "result" else None) for c in pool.chunks]
    return {
        "speaker": np.array([c.speaker in query.speakers for c in pool.chunks], float),
        "role": np.array([role == (query.role or "user") for role in roles], float)
        * (1 if query.role else 0.7),
    }


def _when(query: Query, pool: Pool) -> Signals:
    times = np.array([chunk.time for chunk in pool.chunks])
    during = after = np.zeros(len(times))
    if query.period:
        start, stop = query.period.start.timestamp(), query.period.stop.timestamp()
        during = ((start <= times) & (times < stop)).astype(float)
        after = (times >= stop) * np.exp(-np.abs(times - stop) / _WEEK)
    order = np.lexsort((np.array([chunk.id for chunk in pool.chunks]), times)).argsort()
    return {"date": during, "soon_after": after, "recent": order / len(times)}


def _style(query: Query, pool: Pool) -> Signals:
    traits = [(c.asking, c.personal, c.timed, c.names) for c in pool.chunks]
    asking, personal, timed, names = np.array(traits, float).T
    return {
        "question": asking,
        "personal": personal,
        "tells_when": timed * (1 if query.asks_when else 0.15),
        "names": names,
        "name_wanted": _rare_names(pool) if query.asks_name else np.zeros(len(names)),
        "amount_wanted": np.array(
            [query.asks_amount and bool(english.TELLS_AMOUNT.search(c.text)) for c in pool.chunks],
            float,
        ),
    }


def _rare_names(pool: Pool) -> Values:
    """A name that is all over the pool is that of someone in the chat, or of its subject."""
    names = [names_in(chunk.text, sure=True) if chunk.names else [] for chunk in pool.chunks]
    uses = Counter(chain(*names))
    uses.update(dict.fromkeys((chunk.speaker or "" for chunk in pool.chunks), _COMMON))
    return np.array([any(uses[name] < _COMMON for name in some) for some in names], float)
