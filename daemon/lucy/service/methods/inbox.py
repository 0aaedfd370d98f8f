"""Events that are waiting or parked."""

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.model.messages import Json
from lucy.service.deliveries import readmit
from lucy.service.methods.table import Call, Id, method
from lucy.store.rows import InboxEvent

_MOST_LISTED = 1000


@method("inbox.list")
async def list_events(call: Call) -> Json:
    async with call.agent() as agent:
        events = agent.deps.store.inbox.unfinished(_MOST_LISTED)
        return {"events": [_describe(agent, event) for event in events]}


@method("inbox.retry")
async def retry(call: Call, id: Id) -> Json:
    async with call.agent() as agent:
        if (event := _parked(agent, id)).kind != "refused":
            event.state, event.error, event.last_calls = "pending", None, None
            event.attempts = event.steps = event.repeats = 0
            event.ending = False
            agent.deps.store.inbox.save(event)
            agent.retry_now()
            call.daemon.pool.wake(agent.name)
            return _describe(agent, event)
    await readmit(call.daemon, event)  # with this agent let go, as another may need the room
    return await drop(call, id)


@method("inbox.drop")
async def drop(call: Call, id: Id) -> Json:
    """Its key stays, so that a sender who repeats a turn that had begun starts no other."""
    async with call.agent() as agent:
        event = _parked(agent, id)
        event.state, event.text, event.error = "done", "", None
        with agent.deps.store.transaction():
            agent.deps.store.inbox.save(event)
            agent.deps.store.window.remove_event(event.id)
        return _describe(agent, event)


def _parked(agent: Agent, id: int) -> InboxEvent:
    if event := agent.deps.store.inbox.parked(id):
        return event
    raise InvalidInputError(f"There is no parked event {id}. `lucy inbox` lists them.")


def _describe(agent: Agent, event: InboxEvent) -> Json:
    record = agent.deps.store.records.get(event.record_id or 0)
    described = event.model_dump(include={"id", "key", "kind", "queue", "state", "time", "error"})
    return described | {"text": (record.text if record else event.text)[:500]}
