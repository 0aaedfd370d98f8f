"""Previewing what would be forgotten, erasing it, and searching the home for what is left."""

import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import anyio
from anyio.to_thread import run_sync
from pydantic import Field

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError, LucyError, StorageError
from lucy.events import Activity
from lucy.memory.forgetting.copies import copies_of, discard_memory, forget_in_copy
from lucy.memory.forgetting.cuts import said_in
from lucy.memory.forgetting.erase import erase as erase_rows
from lucy.memory.forgetting.erase import note_erasure, scrub
from lucy.memory.forgetting.plan import Plan, plan
from lucy.memory.forgetting.repeats import is_identifier, terms
from lucy.memory.forgetting.target import MOST_LISTED, Target
from lucy.memory.forgetting.traces import Search, Traces, find_traces
from lucy.memory.forgetting.words import sentences, words
from lucy.model.messages import Json
from lucy.service.daemon import Daemon
from lucy.service.methods.table import Call, Id, Label, method
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.inspection import DamageError

_PATIENCE = 5  # seconds for which another program may hold up the scrub
_MOST_DOUBTS = 200
_LONGEST_SHOWN = 500


@method("forget")
async def forget(
    call: Call,
    text: Annotated[str, Field(max_length=10_000, pattern=r"\S")] | None = None,
    id: Id | None = None,
    source: Label | None = None,
    erase: bool = False,
    all_agents: bool = False,
    parts: bool = False,
    doubtful: bool = False,
    listed: Annotated[int, Field(ge=0, le=1000)] = MOST_LISTED,
) -> Json:
    if [text, id, source].count(None) != 2:
        raise InvalidInputError("Give exactly one of text, id and source.")
    if id and all_agents:
        raise InvalidInputError("An id belongs to one agent. Leave out all_agents.")
    daemon, home = call.daemon, call.daemon.home
    target = Target(text=text, id=id, source=source, parts=parts, doubtful=doubtful)
    names = home.agents() if all_agents else [call.name]
    plans: dict[Path, Plan] = {}
    found, problems = [], list[str]()
    for name in names:
        async with daemon.agent(name) as agent:
            if erase:
                planned = await _erase(daemon, agent, target, problems)
            else:
                planned = await run_sync(plan, agent.store, target)
            daemon.pool.wake(name)
            was_quoted = agent.store.handovers.ever_had_any()
        if erase and planned and was_quoted:
            try:
                await daemon.handovers.withdraw(name)
            except StorageError as error:
                problems.append(str(error))
        plans[home.agent(name)] = planned
        if planned:
            found.append({"agent": name} | await run_sync(_describe, planned, listed))
    left = _left(plans)
    if erase and text:
        try:
            await daemon.people.forget_names(target.is_named_in)
        except StorageError as error:
            problems.append(str(error))

    if id:
        held = (row.text for planned in plans.values() for row in planned.matched)
        target = replace(target, id_holds=next(held, ""))
    copies, damaged = [], []
    for folder in copies_of(home, None if all_agents else call.name):
        work = partial(forget_in_copy, home, folder, target, daemon.chroma, for_good=erase)
        try:
            plans[folder] = planned = await run_sync(work)
        except DamageError:
            damaged.append(folder)
        except LucyError as error:
            problems.append(str(error))
        else:
            if planned:
                place = {"agent": folder.name, "folder": str(folder.relative_to(home.path))}
                copies.append(place | await run_sync(_describe, planned, listed))
    if not (found or copies or text):
        raise InvalidInputError(
            f"Nothing in memory has that {'id' if id else 'source'}. Find it with `lucy search`."
        )
    if erase and problems:
        raise StorageError(
            f"It is erased, but not yet from every file. {problems[0]} Then forget it again."
        )
    traces = await _search(daemon, target, plans, damaged) if erase else None
    return {"erased": erase, "searched": names, "agents": found, "copies": copies} | {
        "left": left,
        "traces": traces and traces.holding,
        "unsearched": traces and traces.unsearched,
    }


async def _erase(daemon: Daemon, agent: Agent, target: Target, problems: list[str]) -> Plan:
    memory, transfers, done = agent.memory, daemon.transfers[agent.name], list[Plan]()

    def plan_and_erase(store: AgentStore) -> None:
        shutil.rmtree(memory.scratch, ignore_errors=True)
        done.append(planned := plan(store, target))
        if planned:
            erase_rows(store, planned, agent.deps.prompts)
        else:  # a replaced document, or a heartbeat that was dropped, may have left bytes
            note_erasure(store)
        transfers.note_edit_cut(store.state().erasures, planned.edit_cut)

    async with (
        agent.paused(),
        _without_jobs(daemon, agent.name),
        transfers.without_exports("Something was forgotten during the export. Export again."),
    ):
        await agent.store.database.writable()
        memory.skills.sync()  # a half-written folder is known only by the version as it is now
        transfers.note_forgotten(target)
        await agent.store.database.alone(partial(plan_and_erase, agent.store))
        memory.index.wake()
        if planned := done[0]:
            daemon.last_erasure = daemon.clock()
            daemon.changes.note(agent.name, ["agents", "handovers"])  # these show it elsewhere
            agent.deps.publish(Activity("erased", len(planned.found.cuts.rows)))
        try:
            await scrub(memory, _PATIENCE)
        except StorageError as error:  # the agent carries on, and keeps trying
            problems.append(str(error))
    return planned


@asynccontextmanager
async def _without_jobs(daemon: Daemon, name: str) -> AsyncIterator[None]:
    """Stops any running suite and lets none start, as it would write back what it has read."""
    while job := daemon.jobs.get(name):
        job.cancel()
        await anyio.sleep(0.02)
    daemon.jobs[name] = anyio.CancelScope()
    try:
        yield
    finally:
        del daemon.jobs[name]


async def _search(
    daemon: Daemon, target: Target, plans: dict[Path, Plan], damaged: Sequence[Path]
) -> Traces | None:
    """Searches the home for what was erased. Returns None if it had no distinctive words."""
    home = daemon.home
    async with daemon.deleting:
        await run_sync(daemon.home.clear_leftovers)
    scrubbed = [str(folder.relative_to(home.path) / "agent.db") for folder in plans]
    search = Search(str(home.path), target.text, target.parts, scrubbed=scrubbed)
    if not target.text:
        search.sentences = await run_sync(_distinctive, [*plans.values()])
        if not search.sentences:
            return None
    traces = await find_traces(search)
    holding = {(home.path / path).parent for path in traces.holding if "/agent.db" in path}
    if unerasable := holding.intersection(damaged):
        for folder in unerasable:
            await run_sync(discard_memory, folder, daemon.chroma)
        traces = await find_traces(search)
    with suppress(OSError):
        if any(home.unwanted_collections.iterdir()):  # their server is down, and still has them
            traces.unsearched.append(home.unwanted_collections.name)
    return traces


def _distinctive(plans: Sequence[Plan]) -> list[str]:
    """The erased sentences that are unlikely to occur by chance, and their identifiers."""
    said = {
        sentence
        for planned in plans
        for row in planned.matched
        for sentence in sentences(said_in(row.kind, row.text))
        if terms(sentence)
    }
    distinctive = {sentence for sentence in said if len(words(sentence)) > 3} or said
    return [*distinctive, *{word for one in said for word in words(one) if is_identifier(word)}]


def _left(plans: dict[Path, Plan]) -> Json:
    """What resembles the target, and is erased only on request."""
    doubts = [(folder.name, one) for folder, planned in plans.items() for one in planned.doubts]
    parts = [(folder.name, one) for folder, planned in plans.items() for one in planned.found.parts]
    paths = {path for planned in plans.values() for path in planned.found.paths}
    listed = {
        name: [{"agent": a} | asdict(one) | {"text": one.text[:_LONGEST_SHOWN]} for a, one in some]
        for name, some in (("doubtful", doubts[:_MOST_DOUBTS]), ("parts", parts[:MOST_LISTED]))
    }
    return {
        "doubtful": len(doubts),
        "first_doubtful": listed["doubtful"],
        "parts": sum(planned.found.part_count for planned in plans.values()),
        "first_parts": listed["parts"],
        "paths": sorted(paths)[:MOST_LISTED],
    }


def _describe(planned: Plan, listed: int) -> Json:
    cuts = planned.found.cuts
    rows = sorted(cuts.rows.values(), key=lambda row: (row.kind in ("call", "result"), row.id))
    return {
        "items": len(rows),
        "items_in_part": sum(map(bool, cuts.left.values())),
        "first_items": [
            {"id": row.id, "kind": row.kind, "speaker": row.speaker, "time": row.moment}
            | {"text": (" ".join(cuts.lost(row.id)) if left else row.text)[:_LONGEST_SHOWN]}
            | {"whole": not left}
            for row in rows[:listed]
            for left in [cuts.left[row.id]]
        ],
        "lines": [
            {"place": one.place, "text": one.text[:_LONGEST_SHOWN]}
            for one in planned.lines[:listed]
        ],
        "files": [file.name for file in planned.files.all],
        "labels": len(planned.found.labels),
        "blocks": [block.name for block in planned.blocks],
        "versions": len(planned.versions),
        "schedules": len(planned.schedules),
        "tasks": len(planned.tasks),
        "approvals": len(planned.approvals),
        "skills": [name for name, left in planned.skills.items() if not left],
        "skills_in_part": [name for name, left in planned.skills.items() if left],
        "episodes": len(planned.episodes),
        "lessons": planned.lessons,
        "progress": planned.progress,
        "summary": planned.summary,
        "pending": planned.unanswered,
    }
