"""Putting questions about past work to the model, and reading the JSON that it answers with."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from lucy.agent.background import complete_whole
from lucy.agent.context.budget import TokenBudget
from lucy.logs import log
from lucy.model.failures import ContextOverflowError, RejectedError
from lucy.model.messages import Completion, Json, Message, Request
from lucy.model.router import ModelRouter
from lucy.model.tokens import clip, count
from lucy.store.rows import Episode
from lucy.toolbox.schemas import lean

Shape = TypeVar("Shape", bound=BaseModel)
_ROOM_FOR_INSTRUCTIONS = 600


class Asker:
    def __init__(self, model: ModelRouter, budget: TokenBudget) -> None:
        self.model = model
        self.budget = budget
        self.prompts = budget.prompts

    @property
    def limit(self) -> int:
        """The most tokens in one request."""
        return self.budget.request_limit(self.model.main)

    async def complete_whole(self, request: Request) -> Completion:
        return await complete_whole(self.model, self.budget, request)

    async def ask(self, template: str, shape: type[Shape], **values: object) -> Shape | None:
        """Asks with a template of prompts/learning/, which says what JSON it wants.

        Returns None if the answer is unusable. An outage or the spend cap raises, so that the
        work is done later.
        """
        schema = lean(shape.model_json_schema())
        with suppress(ValidationError):
            return shape.model_validate(await self.ask_for(template, schema, "system", **values))
        log.warning("learning.unreadable", step=template)
        return None

    async def ask_for(
        self, template: str, schema: Json, system: str, /, **values: object
    ) -> Json | None:
        small, instructions = self.budget.small, self.prompts(f"learning/{system}")
        question = self.prompts(f"learning/{template}", guided=small, **values)
        request = Request(
            instructions=instructions,
            messages=[Message("user", clip(question, self.limit - count(instructions) - 30))],
            answer_schema=schema if small else None,
            purpose="learning",
        )
        try:
            output = await self.complete_whole(request)
        except (RejectedError, ContextOverflowError) as error:  # must not block later questions
            log.warning("learning.rejected", step=template, reason=error.summary)
            return None
        text = "" if output.cut_off else output.text
        with suppress(ValueError):
            return dict(from_json(text[text.index("{") : text.rindex("}") + 1]))
        return None

    def transcript(self, episode: Episode, share: float = 1) -> str:
        return self.transcripts([episode], share)[0]

    def transcripts(self, episodes: Sequence[Episode], share: float = 1) -> list[str]:
        """The episodes as texts that together fit in that share of a question."""
        room = int((self.limit - _ROOM_FOR_INSTRUCTIONS) * share) // max(len(episodes), 1)
        return [self._shortened(episode, room) for episode in episodes]

    def _shortened(self, episode: Episode, room: int) -> str:
        for longest in (1500, 400, 120, 40):
            text = self.prompts("learning/episode", episode=episode, longest=longest)
            if count(text) <= room:
                break
        return clip(text, room)


def json_in(answer: str) -> object:
    """The array in an answer, whatever prose or fences surround it. Cut off, it keeps its start."""
    if found := re.search(r"\[\s*(\{.*|\])", answer, re.DOTALL):
        text = found[0].partition("```")[0]
        for candidate in (text[: text.rfind("]") + 1], text):
            with suppress(ValueError):
                return from_json(candidate, allow_partial=True)
    return None
