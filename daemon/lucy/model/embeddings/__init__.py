"""Text into vectors, by a local ONNX model or any that litellm can call."""

from collections.abc import Sequence
from typing import Protocol

from lucy.events import Publish
from lucy.model.embeddings.hosted import HostedEmbedder
from lucy.model.embeddings.local import LocalEmbedder
from lucy.model.embeddings.value import Embedding
from lucy.model.spend import SpendCaps
from lucy.settings.schema import EmbeddingSettings

__all__ = ["Embedder", "Embedding", "make_embedder"]


class Embedder(Protocol):
    """Failures are `LucyError`s that never quote the text."""

    @property
    def name(self) -> str:
        """Vectors made under different names are never compared."""

    @property
    def multilingual(self) -> "Embedder | None":
        """The one that takes its place for a memory that is not all in English."""

    async def load(self) -> None:
        """Does now what the first `embed` would, a download included."""

    async def ready(self) -> bool:
        """Whether `embed` can answer without a download."""

    def unload_if_unused(self) -> None:
        """Frees its memory, unless it was used since the last such call."""

    def prefetch(self, query: str) -> None:
        """Begins on a query that is about to be asked for, if that costs nothing."""

    async def embed(self, texts: Sequence[str], *, query: bool = False) -> list[Embedding]: ...


def make_embedder(settings: EmbeddingSettings, publish: Publish, caps: SpendCaps) -> Embedder:
    if settings.name:
        return HostedEmbedder(settings.name, settings, caps)
    name = settings.second_model
    second = LocalEmbedder(name, publish, setting="embedding.multilingual") if name else None
    return LocalEmbedder(settings.local, publish, second)
