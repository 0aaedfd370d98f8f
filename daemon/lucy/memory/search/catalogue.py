"""Matching a request against the descriptions of tools and skills, or against past tasks."""

from contextlib import suppress
from functools import lru_cache

import anyio
import numpy as np

from lucy.errors import LucyError
from lucy.memory.search.query import Query
from lucy.model.embeddings import Embedder
from lucy.store.sqlite.keywords import Shortlist
from lucy.store.vectors.stored import Floats

PATIENCE = 30  # seconds; what is embedded by then is kept for the next request
BATCH = 32
MOST_KEPT = 20_000
KEYWORDS = 0.15  # what the best keyword match adds to a cosine
KEYWORDS_ALONE = 0.5

_shortlist = lru_cache(maxsize=16)(Shortlist)


class Catalogue:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: dict[str, Floats] = {}
        self._embedding = anyio.Lock()

    async def likeness(self, query: Query, texts: tuple[str, ...]) -> list[float]:
        """About 0.1 for the unrelated, and 0.4 or more for a clear match."""
        words = np.zeros(len(texts))
        for row, score in _shortlist(texts).scores(query.terms).items():
            words[row] = score
        words /= max(words.max(initial=0), 1)
        if cosines := await self.cosines(query.text, texts):
            return list(cosines + KEYWORDS * words)
        return list(KEYWORDS_ALONE * words)

    async def cosines(self, text: str, others: tuple[str, ...]) -> list[float]:
        """Empty if the embedder cannot help just now."""
        with anyio.move_on_after(PATIENCE), suppress(LucyError):
            if others and await self._embedder.ready():
                vectors = await self._vectors_of(others)
                (asked,) = await self._embedder.embed([text], query=True)
                return list(vectors @ asked.vector)
        return []

    async def _vectors_of(self, texts: tuple[str, ...]) -> Floats:
        async with self._embedding:
            if len(self._vectors) > MOST_KEPT + len(texts):
                self._vectors.clear()
            missing = [text for text in texts if text not in self._vectors]
            for at in range(0, len(missing), BATCH):
                batch = missing[at : at + BATCH]
                for text, embedding in zip(batch, await self._embedder.embed(batch), strict=True):
                    self._vectors[text] = embedding.vector
            return np.array([self._vectors[text] for text in texts])
