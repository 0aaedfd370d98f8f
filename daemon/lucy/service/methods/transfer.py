"""Exporting a whole agent, and restoring one.

A restore is built in a database of its own and copied over the agent's in one commit, so the agent
is never half restored, and can be talked to meanwhile.
"""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import aclosing, closing, contextmanager
from typing import Annotated

import anyio
from anyio.to_thread import run_sync
from pydantic import BaseModel, Field

from lucy.errors import InvalidInputError, LucyError
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.search.chunking import pieces_of
from lucy.memory.skills import Draft as SkillDraft
from lucy.model.messages import Json
from lucy.service.methods.importing import in_commits
from lucy.service.methods.table import Call, Id, method
from lucy.store.rows import Record, SkillVersion
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.chunks import Chunks
from lucy.store.sqlite.transfer import VERSION, Transfer, export_lines, validate


class Line(BaseModel):
    line: int
    table: str
    row: Json
    indexed: bool = False

    def size(self) -> int:
        return len(str(self.row.get("text")))


Lines = Annotated[list[Line], Field(max_length=1000)]
Draft = Annotated[str, Field(min_length=1, max_length=32, pattern="^[0-9a-f]+$")]


@method("export")
async def export(call: Call) -> Json:
    """The pages follow as notifications, so the snapshot ends with the connection."""
    async with call.agent() as agent:
        lines = export_lines(agent.deps.store.database)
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
    """No draft is begun for an agent that has a history."""
    if version != VERSION:
        raise InvalidInputError(f"This Lucy reads exports of version {VERSION}. Upgrade it.")
    async with call.agent(create=True) as agent, agent.paused():
        memory = agent.deps.memory
        call.daemon.pool.wake(agent.name)
        memory.discard_drafts()
        if not Transfer(memory.store.database).is_untouched():
            return {"draft": None}
        draft = secrets.token_hex(8)
        async with aclosing(await run_sync(AgentStore, memory.drafts / draft)) as store:
            Transfer(store.database).clear(last_ids)
    return {"draft": draft}


@method("internal.restore.holds")
async def holds(call: Call, lines: Lines) -> Json:
    async with call.agent() as agent:
        store, held = agent.deps.store, True
        async for run in in_commits(lines, Line.size):
            for line in run:
                with _at(line):
                    held &= Transfer(store.database).holds(validate(line.table, line.row))
    return {"held": held}


@method("internal.restore.add")
async def add(call: Call, draft: Draft, lines: Lines) -> Json:
    async with (
        call.agent() as agent,
        aclosing(await run_sync(_open, agent.deps.memory, draft)) as store,
    ):
        async for run in in_commits(lines, Line.size):
            with store.transaction():
                for line in run:
                    _add(store, line)
    return {"added": len(lines)}


@method("internal.restore.finish")
async def finish(call: Call, draft: Draft, keep: bool = True) -> Json:
    async with call.agent() as agent:
        memory = agent.deps.memory
        try:
            if keep:
                async with agent.paused():
                    await memory.index.discard_chroma()
                    await memory.store.database.alone(lambda: _adopt(memory, draft))
                    memory.index.wake()
                    memory.skills.sync()
        finally:
            shutil.rmtree(memory.drafts / draft, ignore_errors=True)
            call.daemon.pool.wake(agent.name)
        return memory.sizes()


def _add(store: AgentStore, line: Line) -> None:
    with _at(line):
        row = validate(line.table, line.row)
        if isinstance(row, SkillVersion):  # its name and paths will be written to
            row.sqlmodel_update(vars(SkillDraft.of(row).checked()))
        Transfer(store.database).add(row)
    if line.indexed and isinstance(row, Record):
        Chunks(store.database).add([(row, pieces_of(row))])


def _adopt(memory: AgentMemory, draft: str) -> None:
    own = Transfer(memory.store.database)
    if not own.is_untouched():
        raise InvalidInputError("The agent was used meanwhile. Restore with --agent NEW.")
    with closing(_open(memory, draft)) as store:
        if not Transfer(store.database).is_whole():
            raise InvalidInputError("The export lacks the agent's state or its blocks.")
        # A file must not choose where an agent's memory is sent.
        if (model := store.state().model) != memory.store.state().model:
            option = f" --model {model}" if model else ""
            raise InvalidInputError(
                f"The export's agent used {model or 'the default model'}. "
                f"Make an agent for it first: lucy agents create NEW{option}"
            )
        own.replace_with(store.database)


def _open(memory: AgentMemory, draft: str) -> AgentStore:
    if not (memory.drafts / draft).is_dir():
        raise LucyError("The restore was interrupted, and changed nothing. Run it again.")
    return AgentStore(memory.drafts / draft)


@contextmanager
def _at(line: Line) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"line {line.line}: {error}") from None
