"""Searching an agent's memory, and adding to it."""

from datetime import datetime
from typing import Annotated, Literal

import anyio.lowlevel
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from lucy.memory import search as ranking
from lucy.model.messages import Json
from lucy.service.methods.table import Call, Label, Prose, method
from lucy.store.tables import Record

_ROWS_PER_COMMIT = 50


@method("search")
async def search(call: Call, query: Prose, limit: Annotated[int, Field(ge=1, le=200)] = 10) -> Json:
    async with call.agent() as agent:
        mind = agent.desk.mind
        hits = await ranking.search(mind.index, query, now=mind.clock(), limit=limit)
    fields = {"id", "source_id", "kind", "text", "speaker", "time", "source"}
    return {"hits": [hit.record.model_dump(include=fields) | {"score": hit.score} for hit in hits]}


class Item(BaseModel):
    model_config = ConfigDict(extra="forbid")

    fingerprint: Label
    text: Prose
    speaker: Label | None = None
    role: Literal["user", "assistant"] | None = None
    time: AwareDatetime | None = None
    thread: Label | None = None
    source: Label | None = None
    source_id: Label | None = None

    def record(self, now: datetime) -> Record:
        return Record(kind="message", time=self.time or now, **self.model_dump(exclude={"time"}))


@method("import")
async def import_items(call: Call, items: Annotated[list[Item], Field(max_length=1000)]) -> Json:
    """Answers once the items are searchable, which also paces a client with more to send."""
    async with call.agent(create=True) as agent:
        mind, added = agent.desk.mind, 0
        for start in range(0, len(items), _ROWS_PER_COMMIT):
            added += mind.keep_new(
                [item.record(mind.clock()) for item in items[start : start + _ROWS_PER_COMMIT]]
            )
            await anyio.lowlevel.checkpoint()
        await mind.index.settle()
    return {"added": added, "known": len(items) - added}
