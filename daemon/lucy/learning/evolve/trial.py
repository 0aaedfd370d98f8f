"""Running tasks with some version of the skill, every version under the same conditions."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from lucy.learning.evolve.edits import Texts
from lucy.learning.evolve.frozen import Frozen
from lucy.learning.practice.stage import Setup, Stage
from lucy.memory.skills.files import MAIN
from lucy.model.messages import ToolCall
from lucy.model.tokens import pages

MOST_PAGES = 2  # each takes up to a third of the room
_PAGE_FOOTER = 30  # tokens, as in skill_view


@dataclass(frozen=True)
class Trial:
    stage: Stage
    frozen: Frozen
    max_steps: int | None

    @asynccontextmanager
    async def setup(self, texts: Texts) -> AsyncIterator[Setup]:
        """The skill is opened for the agent, and no recalled lesson does its work for it."""
        desk, name = self.stage.desk, self.frozen.skill.name
        size = max(20, desk.layout.message - _PAGE_FOOTER)
        shown = min(len([*pages(texts[MAIN].strip(), size)]), MOST_PAGES)
        opening = [
            ToolCall("", "skill_view", json.dumps({"name": name, "page": page}))
            for page in range(1, max(shown, 1) + 1)
        ]
        async with self.frozen.copy(texts) as copy:
            yield Setup(
                kinds=[kind for kind in desk.experience.kinds if kind in ("workflow", "code")],
                skills={name: copy},
                opening=opening,
                max_steps=(self.max_steps or desk.model.profile.max_steps) + 1,  # and the opening
            )
