"""Running tasks with some version of the skill, every version under the same conditions."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from lucy.agent.tools.skills import skill_pages
from lucy.learning.evolve.edits import Texts
from lucy.learning.evolve.frozen import Frozen
from lucy.learning.practice.runner import PracticeRunner, Setup
from lucy.memory.skills.files import MAIN
from lucy.model.messages import ToolCall

MOST_PAGES = 2  # each takes up to a third of the room


@dataclass(frozen=True)
class Trial:
    runner: PracticeRunner
    frozen: Frozen
    max_steps: int | None

    @asynccontextmanager
    async def setup(self, texts: Texts) -> AsyncIterator[Setup]:
        """The skill is opened for the agent, and no recalled lesson does its work for it."""
        deps, name = self.runner.deps, self.frozen.skill.name
        shown = min(len(skill_pages(deps.budget, texts[MAIN].strip())), MOST_PAGES)
        opening = [
            ToolCall("", "skill_view", json.dumps({"name": name, "page": page}))
            for page in range(1, shown + 1)
        ]
        async with self.frozen.copy(texts) as copy:
            yield Setup(
                kinds=[kind for kind in deps.experience.kinds if kind in ("workflow", "code")],
                skills={name: copy},
                opening=opening,
                max_steps=(self.max_steps or deps.model.profile.max_steps) + 1,  # and the opening
            )
