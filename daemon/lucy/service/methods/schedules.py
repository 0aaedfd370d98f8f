"""The owner's wake-ups, and the agent's."""

from typing import Annotated

from pydantic import Field

from lucy.agent.agent import Agent
from lucy.agent.schedules.reminders import as_wake_up
from lucy.agent.schedules.when import describe, read_when
from lucy.errors import InvalidInputError
from lucy.memory.cause import Cause
from lucy.model.messages import Json
from lucy.service.methods.table import Call, Id, Label, agent_method, method
from lucy.store.rows import Schedule


@agent_method("schedule.add", create=True, wake=True)
async def add(
    agent: Agent,
    when: Label,
    text: Annotated[str, Field(max_length=10_000, pattern=r"\S")],
    zone: Label | None = None,
) -> Json:
    schedule = agent.deps.reminders.draft(when, text, zone, Cause("owner", "scheduled"))
    agent.store.schedules.save(schedule)
    return _describe(agent, schedule)


@method("schedule.preview")
async def preview(call: Call, when: Label, zone: Label | None = None) -> Json:
    read = read_when(when, zone, now := call.daemon.clock())
    return {"when": describe(read, now), "due": read.due, "zone": read.zone}


@agent_method("schedule.list")
async def list_schedules(agent: Agent) -> Json:
    return {"schedules": [_describe(agent, one) for one in agent.store.schedules.soonest()]}


@agent_method("schedule.cancel")
async def cancel(agent: Agent, id: Id) -> Json:
    schedules = agent.store.schedules
    if not (found := next((one for one in schedules.soonest() if one.id == id), None)):
        raise InvalidInputError(f"There is no schedule {id}. `lucy schedule` lists them.")
    schedules.remove([id])
    return _describe(agent, found)


def _describe(agent: Agent, schedule: Schedule) -> Json:
    wake_up = as_wake_up(schedule, agent.deps.memory.clock())
    return vars(wake_up) | {"zone": schedule.zone, "author": schedule.author}
