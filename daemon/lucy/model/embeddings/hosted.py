"""An embedding model called through litellm."""

from collections.abc import Sequence

import anyio
import numpy as np

from lucy.errors import LucyError
from lucy.model.embeddings.value import Embedding, unit
from lucy.model.litellm_compat import load_litellm
from lucy.model.messages import Usage
from lucy.settings.schema import EmbeddingSettings

TIMEOUT = 60


class HostedEmbedder:
    def __init__(self, name: str, settings: EmbeddingSettings) -> None:
        self.name = name
        self._settings = settings

    async def load(self) -> None:
        await load_litellm()

    def rest(self) -> None:
        pass

    async def ready(self) -> bool:
        return True

    async def embed(self, texts: Sequence[str], *, query: bool = False) -> list[Embedding]:
        return (await self._call(texts))[0]

    async def _call(self, texts: Sequence[str]) -> tuple[list[Embedding], Usage]:
        litellm = await load_litellm()
        # For embeddings, litellm reads `max_retries=0` as "use this default".
        litellm.DEFAULT_MAX_RETRIES = 0
        key = self._settings.api_key
        try:
            with anyio.fail_after(TIMEOUT):
                response = await litellm.aembedding(
                    model=self.name,
                    input=list(texts),
                    api_base=self._settings.api_base,
                    api_key=key.get_secret_value() if key else None,
                    timeout=TIMEOUT,
                    max_retries=0,
                )
            items = sorted(response.data, key=lambda item: item["index"])
            vectors = unit([item["embedding"] for item in items])
            if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
                raise ValueError("not a vector for each text")
        except Exception as error:
            # The provider's own words may quote the text or the key.
            raise LucyError(
                f"The embedding model {self.name} failed ({type(error).__name__}). "
                "Check embedding.name, embedding.api_base and embedding.api_key."
            ) from error
        no_words = np.empty((0, vectors.shape[1]), np.float32)
        return [Embedding(vector, no_words) for vector in vectors], Usage.reported(response.usage)
