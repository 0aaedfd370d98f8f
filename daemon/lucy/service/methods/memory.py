"""Searching an agent's memory."""

from typing import Annotated

from pydantic import Field

from lucy.memory import search as ranking
from lucy.memory.superseded import with_updates
from lucy.model.messages import Json
from lucy.service.methods.table import Call, Prose, method


@method("search")
async def search(
    call: Call, query: Prose, limit: Annotated[int, Field(ge=1, le=200)] = 10, explain: bool = False
) -> Json:
    async with call.agent() as agent:
        memory = agent.deps.memory
        hits = await ranking.search(memory.index, query, now=memory.clock(), limit=limit)
        hits = with_updates(memory, hits)[:limit]
    fields = {"id", "source_id", "kind", "text", "speaker", "time", "source"}
    return {
        "hits": [
            hit.record.model_dump(include=fields)
            | {"score": hit.score, "outdated": hit.outdated}
            | ({"signals": hit.signals} if explain else {})
            for hit in hits
        ]
    }
