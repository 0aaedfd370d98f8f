"""Messages that are waiting or parked."""

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.messages import TurnState
from lucy.model.messages import Json
from lucy.service.methods.table import Call, Id, agent_method, method
from lucy.service.queue_intake import QueueIntake

_MOST_LISTED = 1000


@agent_method("inbox.list")
async def list_events(agent: Agent) -> Json:
    return {"events": [*map(_describe, agent.store.inbox.unfinished(_MOST_LISTED))]}


@method("inbox.retry")
async def retry(call: Call, id: Id) -> Json:
    async with call.agent() as agent:
        if (turn := _parked(agent, id)).message.kind != "refused":
            agent.unpark(turn)
            call.daemon.pool.wake(agent.name)
            return _describe(turn)
    channel = turn.message.channel
    if not (queue := next((q for q in call.daemon.settings.queues if q.label == channel), None)):
        raise InvalidInputError(f"No queue is called {channel}. Give one that `name`.")
    # With this agent let go, as another may need the room.
    await QueueIntake(call.daemon, queue).readmit(turn.message, turn.error)
    return await drop(call, id)


@method("inbox.drop")
async def drop(call: Call, id: Id) -> Json:
    async with call.agent() as agent:
        agent.drop(_parked(agent, id))
        return _describe(agent.store.inbox.get(id))


def _parked(agent: Agent, id: int) -> TurnState:
    if (turn := agent.store.inbox.lookup(id)) and turn.state == "parked":
        return turn
    raise InvalidInputError(f"There is no parked event {id}. `lucy inbox` lists them.")


def _describe(turn: TurnState) -> Json:
    message = turn.message
    return {
        "id": turn.id,
        "key": message.key,
        "kind": message.kind,
        "queue": message.channel,
        "state": turn.state,
        "time": message.time,
        "error": turn.error,
        "text": message.text[:500],
    }
