"""The owner's view of memory: blocks, notes and facts, their history, and undoing it."""

from typing import Annotated, Literal

from pydantic import Field

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.memory.cause import Cause
from lucy.memory.undo import undo
from lucy.model.messages import Json
from lucy.model.tokens import count
from lucy.service.limits import LONGEST_TEXT
from lucy.service.methods.table import Call, Id, Label, Prose, method
from lucy.store.rows import ARCHIVE_KINDS, PAST, Change, Entry, Record
from lucy.store.sqlite.agent import AgentStore

Limit = Annotated[int, Field(ge=1, le=1000)]


@method("memory.blocks")
async def blocks(call: Call) -> Json:
    async with call.agent() as agent:
        described = [
            block.model_dump(include={"name", "text", "read_only"})
            | {"tokens": count(block.text), "limit": agent.deps.budget.block_limit(block)}
            for block in agent.deps.memory.core.blocks().values()
        ]
    return {"blocks": described}


@method("memory.set")
async def set_block(
    call: Call,
    block: Label,
    text: Annotated[str, Field(max_length=LONGEST_TEXT)] | None = None,
    limit: Annotated[int, Field(ge=1, le=LONGEST_TEXT)] | None = None,
    read_only: bool | None = None,
    expected: str | None = None,
    reason: Label = "edited",
) -> Json:
    async with call.agent(create=True) as agent:
        core, budget = agent.deps.memory.core, agent.deps.budget
        edited = core.block(block)
        if expected is not None and expected != edited.text:
            raise InvalidInputError(f"{edited.name} has changed since you read it. Edit it again.")
        text = edited.text if text is None else text.replace("\r\n", "\n").strip()
        edited.token_limit = limit or edited.token_limit
        edited.read_only = edited.read_only if read_only is None else read_only
        grows = count(text) > count(edited.text)  # an overfull block may still shrink
        others = core.blocks().values() if grows else ()
        if (grows or limit) and (misfit := budget.misfit(edited, text, others)):
            raise InvalidInputError(misfit)
        with agent.deps.store.transaction():
            return _announce(call, agent, core.write(edited, text, Cause("owner", reason)))


@method("memory.add")
async def add_note(call: Call, text: Prose) -> Json:
    async with call.agent(create=True) as agent:
        change = agent.deps.memory.archive.add_note(text, Cause("owner", "added"))
        return _announce(call, agent, change)


@method("memory.remove")
async def remove(call: Call, item: Id | Label) -> Json:
    """A block, by name; or a note, fact or passage, by id. It can be undone."""
    async with call.agent() as agent:
        memory, cause = agent.deps.memory, Cause("owner", "removed")
        if isinstance(item, str):
            return _announce(call, agent, memory.core.remove(_block_name(agent, item), cause))
        if _record(memory.store, item).kind not in ARCHIVE_KINDS:
            raise InvalidInputError(
                f"#{item} is not in the archive. To erase it, use `lucy forget --id {item}`."
            )
        return _announce(call, agent, memory.archive.retire(item, cause))


@method("memory.get")
async def get(call: Call, id: Id) -> Json:
    async with call.agent() as agent:
        return _item(agent.deps.store, _record(agent.deps.store, id))


@method("memory.list")
async def list_items(
    call: Call,
    kinds: list[Literal["note", "document", "fact"]],
    past: bool = False,
    before: Id | None = None,
    limit: Limit = 100,
) -> Json:
    async with call.agent() as agent:
        store = agent.deps.store
        wanted = [*kinds, *(PAST + kind for kind in kinds if past)]
        return {"items": [_item(store, r) for r in store.records.newest(wanted, before, limit)]}


@method("memory.history")
async def history(call: Call, item: Id | Label | None = None, limit: Limit = 100) -> Json:
    async with call.agent() as agent:
        store = agent.deps.store
        if item is None:
            changes = store.changes.latest(limit)
        elif isinstance(item, int):
            lineage = agent.deps.memory.archive.lineage(_record(store, item).id)
            changes = store.changes.of_records(lineage)[:limit]
        elif not (changes := store.changes.of_block(item.lower(), limit)):
            _block_name(agent, item)
        return {"changes": [_change(store, change) for change in changes]}


@method("memory.undo")
async def undo_change(call: Call, change: Id) -> Json:
    async with call.agent() as agent:
        with agent.deps.store.transaction():
            return _announce(call, agent, undo(agent.deps.memory, change))


def _announce(call: Call, agent: Agent, change: Change) -> Json:
    """The model sees an edit to a block in its very next request, though the head lags."""
    deps = agent.deps
    if change.block:
        text = deps.budget.excerpt(change.text or "", deps.budget.message)
        notice = deps.prompts("notices/block_edited", name=change.block, text=text)
        deps.store.window.add(Entry(role="user", text=notice))
        agent.idle.after_a_while()
        call.daemon.pool.wake(agent.name)
    return _change(deps.store, change)


def _block_name(agent: Agent, name: str) -> str:
    if name.lower() not in (names := agent.deps.memory.core.blocks()):
        raise InvalidInputError(f"There is no block {name[:80]}. There are: {', '.join(names)}.")
    return name.lower()


def _record(store: AgentStore, id: int) -> Record:
    if record := store.records.get(id):
        return record
    raise InvalidInputError(f"There is no #{id}. `lucy search` shows the ids of what it finds.")


def _item(store: AgentStore, record: Record) -> Json:
    fact = store.facts.get(record.id)
    return (
        record.model_dump(include={"id", "text", "speaker", "time", "source"})
        | {"kind": record.kind.removeprefix(PAST), "current": not record.kind.startswith(PAST)}
        | (fact.model_dump() if fact else {})
    )


def _change(store: AgentStore, change: Change) -> Json:
    new, old = (store.records.get(id or 0) for id in (change.record_id, change.replaced_id))
    if change.block:
        before, after = store.changes.text_before(change), change.text
    elif change.action == "retire":
        before, after = new.text if new else "", ""
    else:
        before, after = old.text if old else "", new.text if new else ""
    described = change.model_dump(include={"id", "action", "time", "author", "reason"})
    return described | {"item": change.block or change.record_id, "before": before, "after": after}
