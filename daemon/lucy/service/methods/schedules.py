"""The owner's wake-ups, and the agent's."""

from typing import Annotated

from pydantic import Field

from lucy.agent.schedules.reminders import as_wake_up
from lucy.errors import InvalidInputError
from lucy.memory.cause import Cause
from lucy.model.messages import Json
from lucy.service.methods.table import Call, Id, Label, method
from lucy.store.rows import Schedule


@method("schedule.add")
async def add(
    call: Call,
    when: Label,
    text: Annotated[str, Field(max_length=10_000, pattern=r"\S")],
    zone: Label | None = None,
) -> Json:
    async with call.agent(create=True) as agent:
        schedule = agent.deps.reminders.draft(when, text, zone, Cause("owner", "scheduled"))
        agent.store.schedules.save(schedule)
        call.daemon.pool.wake(agent.name)
    return _describe(schedule)


@method("schedule.list")
async def list_schedules(call: Call) -> Json:
    async with call.agent() as agent:
        return {"schedules": [_describe(one) for one in agent.store.schedules.soonest()]}


@method("schedule.cancel")
async def cancel(call: Call, id: Id) -> Json:
    async with call.agent() as agent:
        schedules = agent.store.schedules
        if not (found := next((one for one in schedules.soonest() if one.id == id), None)):
            raise InvalidInputError(f"There is no schedule {id}. `lucy schedule` lists them.")
        schedules.remove([id])
    return _describe(found)


def _describe(schedule: Schedule) -> Json:
    return vars(as_wake_up(schedule)) | {"zone": schedule.zone, "author": schedule.author}
