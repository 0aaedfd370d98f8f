"""Core blocks: reading and writing them, merging edits, and keeping an edit that is not saved."""

from typing import Annotated

from anyio.to_thread import run_sync
from pydantic import Field

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.memory.merging import Conflict, merge
from lucy.model.messages import Json
from lucy.model.tokens import count
from lucy.service.intake import LONGEST_TEXT
from lucy.service.methods.curation import changed, owner_edits
from lucy.service.methods.table import Call, Label, agent_method, method
from lucy.store.rows import UnsavedEdit

BlockText = Annotated[str, Field(max_length=LONGEST_TEXT)]


@agent_method("memory.blocks")
async def blocks(agent: Agent) -> Json:
    inherited = agent.memory.core.inherited()
    described = [
        block.model_dump(include={"name", "text", "read_only"})
        | {"tokens": count(block.text), "limit": agent.deps.budget.block_limit(block)}
        | {"inherited": block.name in inherited}
        for block in agent.memory.core.blocks().values()
    ]
    unsaved = [edit.model_dump() for edit in agent.store.blocks.unsaved()]
    return {"blocks": described, "unsaved": unsaved, "erasures": agent.store.state().erasures}


@agent_method("memory.set", create=True, wake=True)
async def set_block(
    agent: Agent,
    block: Label,
    text: BlockText | None = None,
    limit: Annotated[int, Field(ge=1, le=LONGEST_TEXT)] | None = None,
    read_only: bool | None = None,
    expected: str | None = None,
    merge: bool = False,
    reason: Label = "edited",
) -> Json:
    core, budget = agent.memory.core, agent.deps.budget
    edited = core.block(block)
    if expected is not None and expected != edited.text:
        if not merge or text is None:
            raise InvalidInputError(f"{edited.name} has changed since you read it. Edit it again.")
        text = _merged(edited.name, expected, text, edited.text)
    text = edited.text if text is None else text.replace("\r\n", "\n").strip()
    edited.token_limit = limit or edited.token_limit
    edited.read_only = edited.read_only if read_only is None else read_only
    grows = count(text) > count(edited.text)  # an overfull block may still shrink
    others = core.blocks().values() if grows else ()
    if (grows or limit) and (misfit := budget.misfit(edited, text, others)):
        raise InvalidInputError(misfit)
    return changed(agent, owner_edits(agent).write_block(edited, text, reason))


@agent_method("memory.merge")
async def preview_merge(agent: Agent, block: Label, text: BlockText, expected: BlockText) -> Json:
    current = agent.memory.core.block(block).text
    merged = await run_sync(merge, expected, text, current)
    lines = [one._asdict() if isinstance(one, Conflict) else one for one in merged]
    return {"current": current, "lines": lines}


@method("memory.keep_edit")
async def keep_edit(
    call: Call,
    block: Label,
    text: BlockText,
    base: BlockText,
    erasures: Annotated[int, Field(ge=0)],
) -> Json:
    """It is kept here, and not in the browser, so that forgetting reaches it."""
    async with call.agent() as agent:
        store = agent.store
        await store.database.writable()
        edit = UnsavedEdit(block=agent.memory.core.block(block).name, text=text, base=base)
        now = store.state().erasures
        if (cuts := call.daemon.transfers[agent.name].edit_cuts(erasures, now)) is not None:
            for cut in cuts:
                edit = cut.applied(edit)
            store.blocks.keep_unsaved(edit)
        kept = (one.model_dump() for one in store.blocks.unsaved() if one.block == edit.block)
        return {"edit": next(kept, None), "erasures": now}


def _merged(name: str, base: str, yours: str, theirs: str) -> str:
    merged = merge(base, yours, theirs)
    if len(lines := [one for one in merged if isinstance(one, str)]) < len(merged):
        raise InvalidInputError(
            f"{name} has changed since you read it, in a line that you changed too. Edit it again."
        )
    return "\n".join(lines)
