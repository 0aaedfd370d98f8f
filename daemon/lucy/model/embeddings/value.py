"""What an embedder returns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Embedding:
    vector: NDArray[np.float32]
    words: NDArray[np.float32]  # a row for each token; none from a hosted model
    spans: tuple[tuple[int, int], ...] = ()  # where each of those tokens stands in the text
    english_only: bool = False  # the model that made it reads no other language


def unit(vectors: ArrayLike) -> NDArray[np.float32]:
    array = np.array(vectors, dtype=np.float32)
    array[~np.isfinite(array)] = 0
    array /= np.linalg.norm(array, axis=-1, keepdims=True).clip(min=1e-9)
    return array
