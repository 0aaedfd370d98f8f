"""Evolving a skill on a suite."""

from typing import Annotated

from pydantic import Field

from lucy.learning.evolve.evolution import evolve
from lucy.memory.skills.reader import LONGEST_DESCRIPTION
from lucy.model.messages import Json
from lucy.service.methods.practice import Folder, Steps, suite_job
from lucy.service.methods.table import Call, Label, method

Purpose = Annotated[str, Field(max_length=LONGEST_DESCRIPTION)]


@method("skills.evolve")
async def evolve_skill(
    call: Call,
    name: Label,
    suite: Folder,
    draft: Purpose | None = None,
    max_steps: Steps | None = None,
) -> Json:
    async with suite_job(call, suite, "evolve", name, draft, max_steps) as (job, runner):
        return await evolve(job, runner, name, draft, max_steps)
