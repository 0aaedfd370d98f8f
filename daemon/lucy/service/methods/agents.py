"""Listing, creating and deleting agents."""

from typing import Annotated

from pydantic import Field

from lucy.errors import InvalidInputError
from lucy.home import agent_name
from lucy.model.messages import Json
from lucy.service.methods.table import Call, Label, method
from lucy.store.rows import Block


@method("agents.list")
async def list_agents(call: Call) -> Json:
    return {"agents": call.daemon.home.agents()}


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
    await daemon.create_agent(call.name, persona, model, template)
    async with call.agent() as agent:
        return {"name": agent.name, "model": agent.deps.model.profile.name}


@method("agents.delete")
async def delete(call: Call) -> Json:
    await call.daemon.delete_agent(call.name)
    return {"deleted": call.name}
