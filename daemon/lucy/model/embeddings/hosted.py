"""An embedding model called through litellm.

Its calls count against the daemon's caps. It serves every agent, so they are charged to none.
"""

from collections.abc import Sequence

import anyio
import numpy as np

from lucy.errors import LucyError
from lucy.model.embeddings.value import Embedding, unit
from lucy.model.failures import may_be_billed
from lucy.model.litellm_compat import load_litellm
from lucy.model.messages import Usage
from lucy.model.profile import Prices, is_hosted
from lucy.model.spend import Pricing, SpendCaps
from lucy.model.tokens import count
from lucy.settings.schema import EmbeddingSettings
from lucy.store.sqlite.ledger import Charge

TIMEOUT = 60


class HostedEmbedder:
    multilingual = None

    def __init__(self, name: str, settings: EmbeddingSettings, caps: SpendCaps) -> None:
        self.name = name
        self._settings = settings
        self._caps = caps
        self._pricing = Pricing(name, Prices.of(name), hosted=is_hosted(name, settings.api_base))

    async def load(self) -> None:
        await load_litellm()

    def unload_if_unused(self) -> None:
        pass

    def prefetch(self, query: str) -> None:
        pass

    async def ready(self) -> bool:
        return True

    async def embed(self, texts: Sequence[str], *, query: bool = False) -> list[Embedding]:
        counted = Usage(prompt=sum(map(count, texts)))
        async with self._caps.reserve("", "embedding", self._pricing, counted) as reservation:
            try:
                embeddings, reported = await self._call(texts)
            except Exception as error:
                if not may_be_billed(error):
                    reservation.charge = Charge()
                # The provider's own words may quote the text or the key.
                raise LucyError(
                    f"The embedding model {self.name} failed ({type(error).__name__}). "
                    "Check embedding.name, embedding.api_base and embedding.api_key."
                ) from error
            reservation.charge = self._pricing.settle(counted, counted, reported)
        return embeddings

    async def _call(self, texts: Sequence[str]) -> tuple[list[Embedding], Usage]:
        litellm, key = await load_litellm(), self._settings.api_key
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
        no_words = np.empty((0, vectors.shape[1]), np.float32)
        return [Embedding(vector, no_words) for vector in vectors], Usage.reported(response.usage)
