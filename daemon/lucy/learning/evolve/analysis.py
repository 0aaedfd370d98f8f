"""One run becomes one small patch. From a failure, only a patch that makes the task pass."""

from functools import partial

from pydantic import BaseModel

from lucy.learning.asking import ask, transcripts
from lucy.learning.evolve.edits import Applied, Edit, Patch, Withheld, apply
from lucy.learning.evolve.frozen import Frozen
from lucy.learning.evolve.trial import Trial
from lucy.learning.practice.job import Job
from lucy.learning.practice.runner import Run
from lucy.learning.practice.suite import Task
from lucy.learning.transient_failures import without_outages
from lucy.model.tokens import clip
from lucy.store.rows import Episode

MOST_FIXES = 3
MOST_EDITS = 3


class Fix(BaseModel):
    cause: str
    edits: list[Edit]


class Analysis(BaseModel):
    edits: list[Edit] = []
    withheld: list[Withheld] = []
    discarded: str = ""  # why


async def analyse(job: Job, trial: Trial, task: Task, run: Run) -> Analysis:
    if not (episode := without_outages(run.episode)):
        return Analysis(discarded="it failed through what looks like an outage")
    if run.passed:
        return await job.once(f"analyse {task.id}", Analysis, partial(_success, trial, episode))
    return await _failure(job, trial, task, episode)


def excerpt(frozen: Frozen) -> str:
    """As much of the skill as a question has room for, SKILL.md first."""
    whole = frozen.deps.prompts("learning/evolve/skill", texts=frozen.texts)
    return clip(whole, frozen.deps.request_limit * 3 // 10)


async def _success(trial: Trial, episode: Episode) -> Analysis:
    deps, frozen = trial.runner.deps, trial.frozen
    (transcript,) = transcripts(deps, [episode], 0.5)
    patch = await ask(deps, "evolve/success", Patch, skill=excerpt(frozen), episode=transcript)
    if not patch:
        return Analysis(discarded="the model's answer was unusable")
    applied = apply(frozen.texts, patch.edits[:MOST_EDITS])
    if applied.edits and (fault := frozen.fault(applied.texts)):
        return Analysis(withheld=applied.withheld, discarded=fault)
    return Analysis(edits=applied.edits, withheld=applied.withheld)


async def _failure(job: Job, trial: Trial, task: Task, episode: Episode) -> Analysis:
    """Each guess sees the fixes that failed, and the latest run."""
    frozen = trial.frozen
    tried: list[Applied] = []
    for number in range(MOST_FIXES):
        guess = partial(_guess, frozen, episode, tried)
        fix = apply(frozen.texts, await job.once(f"fix {number}: {task.id}", list[Edit], guess))
        is_new = all(fix.texts != earlier.texts for earlier in tried)
        tried.append(fix)
        if fix.edits and is_new and not frozen.fault(fix.texts):
            async with trial.setup(fix.texts) as setup:
                rerun = partial(trial.runner.run, task, setup)
                run = await job.once(f"verify {number}: {task.id}", Run, rerun)
            if run.passed:
                return Analysis(edits=fix.edits, withheld=fix.withheld)
            episode = without_outages(run.episode) or episode
    withheld = dict.fromkeys(edit for fix in tried for edit in fix.withheld)
    return Analysis(withheld=[*withheld], discarded=f"none of {MOST_FIXES} fixes made it pass")


async def _guess(frozen: Frozen, episode: Episode, tried: list[Applied]) -> list[Edit]:
    deps = frozen.deps
    (transcript,) = transcripts(deps, [episode], 0.45)
    history = clip(deps.prompts("learning/evolve/tried", tried=tried), deps.request_limit // 8)
    fix = await ask(
        deps, "evolve/failure", Fix, skill=excerpt(frozen), episode=transcript, tried=history
    )
    return fix.edits[:MOST_EDITS] if fix else []
