"""The conversations that guests' agents have handed over: listing, answering and closing them."""

from contextlib import suppress
from typing import Annotated

from pydantic import Field

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError, NoAgentError
from lucy.home import DEFAULT_AGENT
from lucy.model.messages import Json
from lucy.service.methods.table import Call, Id, Prose, agent_method, method
from lucy.store.rows import Handover

MOST_MESSAGES = 20
LONGEST_SHOWN = 2000  # characters; `conversation` gives more
_FROM = {"user": "guest", "assistant": "agent", None: "owner"}


@method("handovers.list")
async def list_handovers(call: Call, limit: Annotated[int, Field(ge=1, le=1000)] = 50) -> Json:
    """Main has none of its own, so for main it lists those of up to `limit` agents."""
    is_all = call.name == DEFAULT_AGENT
    names = (
        call.daemon.handovers.agents() if is_all else [call.daemon.home.existing_agent(call.name)]
    )
    found = []
    for name in names[:limit]:
        with suppress(NoAgentError):  # it was deleted meanwhile
            async with call.daemon.agent(name) as agent:
                found += [_describe(agent, one) for one in agent.store.handovers.open()]
    return {"handovers": found, "more": len(names[limit:])}


@method("handovers.reply")
async def reply(call: Call, text: Prose, id: Id | None = None) -> Json:
    async with call.agent() as agent:
        await agent.store.database.writable()
        agent.deps.handovers.answer(handover := _open(agent, id), text)
        call.daemon.delivery.dispatch(agent.name, agent.store)
        return _describe(agent, handover)


@agent_method("handovers.close")
async def close(agent: Agent, id: Id | None = None) -> Json:
    await agent.store.database.writable()
    agent.deps.handovers.close(handover := _open(agent, id))
    return _describe(agent, handover)


def _open(agent: Agent, id: int | None) -> Handover:
    found = [one for one in agent.store.handovers.open() if id in (None, one.id)]
    if not found:
        which = f"hand-over {id}" if id else "hand-over"
        raise InvalidInputError(f"{agent.name} has no open {which}. `lucy handovers` lists them.")
    if found[1:]:
        raise InvalidInputError(
            f"{agent.name} has {len(found)} open. Say which, as in {agent.name}/{found[0].id}."
        )
    return found[0]


def _describe(agent: Agent, handover: Handover) -> Json:
    about, said = agent.deps.handovers, agent.store.handovers.said_since(handover)
    return handover.model_dump(include={"id", "state", "time"}) | {
        "agent": agent.name,
        "sender": about.sender(handover),
        "reason": about.reason(handover)[:LONGEST_SHOWN],
        "messages": [
            {"from": _FROM[one.role], "text": one.text[:LONGEST_SHOWN]}
            for one in said[-MOST_MESSAGES:]
        ],
        "left_out": len(said[:-MOST_MESSAGES]),
    }
