"""Previewing what would be forgotten, and erasing it."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

import anyio
from anyio.to_thread import run_sync
from pydantic import Field

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.events import Activity
from lucy.memory.forgetting.erase import erase as erase_rows
from lucy.memory.forgetting.erase import scrub
from lucy.memory.forgetting.needle import spellings
from lucy.memory.forgetting.plan import Plan, Target, plan
from lucy.memory.forgetting.traces import find_traces
from lucy.model.messages import Json
from lucy.service.daemon import Daemon
from lucy.service.methods.table import Call, Id, Label, method

_PREVIEWED = 20
_SAMPLE = 200  # characters of an erased item to look for afterwards


@method("forget")
async def forget(
    call: Call,
    text: Annotated[str, Field(max_length=10_000, pattern=r"\S")] | None = None,
    id: Id | None = None,
    source: Label | None = None,
    erase: bool = False,
    all_agents: bool = False,
) -> Json:
    if [text, id, source].count(None) != 2:
        raise InvalidInputError("Give exactly one of text, id and source.")
    if id and all_agents:
        raise InvalidInputError("An id belongs to one agent. Leave out all_agents.")
    daemon, target = call.daemon, Target(text=text, id=id, source=source)
    found, sample = [], text
    names = daemon.home.agents() if all_agents else [call.name]
    for name in names:
        async with daemon.agent(name) as agent:
            doomed = await (_erase(daemon, agent, target) if erase else _plan(agent, target))
            daemon.pool.wake(name)
        if doomed:
            found.append({"agent": name} | _describe(doomed))
            asked = (r.text for r in doomed.records if r.id == id or (source and r.source))
            sample = sample or max(asked, key=len, default="")[:_SAMPLE]
    if not found and not text:
        raise InvalidInputError(
            f"Nothing in memory has that {'id' if id else 'source'}. `lucy search` shows both."
        )
    traces = (
        await find_traces(daemon.home.path, spellings(sample.strip())) if erase and sample else None
    )
    return {"erased": erase, "searched": names, "agents": found, "traces": traces}


async def _plan(agent: Agent, target: Target) -> Plan:
    return await run_sync(plan, agent.desk.store, target)


async def _erase(daemon: Daemon, agent: Agent, target: Target) -> Plan:
    async with agent.held_still(), _off_suites(daemon, agent.name):
        shutil.rmtree(agent.desk.mind.scratch, ignore_errors=True)
        if doomed := await _plan(agent, target):
            erase_rows(agent.desk.mind, doomed)
            daemon.last_erasure = daemon.clock()
            agent.desk.publish(Activity("erased", len(doomed.records)))
        else:  # a replaced document, or a heartbeat that was dropped, may have left bytes
            agent.desk.store.set_state(scrubbing=True)
        await scrub(agent.desk.mind)
    return doomed


@asynccontextmanager
async def _off_suites(daemon: Daemon, name: str) -> AsyncIterator[None]:
    """A job would write back what it has read. It is stopped, and its place kept from another."""
    while job := daemon.jobs.get(name):
        job.cancel()
        await anyio.sleep(0.02)
    daemon.jobs[name] = anyio.CancelScope()
    try:
        yield
    finally:
        del daemon.jobs[name]


def _describe(doomed: Plan) -> Json:
    records = sorted(doomed.records, key=lambda record: record.kind in ("call", "result"))
    return {
        "items": len(records),
        "first_items": [
            record.model_dump(include={"id", "kind", "speaker", "time"})
            | {"text": record.text[:500]}
            for record in records[:_PREVIEWED]
        ],
        "blocks": [block.name for block in doomed.blocks],
        "versions": len(doomed.versions),
        "schedules": len(doomed.schedules),
        "approvals": len(doomed.approvals),
        "skills": [name for name, left in doomed.skills.items() if not left],
        "skills_in_part": [name for name, left in doomed.skills.items() if left],
        "episodes": len(doomed.episodes),
        "lessons": doomed.lessons,
        "progress": doomed.progress,
        "summary": doomed.summary,
        "pending": sum(event.state != "done" for event in doomed.events),
    }
