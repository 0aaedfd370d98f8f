"""Adding what a client has read from files: messages, passages and core blocks."""

from collections.abc import AsyncIterator, Callable, Sequence
from datetime import UTC, datetime
from typing import Annotated, Literal, TypeVar

import anyio
from anyio.to_thread import run_sync
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from lucy.agent.agent import Agent
from lucy.errors import LucyError
from lucy.memory.importing import ImportWriter
from lucy.model.messages import Json
from lucy.service.intake import LONGEST_TEXT
from lucy.service.methods.table import Call, Label, Prose, agent_method, method
from lucy.store.rows import Record

T = TypeVar("T")

_EARLIEST, _LATEST = datetime(2, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)
_ROWS_PER_COMMIT = 50
_CHARACTERS_PER_COMMIT = 50_000


async def in_commits(rows: Sequence[T], size: Callable[[T], int]) -> AsyncIterator[Sequence[T]]:
    """Splits the rows into small commits, and lets other work run between them."""
    start = characters = 0
    for stop, row in enumerate(rows, 1):
        characters += size(row)
        full = stop - start == _ROWS_PER_COMMIT or characters >= _CHARACTERS_PER_COMMIT
        if full or stop == len(rows):
            yield rows[start:stop]
            start, characters = stop, 0
            await anyio.sleep(0.001)


class Item(BaseModel):
    model_config = ConfigDict(extra="forbid")

    fingerprint: Label
    text: Prose
    kind: Literal["message", "document"] = "message"
    speaker: Label | None = None
    role: Literal["user", "assistant"] | None = None
    time: Annotated[AwareDatetime, Field(gt=_EARLIEST, lt=_LATEST)] | None = None
    thread: Label | None = None
    source: Label | None = None
    source_id: Label | None = None

    def record(self, now: datetime) -> Record:
        return Record(time=self.time or now, **self.model_dump(exclude={"time"}))


@method("import")
async def import_items(
    call: Call,
    items: Annotated[list[Item], Field(max_length=1000)],
    facts: bool = False,
    wait: bool = True,
    forgotten: bool = False,
    running_for: Annotated[float, Field(ge=0)] | None = None,
    before: Item | None = None,
    after: Item | None = None,
) -> Json:
    """Answers once the items are searchable, which also paces a client with more to send."""
    transfers = call.daemon.transfers[call.name]
    began = transfers.import_began(running_for or 0 if forgotten else running_for)
    beside, done, left_out, dropped = [before, *items, after], 0, 0, 0
    async with call.agent(create=True) as agent:
        memory, added, remarks = agent.memory, 0, Json()
        async for run in in_commits(items, lambda item: len(item.text)):
            await memory.store.database.writable()
            around = beside[done : done + len(run) + 2]
            records = [item.record(memory.clock()) for item in around if item]
            own = slice(first := int(around[0] is not None), first + len(run))
            writer = ImportWriter(memory, transfers.forgotten_since(began), asked=forgotten)
            admitted, new = writer.add_records(records, own, facts=facts)
            added += new + admitted.restored
            done, left_out = done + len(run), left_out + admitted.forgotten
            dropped += len(run) - len(admitted.records)
        if left_out:
            remarks["forgotten"] = left_out
        if facts:
            remarks["extracting"] = agent.deps.settings.background.facts
        if facts or (added and agent.deps.settings.background.tidy):
            agent.idle.after_a_while()
            call.daemon.pool.wake(agent.name)
        if wait:
            try:
                await memory.index.settle()
            except LucyError as error:
                remarks["problem"] = str(error)
    return {"added": added, "known": len(items) - added - dropped} | remarks


@agent_method("internal.import.prune", create=True)
async def prune(agent: Agent, source: Label, version: Label) -> Json:
    """Called once a document's new passages are stored, so an interruption leaves both."""
    database, records = agent.store.database, agent.store.records
    outdated = records.outdated_passages(source, version)
    successors = await run_sync(records.recalled_successors, source, outdated)
    await database.writable()
    records.move_recalls(successors)
    async for run in in_commits(outdated, lambda _: 0):
        await database.writable()
        agent.memory.drop(run)
    return {"removed": len(outdated)}


@method("internal.import.block")
async def import_block(
    call: Call,
    name: Label,
    text: Annotated[str, Field(max_length=LONGEST_TEXT)],
    read_only: bool = False,
    source: Label | None = None,
    forgotten: bool = False,
    running_for: float = 0,
) -> Json:
    transfers = call.daemon.transfers[call.name]
    began = transfers.import_began(running_for)
    async with call.agent(create=True) as agent:
        writer = ImportWriter(agent.memory, transfers.forgotten_since(began), asked=forgotten)
        left, outcome = writer.add_block(name, text, read_only, source, agent.deps.budget.misfit)
    return {"outcome": outcome} | ({"forgotten": 1} if left.forgotten else {})
