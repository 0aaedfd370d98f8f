"""The owner's view of memory: its notes, facts and digests, and the history of every change."""

from datetime import date, timedelta
from typing import Annotated, Literal

from pydantic import Field

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.memory.cause import Cause
from lucy.memory.digests.periods import Stretch, period_in
from lucy.memory.edits import OwnerEdits
from lucy.model.messages import Json
from lucy.service.methods.table import Id, Label, Prose, agent_method
from lucy.store.rows import ARCHIVE_KINDS, DIGEST, PAST, Change, Record
from lucy.store.sqlite.agent import AgentStore

Limit = Annotated[int, Field(ge=1, le=1000)]


@agent_method("memory.add", create=True, wake=True)
async def add_note(agent: Agent, text: Prose, replaces: Id | None = None) -> Json:
    archive = agent.memory.archive
    if replaces:
        if require_record(agent.store, replaces).kind != "note":
            raise InvalidInputError(
                f"#{replaces} is not a current note. Search for the note again."
            )
        change = archive.rewrite_note(replaces, text, Cause("owner", "updated"))
    else:
        change = archive.add_note(text, Cause("owner", "added"), corrects="any")
    if change.record_id and agent.deps.settings.background.facts and not agent.deps.budget.small:
        agent.store.facts.queue([change.record_id])
        agent.idle.after_a_while()
    return changed(agent, change)


@agent_method("memory.remove", wake=True)
async def remove(agent: Agent, item: Id | Label) -> Json:
    """A block, by name; or a note, fact, passage or digest, by id. It can be undone."""
    if isinstance(item, str):
        return changed(agent, owner_edits(agent).remove_block(_block_name(agent, item)))
    if require_record(agent.store, item).kind not in (*ARCHIVE_KINDS, DIGEST):
        raise InvalidInputError(
            f"#{item} is not in the archive. To erase it, use `lucy forget --id {item}`."
        )
    return changed(agent, agent.memory.archive.retire(item, Cause("owner", "removed")))


@agent_method("memory.get")
async def get(agent: Agent, id: Id) -> Json:
    return described(agent, agent.memory.record(id) or require_record(agent.store, id))


@agent_method("memory.list")
async def list_items(
    agent: Agent,
    kinds: list[Literal["note", "document", "fact", "digest"]],
    past: bool = False,
    before: Id | None = None,
    limit: Limit = 100,
) -> Json:
    store = agent.store
    wanted = [*kinds, *(PAST + kind for kind in kinds if past)]
    over = [] if past else store.facts.past_events(agent.memory.clock())
    return {
        "items": [described(agent, r) for r in store.records.newest(wanted, before, limit, over)]
    }


@agent_method("memory.digests")
async def digests(
    agent: Agent,
    when: Label | None = None,
    span: Literal["day", "week", "month"] | None = None,
    limit: Limit = 100,
) -> Json:
    """The current ones that begin in that time, such as "March 2025". Newest first."""
    first, stop = date.min, date.max
    if when:
        if not (period := period_in(when, agent.memory.clock())):
            raise InvalidInputError(
                f"{when[:80]!r} is not a past time. Write one as 2025-03-14, March or last week."
            )
        first, stop = period.start.date(), period.stop.date()
    found = agent.store.digests.beginning(first, stop)
    wanted = [record for digest, record in reversed(found) if span in (None, digest.span)]
    return {"items": [described(agent, record) for record in wanted[:limit]]}


@agent_method("memory.history")
async def history(agent: Agent, item: Id | Label | None = None, limit: Limit = 100) -> Json:
    store = agent.store
    if item is None:
        changes = store.changes.latest(limit)
    elif isinstance(item, int):
        lineage = agent.memory.archive.lineage(require_record(store, item).id)
        changes = store.changes.of_records(lineage)[:limit]
    elif not (changes := store.changes.of_block(item.lower(), limit)):
        _block_name(agent, item)
    return {"changes": [_change(store, change) for change in changes]}


@agent_method("memory.undo", wake=True)
async def undo_change(agent: Agent, change: Id) -> Json:
    return changed(agent, owner_edits(agent).undo(change))


def owner_edits(agent: Agent) -> OwnerEdits:
    budget = agent.deps.budget

    def notice(name: str, text: str) -> str:
        excerpt = budget.excerpt(text, budget.message)
        return budget.prompts("notices/block_edited", name=name, text=excerpt)

    return OwnerEdits(agent.memory, notice)


def changed(agent: Agent, change: Change) -> Json:
    """Idle work rewrites the head of the context, and brings core memory in step."""
    if change.block or agent.deps.settings.background.tidy:
        agent.idle.after_a_while()
    return _change(agent.store, change)


def _block_name(agent: Agent, name: str) -> str:
    if name.lower() not in (names := agent.memory.core.blocks()):
        raise InvalidInputError(f"There is no block {name[:80]}. There are: {', '.join(names)}.")
    return name.lower()


def require_record(store: AgentStore, id: int) -> Record:
    if record := store.records.get(id):
        return record
    raise InvalidInputError(f"There is no #{id}. `lucy search` shows the ids of what it finds.")


def described(agent: Agent, record: Record) -> Json:
    fact = agent.store.facts.get(record.id)
    item = (
        record.model_dump(include={"id", "text", "speaker", "time", "source"})
        | {"kind": record.kind.removeprefix(PAST), "current": not record.kind.startswith(PAST)}
        | (fact.model_dump(exclude={"question_id"}) if fact else {})
    )
    if digest := agent.store.digests.get(record.id):
        last = Stretch(digest.span, digest.first).stop - timedelta(days=1)
        item |= {"span": digest.span, "first": digest.first, "last": last}
    if fact and fact.is_over(agent.memory.clock()):
        item |= {"current": False, "until": fact.until or fact.ends}
    return item


def _change(store: AgentStore, change: Change) -> Json:
    new, old = (store.records.get(id or 0) for id in (change.record_id, change.replaced_id))
    if change.block:
        before, after = store.changes.text_before(change), change.text
    elif change.action == "retire":
        before, after = new.text if new else "", ""
    else:
        before, after = old.text if old else "", new.text if new else ""
    fields = change.model_dump(include={"id", "action", "time", "author", "reason"})
    return fields | {"item": change.block or change.record_id, "before": before, "after": after}
