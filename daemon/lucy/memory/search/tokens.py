"""Late interaction: how near a chunk comes to each word of the query, token against token.

Tokens' vectors are a by-product of embedding. Kept at a bit a dimension, they give most of what a
reranking model would, with no model call at search time. A cross-encoder over the best 24 hits
(ms-marco-MiniLM-L6-v2) added almost nothing to them, at several times the cost of a search.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from lucy.memory.search import english
from lucy.memory.search.languages import WORD
from lucy.memory.search.query import Query
from lucy.model.embeddings import Embedding
from lucy.store.sqlite.folding import respell
from lucy.store.vectors.stored import Floats

_BLOCK = 32  # chunks unpacked at a time

# These products are small. On busy cores BLAS's threads spin, and make them four times slower.
threadpool_limits(1, user_api="blas")


def content_tokens(text: str, embedding: Embedding) -> Floats:
    """Without stop words and punctuation, which would double the size and add nothing."""
    pieces = (text[start:stop].strip().lower() for start, stop in embedding.spans)
    kept = [
        row
        for row, piece in enumerate(pieces)
        if WORD.search(piece) and piece not in english.STOP_WORDS
    ]
    return embedding.words[kept]


def closeness(tokens: Floats, chunks: Sequence[bytes]) -> Floats:
    """For each chunk and each token of the query, about the cosine of the nearest token."""
    dimension = tokens.shape[1]
    width = math.ceil(dimension / 8)
    best = np.zeros((len(chunks), len(tokens)), np.float32)
    filled = [row for row, blob in enumerate(chunks) if blob]
    for first in range(0, len(filled), _BLOCK):
        rows = filled[first : first + _BLOCK]
        packed = np.frombuffer(b"".join(chunks[row] for row in rows), np.uint8).reshape(-1, width)
        bits = np.unpackbits(packed, axis=1, count=dimension).astype(np.float32)
        starts = np.cumsum([0] + [len(chunks[row]) // width for row in rows[:-1]])
        best[rows] = 2 * np.maximum.reduceat(bits @ tokens.T, starts) - tokens.sum(axis=1)
    # A unit vector's product with its own signs is about this.
    return best / math.sqrt(2 * dimension / math.pi)


def spelling(query: Query, embedding: Embedding) -> NDArray[np.bool_]:
    """Which of the query's tokens (rows) spell which of its terms (columns)."""
    table = np.zeros((len(embedding.spans), len(query.terms)), bool)
    for word in WORD.finditer(query.text):
        whole, unspaced = respell(word[0]), word[1]
        for row, (start, stop) in enumerate(embedding.spans):
            if start < word.end() and word.start() < stop:
                piece = respell(query.text[start:stop].strip())
                table[row] |= np.array(
                    [
                        piece in term or term in piece if unspaced else term == whole
                        for term in query.terms
                    ],
                    bool,
                )
    return table
