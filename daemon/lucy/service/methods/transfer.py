"""Exporting a whole agent, and restoring one."""

import secrets
import shutil
from contextlib import aclosing
from typing import Annotated

import anyio
from anyio.to_thread import run_sync
from pydantic import Field

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError, LucyError
from lucy.memory.received import write_all_copies
from lucy.memory.restoring import ExportLine, add_lines, adopt_draft, holds_lines, open_draft
from lucy.model.messages import Json
from lucy.service.methods.importing import in_commits
from lucy.service.methods.table import Call, Id, agent_method, method
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.transfer import VERSION, export_lines

Lines = Annotated[list[ExportLine], Field(max_length=1000)]
DraftId = Annotated[str, Field(min_length=1, max_length=32, pattern="^[0-9a-f]+$")]


@method("export")
async def export(call: Call) -> Json:
    """The pages follow as notifications, so the snapshot ends with the connection."""
    async with call.agent() as agent:
        lines = export_lines(agent.store.database)
    answered = anyio.Event()
    call.until_answered.callback(answered.set)

    async def send_pages() -> None:
        with call.daemon.transfers[call.name].export(lines) as export:
            await answered.wait()
            try:
                while page := await export.next_page():
                    await call.peer.notify("export", {"text": page})
                await call.peer.notify("export", {"finished": True})
            except Exception as error:
                known = isinstance(error, LucyError)
                problem = str(error) if known else "Internal error: see the daemon's log."
                await call.peer.notify("export", {"problem": problem})
                if not known:
                    raise

    call.peer.tasks.start_soon(send_pages)
    return {"version": VERSION}


@method("internal.restore.begin")
async def begin(call: Call, version: int, last_ids: dict[str, Id]) -> Json:
    """Begins a draft database to restore into, unless the agent already has a history."""
    if version != VERSION:
        raise InvalidInputError(f"This Lucy reads exports of version {VERSION}. Upgrade it.")
    async with call.agent(create=True) as agent, agent.paused():
        memory = agent.memory
        call.daemon.pool.wake(agent.name)
        memory.discard_drafts()
        if not memory.store.transfer.is_untouched():
            return {"draft": None}
        draft = secrets.token_hex(8)
        async with aclosing(await run_sync(AgentStore, memory.drafts / draft)) as store:
            store.transfer.clear(last_ids)
    return {"draft": draft}


@agent_method("internal.restore.holds")
async def holds(agent: Agent, lines: Lines) -> Json:
    held = True
    async for run in in_commits(lines, ExportLine.size):
        held &= holds_lines(agent.store, run)
    return {"held": held}


@method("internal.restore.add")
async def add(call: Call, draft: DraftId, lines: Lines) -> Json:
    async with (
        call.agent() as agent,
        aclosing(await run_sync(open_draft, agent.memory, draft)) as store,
    ):
        async for run in in_commits(lines, ExportLine.size):
            add_lines(store, run)
    return {"added": len(lines)}


@agent_method("internal.restore.finish", wake=True)
async def finish(agent: Agent, draft: DraftId, keep: bool = True) -> Json:
    memory = agent.memory
    try:
        if keep:
            async with agent.paused():
                await memory.index.discard_chroma()
                await memory.store.database.alone(lambda: adopt_draft(memory, draft))
                memory.index.wake()
                memory.skills.sync()
                await run_sync(write_all_copies, memory.store)
    finally:
        shutil.rmtree(memory.drafts / draft, ignore_errors=True)
    return memory.sizes()
