"""An embedder that needs no model. Texts are alike to it as far as they share words."""

import re
import zlib
from functools import lru_cache

import numpy as np

from lucy.memory.search.english import STOP_WORDS
from lucy.model.embeddings import Embedding
from lucy.model.embeddings.value import unit

DIMENSION = 384
MOST_WORDS = 512


class LightEmbedder:
    name = "light"
    multilingual = None

    async def load(self):
        pass

    async def ready(self):
        return True

    def unload_if_unused(self):
        pass

    def prefetch(self, query):
        pass

    async def embed(self, texts, *, query=False):
        return [_embedding(text) for text in texts]


def _embedding(text):
    found = list(re.finditer(r"\w+", text))[:MOST_WORDS]
    words = [word[0].lower() for word in found]
    telling = [word for word in words if word not in STOP_WORDS] or [text]
    rows = np.array([_direction(word) for word in words], np.float32).reshape(-1, DIMENSION)
    vector = unit(sum(map(_direction, telling)))
    return Embedding(vector, rows, tuple(word.span() for word in found))


@lru_cache(maxsize=10_000)
def _direction(word):
    seed = zlib.crc32(word.encode(errors="replace"))
    return unit(np.random.default_rng(seed).standard_normal(DIMENSION))
