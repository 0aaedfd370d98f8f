"""A hosted embedder's calls count against the daemon's caps. It serves every agent, so no one's."""

from collections.abc import Sequence

from lucy.errors import LucyError
from lucy.model.catalog import Prices, is_hosted
from lucy.model.embeddings.hosted import HostedEmbedder
from lucy.model.embeddings.value import Embedding
from lucy.model.spend import Purse
from lucy.model.tokens import count
from lucy.settings.schema import EmbeddingSettings
from lucy.store.ledger import Charge


class MeteredEmbedder(HostedEmbedder):
    def __init__(self, name: str, settings: EmbeddingSettings, purse: Purse) -> None:
        super().__init__(name, settings)
        self._purse = purse
        self._hosted = is_hosted(name, settings.api_base)

    async def embed(self, texts: Sequence[str], *, query: bool = False) -> list[Embedding]:
        charge = Prices.of(self.name).charge(sum(map(count, texts)))
        async with self._purse.hold(
            "", "embedding", self.name, charge, hosted=self._hosted
        ) as hold:
            try:
                return await super().embed(texts, query=query)
            except LucyError:
                hold.charge = Charge()
                raise
