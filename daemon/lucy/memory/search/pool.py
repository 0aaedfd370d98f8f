"""Gathers the few hundred chunks worth scoring, so that the cost barely grows with the memory."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lucy.memory.search.languages import forms
from lucy.memory.search.query import Query
from lucy.model.embeddings import Embedding
from lucy.store.sqlite.chunks import Chunk, Scope
from lucy.store.sqlite.keywords import Ids
from lucy.store.vectors.stored import Floats, unpack

if TYPE_CHECKING:
    from lucy.memory.index import Index

REACH = 2  # neighbours on each side
USERS_REACH = 12  # chunks on each side of a long reply
FEW = 5
PLENTY = 200  # chunks with a word, after which its less likely forms are not looked for
NARROW = 1000  # a scope with no more chunks than this is compared in full


@dataclass(frozen=True)
class Pool:
    """Arrays have a row for each chunk."""

    chunks: list[Chunk]
    rarity: Floats  # of each term
    terms: Floats  # 1 for each term that the chunk holds, and less for another form of it
    literals: NDArray[np.bool_]  # which exact strings it may hold
    literal_worth: Floats  # 1 for a string that few chunks hold; less for one like "Node.js"
    embedded: NDArray[np.bool_]  # by a model that can read it
    vectors: Floats
    tokens: list[bytes]
    unrelated: float


class _Term(NamedTuple):
    ids: Ids  # of the chunks that hold it in some form
    held: Floats  # for each of them
    rarity: float


class Gatherer:
    def __init__(self, index: "Index", query: Query, embedding: Embedding | None) -> None:
        self._index, self._query = index, query
        self._state = index.vectors.state()
        self._vector = embedding.vector if embedding else None
        self._english_only = bool(embedding and embedding.english_only)
        holding = index.chunks.keywords.holding
        self._terms = [self._look_up(term) for term in query.terms]
        self._literals = [holding(text, prefix=text.isalnum()) for text in query.literals]

    def gather(self, scope: Scope, depth: int) -> Pool:
        """`depth` is how many chunks each way of searching may put forward."""
        by_keyword = self._by_keyword()
        rankings = self._rankings(by_keyword, scope, depth)
        if self._query.role == "user":
            # A question asked many times, with its answers, would crowd out what the user said.
            rankings.append(
                self._first(by_keyword, replace(scope, statements_only=True), depth // 3)
            )
        if period := self._query.period:
            since = max(scope.since, period.start.timestamp())
            until = min(scope.until, period.stop.timestamp() + 7 * 86400)
            then = replace(scope, since=since, until=until)
            rankings += self._rankings(by_keyword, then, depth // 2)
            rankings.append(self._index.chunks.within(then, depth // 4))
        ids = {id for ranking in rankings for id in ranking}
        leaders = {id for ranking in rankings for id in ranking[: depth // 2]}
        ids.update(self._index.chunks.around(leaders, REACH))
        # An assistant's long replies fill the rankings, and push the user's turns out of reach.
        ids.update(self._index.chunks.users_around(leaders, USERS_REACH))
        chunks = sorted(self._index.chunks.get(ids), key=lambda c: (c.session, c.position))
        return self._pool(chunks)

    def _look_up(self, word: str) -> _Term:
        holding, english = self._index.chunks.keywords.holding, self._query.language.english
        if english is None:
            english = self._query.text.isascii() and not self._state.multilingual
        ids = holding(word)
        rarity = self._rarity(ids)
        held = np.ones(len(ids), np.float32)
        if english and word.isascii():  # the index has stemmed it
            return _Term(ids, held, rarity)
        for likely, beginnings in forms(word):
            if len(ids) >= PLENTY:
                break
            wider = np.union1d(ids, holding(*beginnings, prefix=True))
            if not len(ids):
                rarity = self._rarity(wider)
            before = held
            held = np.full(len(wider), likely * self._rarity(wider) / rarity, np.float32)
            held[np.searchsorted(wider, ids)], ids = before, wider
        return _Term(ids, held, rarity)

    def _rankings(self, by_keyword: Ids, scope: Scope, depth: int) -> list[list[int]]:
        chunks = self._index.chunks
        restricted = replace(scope, exclude=frozenset()) != Scope()
        inside = chunks.within(scope, NARROW + 1) if restricted else None
        if inside is not None and len(inside) <= NARROW:
            matches = by_keyword[np.isin(by_keyword, inside)][:depth].tolist()
            near = [] if self._vector is None else self._index.vectors.rank(self._vector, inside)
            return [matches, near[:depth]]
        matches = self._first(by_keyword, scope, depth)
        if self._vector is None:
            return [matches]
        timed = math.isfinite(scope.since) or math.isfinite(scope.until)
        wanted = depth * (4 if timed else 1) + min(len(scope.exclude), depth)
        near = self._index.vectors.nearest(self._vector, scope.kinds, wanted)
        return [matches, chunks.first_within(near, scope, depth)]

    def _first(self, ids: Ids, scope: Scope, count: int) -> list[int]:
        """Nearly always the first few will do, so the rest are not sent unless needed."""
        first_within, few = self._index.chunks.first_within, count * 8
        found = first_within(ids[:few].tolist(), scope, count)
        if len(found) < count and len(ids) > few:
            found += first_within(ids[few:].tolist(), scope, count - len(found))
        return found

    def _by_keyword(self) -> Ids:
        """Every chunk with any term: rarest terms first, then newest. Exact strings lead."""
        lists = [term.ids for term in self._terms] + self._literals
        if not any(len(ids) for ids in lists):
            return np.empty(0, np.int64)
        worth = [term.held * term.rarity for term in self._terms]
        worth.append(np.repeat(100 * self._literal_worth(), [len(ids) for ids in self._literals]))
        ids, inverse = np.unique(np.concatenate(lists), return_inverse=True)
        scores = np.bincount(inverse, np.concatenate(worth))
        return ids[np.argsort(scores, kind="stable")[::-1]]

    def _rarity(self, ids: Ids) -> float:
        """BM25's inverse document frequency. The 20 keeps it sane in a nearly empty memory."""
        return math.log((self._state.chunks + 20) / (len(ids) + 0.5))

    def _literal_worth(self) -> Floats:
        return np.array([FEW / max(len(ids), FEW) for ids in self._literals], np.float32)

    def _pool(self, chunks: list[Chunk]) -> Pool:
        ids = np.array([chunk.id for chunk in chunks], np.int64)
        readable = [c.id for c in chunks if not (c.non_english and self._english_only)]
        blobs = {} if self._vector is None else self._index.vectors.get(readable)
        terms = _membership(ids, [term.ids for term in self._terms]).astype(np.float32)
        for column, term in zip(terms.T, self._terms, strict=True):
            column[column > 0] = term.held[np.searchsorted(term.ids, ids[column > 0])]
        tokens = self._index.vectors.words(blobs)
        dimension = 1 if self._vector is None else len(self._vector)
        vectors = unpack([blobs.get(chunk.id, bytes(dimension)) for chunk in chunks], dimension)
        return Pool(
            chunks=chunks,
            rarity=np.array([term.rarity for term in self._terms], np.float32),
            terms=terms,
            literals=_membership(ids, self._literals),
            literal_worth=self._literal_worth(),
            embedded=np.array([chunk.id in blobs for chunk in chunks], bool),
            vectors=vectors,
            tokens=[tokens.get(chunk.id, b"") for chunk in chunks],
            unrelated=self._state.unrelated,
        )


def _membership(ids: Ids, lists: list[Ids]) -> NDArray[np.bool_]:
    held = np.zeros((len(ids), len(lists)), bool)
    for column, members in enumerate(lists):
        if len(members):
            held[:, column] = members.take(np.searchsorted(members, ids), mode="clip") == ids
    return held
