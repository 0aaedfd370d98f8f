"""Running a suite: to evaluate an agent, to have it practise, or to evolve a skill."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

import anyio
from anyio.to_thread import run_sync
from pydantic import Field

from lucy.errors import InvalidInputError, LucyError
from lucy.learning.evolve.evolution import evolve
from lucy.learning.practice.evaluation import compared, run_all, run_with_retries, scores
from lucy.learning.practice.job import Job
from lucy.learning.practice.practise import Effort, practise
from lucy.learning.practice.runner import PracticeRunner
from lucy.learning.practice.runs import Setup
from lucy.learning.practice.suite import read_suite
from lucy.memory.skills.skill import LONGEST_DESCRIPTION
from lucy.model.failures import OutageError
from lucy.model.messages import Json
from lucy.service.methods.table import Call, Label, method
from lucy.settings.schema import LessonKind

Folder = Annotated[str, Field(min_length=1, max_length=4096)]
Purpose = Annotated[str, Field(max_length=LONGEST_DESCRIPTION)]
Few = Annotated[int, Field(ge=0, le=20)]
Steps = Annotated[int, Field(ge=1, le=1000)]


@asynccontextmanager
async def suite_job(
    call: Call, suite: str, *identity: object
) -> AsyncIterator[tuple[Job, PracticeRunner]]:
    """An agent runs one job at a time. Its progress is saved until it has finished."""
    jobs = call.daemon.jobs
    if not Path(suite).is_absolute():
        raise InvalidInputError("Give the suite as an absolute path.")
    read = await run_sync(read_suite, Path(suite))
    async with call.agent(create=True) as agent:
        if call.name in jobs:
            raise LucyError(f"{call.name} is already on a suite. Wait, or `lucy practice --stop`.")
        try:
            with anyio.CancelScope() as jobs[call.name]:
                profile, publish = agent.deps.model.profile, agent.deps.publish
                job = Job(agent.store, profile, publish, (read.digest, *identity))
                yield job, await PracticeRunner.set_up(agent.deps, read)
                job.clear()
                return
        except OutageError as error:
            raise LucyError(f"{error} The same command will resume.") from None
        finally:
            del jobs[call.name]
    raise LucyError("Stopped. The same command will resume.")


@method("eval")
async def evaluate(
    call: Call,
    suite: Folder,
    kinds: list[LessonKind] | None = None,
    without_lessons: bool = False,
    without_skill: Label | None = None,
    retries: Few = 0,
    max_steps: Steps | None = None,
) -> Json:
    """With `without_lessons` or `without_skill`, each task is run both with and without."""
    if retries and (without_lessons or without_skill):
        raise InvalidInputError("A paired run takes no retries.")
    options = (kinds, without_lessons, without_skill, retries, max_steps)
    async with suite_job(call, suite, "eval", options) as (job, runner):
        setup = Setup(kinds=kinds, max_steps=max_steps)
        left_out = {runner.memory.skills.get(without_skill).name: None} if without_skill else {}
        if retries:
            return await run_with_retries(job, runner, setup, retries)
        runs = await run_all(job, runner, "Running the suite", setup)
        if not (without_lessons or without_skill):
            return scores(runs)
        bare = Setup(kinds=() if without_lessons else kinds, skills=left_out, max_steps=max_steps)
        return compared(runs, await run_all(job, runner, "Running it without", bare))


@method("practice")
async def practice(
    call: Call,
    suite: Folder,
    retries: Few = 2,
    reflect: bool = True,
    parallel: Annotated[int, Field(ge=1, le=20)] = 1,
    rechecks: Few = 0,
    max_steps: Steps | None = None,
) -> Json:
    effort = Effort(
        retries=retries, reflect=reflect, parallel=parallel, rechecks=rechecks, max_steps=max_steps
    )
    async with suite_job(call, suite, "practice", effort) as (job, runner):
        tasks = await practise(job, runner, effort)
        passed = sum(task["passed"] for task in tasks)
        proposed = runner.memory.store.lessons.count("proposed")
        return {"tasks": tasks, "passed": passed, "proposed": proposed}


@method("practice.stop")
async def stop(call: Call) -> Json:
    if job := call.daemon.jobs.get(call.name):
        job.cancel()
    return {"stopped": job is not None}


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
