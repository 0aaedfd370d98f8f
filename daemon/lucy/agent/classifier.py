"""Telling kinds of message apart by a kernel regression over their words and embeddings."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import platformdirs
from anyio.to_thread import run_sync
from numpy.typing import NDArray

from lucy.errors import LucyError
from lucy.model.embeddings import Embedder
from lucy.store.sqlite.folding import fold

Floats = NDArray[np.float32]
Examples = list[tuple[str, str]]  # each a kind and a message

FAMILIAR = 0.5  # with a smaller share of known words, it is probably in another language
ENDS = 25  # words; a long message has its request at one end or the other
_RIDGE = 0.7
_MEANING = 0.64  # the embedding's weight against the words'
_BATCH = 64

_fitted: dict[tuple[str, Callable[[], Examples]], "Classifier"] = {}  # the first is the embedder


class Classifier:
    def __init__(self, examples: Examples, vectors: Floats, weights: Floats | None = None) -> None:
        """`vectors` are those of the examples. Without `weights`, it fits them."""
        self.vectors = vectors
        self._labels = [kind for kind, _ in examples]
        self._kinds = sorted(set(self._labels))
        features = [_features(text) for _, text in examples]
        rows = defaultdict(list)
        for row, own in enumerate(features):
            for feature in own:
                rows[feature].append(row)
        self._rows = {feature: np.array(held) for feature, held in rows.items() if len(held) > 1}
        self._sizes = np.array([len(self._known(own)) or 1 for own in features])
        self.weights = self._fit(features) if weights is None else weights

    def scores(self, text: str, vector: Floats) -> dict[str, float]:
        scores = self._likeness(_features(text), vector) @ self.weights
        return dict(zip(self._kinds, scores.tolist(), strict=True))

    def knows_the_language_of(self, text: str) -> bool:
        words = _words(text)
        return len(self._known(words)) >= FAMILIAR * len(words)

    def _fit(self, features: list[list[str]]) -> Floats:
        kernel = np.array(list(map(self._likeness, features, self.vectors)))
        kernel[np.diag_indices_from(kernel)] += _RIDGE
        wanted = [[own == kind for kind in self._kinds] for own in self._labels]
        return np.asarray(np.linalg.solve(kernel, np.array(wanted, np.float32)), np.float32)

    def _likeness(self, features: list[str], vector: Floats) -> Floats:
        """To each example. The square lets words count in combination."""
        known, shared = self._known(features), np.zeros(len(self._sizes))
        for feature in known:
            shared[self._rows[feature]] += 1
        words = shared / np.sqrt(self._sizes * (len(known) or 1))
        both = words + _MEANING * (self.vectors @ vector)
        return np.asarray(1 + both + both**2 / 2, np.float32)

    def _known(self, features: list[str]) -> list[str]:
        return [feature for feature in features if feature in self._rows]


async def scores_of(
    embedder: Embedder, source: Callable[[], Examples], messages: Sequence[str]
) -> list[dict[str, float]]:
    """For each message, by kind. Empty if it is in another language, or there is no embedder."""
    texts = [_ends(message) for message in messages]
    try:
        if not (texts and await embedder.ready()):
            return [{} for _ in texts]
        classifier = await _load_classifier(embedder, source)
        embeddings = await embedder.embed(texts, query=True)
    except LucyError:
        return [{} for _ in texts]
    return [
        classifier.scores(text, one.vector) if classifier.knows_the_language_of(text) else {}
        for text, one in zip(texts, embeddings, strict=True)
    ]


def _ends(message: str) -> str:
    words = message.split()
    return " ".join(words if len(words) <= 2 * ENDS else words[:ENDS] + words[-ENDS:])[:2000]


async def _load_classifier(embedder: Embedder, source: Callable[[], Examples]) -> Classifier:
    """Fitting takes some seconds, so the result is kept on disk."""
    if (key := (embedder.name, source)) not in _fitted:
        examples = source()
        recipe = repr((embedder.name, examples, _RIDGE, _MEANING, _features(__doc__ or "")))
        name = f"classifier-{hashlib.sha256(recipe.encode()).hexdigest()[:16]}.npz"
        path = platformdirs.user_cache_path("lucy") / name
        if not (classifier := await run_sync(_read, path, examples)):
            texts, vectors = [text for _, text in examples], []
            for at in range(0, len(texts), _BATCH):
                batch = await embedder.embed(texts[at : at + _BATCH], query=True)
                vectors += [embedding.vector for embedding in batch]
            classifier = await run_sync(Classifier, examples, np.array(vectors))
            _write(path, classifier)
        _fitted[key] = classifier
    return _fitted[key]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|\?", re.sub(r"\d+", "0", fold(text).replace("'", "")))


def _features(text: str) -> list[str]:
    words = _words(text)
    pairs = [" ".join(pair) for pair in pairwise(["^", *words, "$"])]
    stems = [f"{word[:4]}-" for word in words if len(word) > 4]  # also catches most typos
    return list(dict.fromkeys([*words, *pairs, *stems]))


def _read(path: Path, examples: Examples) -> Classifier | None:
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), np.load(path) as saved:
        return Classifier(examples, saved["vectors"], saved["weights"])
    return None


def _write(path: Path, classifier: Classifier) -> None:
    partial = path.with_suffix(f".{os.getpid()}.npz")
    with suppress(OSError):  # then the next start fits it again
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(partial, vectors=classifier.vectors, weights=classifier.weights)
        partial.replace(path)
