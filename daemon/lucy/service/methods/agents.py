"""Listing, creating and deleting agents."""

import shutil
from contextlib import closing
from typing import Annotated

from anyio.to_thread import run_sync
from pydantic import Field

from lucy.errors import InvalidInputError
from lucy.home import DEFAULT_AGENT, agent_name
from lucy.memory.cause import Cause
from lucy.memory.core import Core
from lucy.memory.forgetting.copies import delete_copies
from lucy.model.messages import Json
from lucy.service.glance import UNSEEN
from lucy.service.methods.table import Call, Label, method
from lucy.service.transfers import Transfers
from lucy.store.rows import Block
from lucy.store.sqlite.agent import AgentStore


@method("agents.list")
async def list_agents(call: Call, details: bool = False) -> Json:
    names = call.daemon.home.agents()
    if not details:
        return {"agents": names}
    glances = call.daemon.pool.glances()
    return {"agents": names, "details": {name: glances.get(name, UNSEEN) for name in names}}


@method("agents.create")
async def create(
    call: Call,
    persona: Annotated[str, Field(max_length=100_000)] | None = None,
    model: Label | None = None,
    template: Label | None = None,
) -> Json:
    daemon = call.daemon
    if template:
        if persona or model:
            raise InvalidInputError("A template gives the persona and the model. Leave them out.")
        await daemon.templates.get(template := agent_name(template))
    budget = daemon.budget(daemon.models.gateway(model))
    persona = (persona or "").strip()
    if misfit := budget.misfit(Block(name="persona", position=0, text="", shown=""), persona):
        raise InvalidInputError(misfit)

    def write() -> None:
        with closing(AgentStore(daemon.home.agent(call.name))) as store:
            store.set_state(model=model, template=template)
            core = Core(store, daemon.clock)
            if persona:  # before any guest that waits for this template can read it
                core.write(core.block("persona"), persona, Cause("owner", "created"))

    if daemon.home.has_agent(call.name) or daemon.pool.has(call.name):
        raise InvalidInputError(f"There is already an agent named {call.name}.")
    async with daemon.pool.closed(call.name), daemon.templates.opening(call.name):
        await run_sync(write)
    async with call.agent() as agent:
        daemon.changes.note(agent.name, ["agents"])
        return {"name": agent.name, "model": agent.deps.model.profile.name}


@method("agents.delete")
async def delete(call: Call) -> Json:
    """The folder is moved aside first, so that a crash leaves no half of an agent."""
    daemon, home, name = call.daemon, call.daemon.home, call.name
    if home.existing_agent(name) == DEFAULT_AGENT:
        raise InvalidInputError(f"{name} always exists. To start afresh, delete the home.")
    async with daemon.deleting, daemon.pool.closed(name), daemon.templates.opening(name):
        home.existing_agent(name)
        await daemon.templates.release(name)
        transfers = daemon.transfers.pop(name, Transfers())
        async with transfers.without_exports("The agent was deleted."):
            await run_sync(delete_copies, home, name, daemon.chroma)
        await run_sync(home.clear_leftovers)
        daemon.pool.timers.set(name, None)
        daemon.store.drop_wake(name)
        if daemon.chroma:
            await run_sync(daemon.chroma.discard, home.agent(name) / "chroma")
        home.agent(name).rename(home.trash)
        await run_sync(shutil.rmtree, home.trash)
    daemon.changes.note(name, ["agents", "handovers"])
    await daemon.handovers.withdraw(name, deleted=True)
    return {"deleted": call.name}
