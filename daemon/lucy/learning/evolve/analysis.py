"""Turning one run into one small patch. A patch for a failure is kept only if it fixes it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel

from lucy.agent.tools.skills import skill_pages
from lucy.learning.evolve.contrast import contrast, find_passing
from lucy.learning.evolve.edits import Applied, Edit, Patch, Texts, Withheld, apply
from lucy.learning.evolve.frozen import Frozen
from lucy.learning.practice.job import Job
from lucy.learning.practice.runner import PracticeRunner
from lucy.learning.practice.runs import Run, Setup
from lucy.learning.practice.suite import Task
from lucy.learning.routines.routine import Trace, routine_of, worked
from lucy.learning.transient_failures import without_transient_failures
from lucy.memory.skills.examples import EXAMPLES, Example
from lucy.memory.skills.files import MAIN
from lucy.model.tokens import clip
from lucy.store.rows import Episode

MOST_FIXES = 3
MOST_EDITS = 3
MOST_PAGES = 2  # each takes up to a third of the room


@dataclass(frozen=True)
class Trial:
    """Runs tasks with some version of the skill, every version under the same conditions."""

    runner: PracticeRunner
    frozen: Frozen
    max_steps: int | None

    @asynccontextmanager
    async def setup(self, texts: Texts) -> AsyncIterator[Setup]:
        """The run starts with the skill in view, and recalls no lesson that could do its work.

        A small model's does not. Its commonest failure is that the skill never gets opened.
        """
        asker, name = self.runner.asker, self.frozen.skill.name
        shown = min(len(skill_pages(asker.budget, texts[MAIN].strip())), MOST_PAGES)
        pages = () if asker.budget.small else range(1, shown + 1)
        opening = [("skill_view", {"name": name, "page": page}) for page in pages]
        async with self.frozen.copy(texts) as copy:
            yield Setup(
                kinds=[kind for kind in self.runner.learner.kinds if kind in ("workflow", "code")],
                skills={name: copy},
                opening=opening,
                max_steps=(self.max_steps or asker.model.profile.max_steps) + 1,  # and the opening
            )

    def excerpt(self) -> str:
        """As much of the skill as a question has room for, SKILL.md first."""
        asker = self.runner.asker
        whole = asker.prompts("learning/evolve/skill", texts=self.frozen.texts)
        return clip(whole, asker.limit * 3 // 10)


class Fix(BaseModel):
    cause: str
    edits: list[Edit]


class Advice(BaseModel):
    rule: str


class Analysis(BaseModel):
    edits: list[Edit] = []
    withheld: list[Withheld] = []
    discarded: str = ""  # why


async def analyse(job: Job, trial: Trial, task: Task, run: Run) -> Analysis:
    if not (episode := without_transient_failures(run.episode)):
        return Analysis(discarded="it failed through what looks like an outage")
    if run.passed:
        return await job.once(f"analyse {task.id}", Analysis, partial(_success, trial, episode))
    passing = await find_passing(job, trial.runner, task, run, trial.max_steps)
    return await _failure(job, trial, task, episode, passing)


async def _success(trial: Trial, episode: Episode) -> Analysis:
    asker, frozen = trial.runner.asker, trial.frozen
    if asker.budget.small:  # asked what it had to find out, it makes something up
        has_stumbled = any(step["failed"] for step in episode.steps) and worked(episode)
        edits = _shown_how(trial, episode) if has_stumbled else []
    else:
        transcript = asker.transcript(episode, 0.5)
        patch = await asker.ask("evolve/success", Patch, skill=trial.excerpt(), episode=transcript)
        if not patch:
            return Analysis(discarded="the model's answer was unusable")
        edits = patch.edits[:MOST_EDITS]
    applied = apply(frozen.texts, edits)
    if applied.edits and (fault := frozen.fault(applied.texts)):
        return Analysis(withheld=applied.withheld, discarded=fault)
    return Analysis(edits=applied.edits, withheld=applied.withheld)


async def _failure(
    job: Job, trial: Trial, task: Task, episode: Episode, passing: Episode | None
) -> Analysis:
    """Asks for a fix until one passes. The model is shown the failed fixes and the latest run."""
    frozen = trial.frozen
    tried: list[Applied] = []
    for number in range(MOST_FIXES):
        guess = partial(_guess, trial, episode, passing, tried)
        fix = apply(frozen.texts, await job.once(f"fix {number}: {task.id}", list[Edit], guess))
        is_new = all(fix.texts != earlier.texts for earlier in tried)
        tried.append(fix)
        if fix.edits and is_new and not frozen.fault(fix.texts):
            async with trial.setup(fix.texts) as setup:
                rerun = partial(trial.runner.run, task, setup)
                run = await job.once(f"verify {number}: {task.id}", Run, rerun)
            if run.passed:
                return Analysis(edits=fix.edits, withheld=fix.withheld)
            episode = without_transient_failures(run.episode) or episode
    withheld = dict.fromkeys(edit for fix in tried for edit in fix.withheld)
    return Analysis(withheld=[*withheld], discarded=f"none of {MOST_FIXES} fixes made it pass")


async def _guess(
    trial: Trial, episode: Episode, passing: Episode | None, tried: list[Applied]
) -> list[Edit]:
    asker = trial.runner.asker
    parting = contrast(episode, passing) if passing else None
    if passing and parting and asker.budget.small:
        # The passing run's steps come first. Each time that is not enough, the model adds a rule.
        if not tried:
            return _shown_how(trial, passing)
        advice = await asker.ask("evolve/advice", Advice, task=episode.task, contrast=parting)
        return [*tried[-1].edits, *([Edit(new=advice.rule)] if advice else [])]
    fix = await asker.ask(
        "evolve/failure",
        Fix,
        skill=trial.excerpt(),
        episode=asker.transcript(episode, 0.4),
        contrast=parting,
        tried=clip(asker.prompts("learning/evolve/tried", tried=tried), asker.limit // 8),
    )
    return fix.edits[:MOST_EDITS] if fix else []


def _shown_how(trial: Trial, passing: Episode) -> list[Edit]:
    """The steps in words, and as an example, without which a small model skips some."""
    learner, routine = trial.runner.learner, routine_of([Trace.of(passing)])
    steps = Edit(new=learner.asker.prompts("learning/evolve/procedure", routine=routine))
    example = learner.distiller.as_example(passing)
    if not example:
        return [steps]
    line = Example(**example.details, cue=example.cue).model_dump_json()
    return [steps, Edit(file=EXAMPLES, new=line)]
