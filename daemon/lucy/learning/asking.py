"""One question to the model, answered in a given shape."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

import structlog
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from lucy.agent.background import complete_whole
from lucy.agent.deps import AgentDeps
from lucy.model.failures import ContextOverflowError, RejectedError
from lucy.model.messages import Message, Request
from lucy.model.tokens import clip, count
from lucy.store.rows import Episode
from lucy.toolbox.schemas import lean

log = structlog.get_logger()

Shape = TypeVar("Shape", bound=BaseModel)
_ROOM_FOR_INSTRUCTIONS = 600


async def ask(deps: AgentDeps, template: str, shape: type[Shape], **values: object) -> Shape | None:
    """None if the answer is of no use. An outage or the cap raises, so the work is done later.

    The template is in prompts/learning/, and says what JSON it wants.
    """
    guided = deps.budget.small
    instructions = deps.prompts("learning/system")
    question = deps.prompts(f"learning/{template}", guided=guided, **values)
    request = Request(
        instructions=instructions,
        messages=[Message("user", clip(question, deps.request_limit - count(instructions) - 30))],
        answer_schema=lean(shape.model_json_schema()) if guided else None,
        purpose="learning",
    )
    try:
        output = await complete_whole(deps, request)
    except (RejectedError, ContextOverflowError) as error:  # must not block all later ones
        log.warning("learning.rejected", step=template, reason=error.summary)
        return None
    answer = "" if output.cut_off else output.text
    with suppress(ValueError, ValidationError):
        return shape.model_validate(from_json(answer[answer.index("{") : answer.rindex("}") + 1]))
    log.warning("learning.unreadable", step=template)
    return None


def transcripts(deps: AgentDeps, episodes: Sequence[Episode], share: float = 1) -> list[str]:
    """Each as a transcript. Together they fit that share of a question."""
    room = int((deps.request_limit - _ROOM_FOR_INSTRUCTIONS) * share) // max(len(episodes), 1)
    return [_within(deps, episode, room) for episode in episodes]


def _within(deps: AgentDeps, episode: Episode, room: int) -> str:
    for longest in (1500, 400, 120, 40):
        text = deps.prompts("learning/episode", episode=episode, longest=longest)
        if count(text) <= room:
            break
    return clip(text, room)
