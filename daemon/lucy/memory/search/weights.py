"""How much each signal counts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Weights:
    keywords: float = 4.0
    vector: float = 6.0
    exact: float = 20.0
    speaker: float = 1.5
    question: float = -2.0
