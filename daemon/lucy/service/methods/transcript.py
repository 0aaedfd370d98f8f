"""Looking back on the conversation, and on what was recalled for each reply."""

from typing import Annotated

from pydantic import Field

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.model.messages import Json
from lucy.service.methods.table import Id, agent_method

LONGEST_SHOWN = 20_000  # characters; memory.get gives the whole


@agent_method("conversation")
async def conversation(
    agent: Agent, before: Id | None = None, limit: Annotated[int, Field(ge=1, le=200)] = 50
) -> Json:
    store = agent.store
    items = [
        record.model_dump(include={"id", "kind", "role", "time"})
        | {"text": record.text[:LONGEST_SHOWN], "cut": len(record.text) > LONGEST_SHOWN}
        | {"turn": line.turn, "source": line.source, "recalled": line.recalled}
        for line in store.transcript.lines(before, limit)
        if (record := store.records.get(line.record_id))
    ]
    return {"items": items}


@agent_method("conversation.recalled")
async def recalled(agent: Agent, id: Id) -> Json:
    store = agent.store
    if not ((reply := store.records.get(id)) and reply.event_id):
        raise InvalidInputError(f"#{id} is not part of a turn.")
    hits = [
        record.model_dump(include={"id", "kind", "speaker", "time", "source"})
        | {"text": record.text[:LONGEST_SHOWN], "score": score}
        for found, score in store.transcript.recalled(reply.event_id).items()
        if (record := agent.memory.record(found))
    ]
    episode = store.episodes.of_event(reply.event_id)
    lessons = filter(None, map(store.lessons.get, episode.shown if episode else ()))
    shown = [lesson.model_dump(include={"id", "kind", "text"}) for lesson in lessons]
    return {"hits": hits, "lessons": shown}
