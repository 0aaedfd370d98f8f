"""A hosted embedder's calls count against the daemon's caps. It serves every agent, so no one's."""

from collections.abc import Sequence

from lucy.errors import LucyError
from lucy.model.embeddings.hosted import HostedEmbedder
from lucy.model.embeddings.value import Embedding
from lucy.model.failures import may_be_billed
from lucy.model.messages import Usage
from lucy.model.profile import Prices, is_hosted
from lucy.model.spend import SpendCaps
from lucy.model.tariff import Tariff
from lucy.model.tokens import count
from lucy.settings.schema import EmbeddingSettings
from lucy.store.sqlite.ledger import Charge


class MeteredEmbedder(HostedEmbedder):
    def __init__(self, name: str, settings: EmbeddingSettings, caps: SpendCaps) -> None:
        super().__init__(name, settings)
        self._caps = caps
        self._tariff = Tariff(name, Prices.of(name), hosted=is_hosted(name, settings.api_base))

    async def embed(self, texts: Sequence[str], *, query: bool = False) -> list[Embedding]:
        counted = Usage(prompt=sum(map(count, texts)))
        async with self._caps.hold("", "embedding", self._tariff, counted) as hold:
            try:
                embeddings, reported = await self._call(texts)
            except LucyError as failure:
                if isinstance(cause := failure.__cause__, Exception) and not may_be_billed(cause):
                    hold.charge = Charge()
                raise
            hold.charge = self._tariff.settle(counted, counted, reported)
        return embeddings
