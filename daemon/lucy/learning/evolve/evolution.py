"""Freeze, run, analyse, merge, apply, and compare on tasks that were held out."""

import hashlib
from collections.abc import Sequence
from functools import partial

from lucy.errors import InvalidInputError
from lucy.learning.evolve.analysis import Trial, analyse
from lucy.learning.evolve.edits import Texts, apply, diff
from lucy.learning.evolve.frozen import freeze
from lucy.learning.evolve.merging import merge
from lucy.learning.practice.evaluation import compared, run_all, scores
from lucy.learning.practice.job import Job
from lucy.learning.practice.runner import PracticeRunner, Run
from lucy.learning.practice.suite import Task
from lucy.model.messages import Json


def split(tasks: Sequence[Task]) -> tuple[list[Task], list[Task]]:
    """Those to learn from, and a third held out, whatever their order in the file."""
    if len(tasks) < 2:
        raise InvalidInputError("The suite needs two or more tasks, so that one can be held out.")
    shuffled = sorted(tasks, key=lambda task: hashlib.sha256(str(task.id).encode()).digest())
    held = (len(tasks) + 1) // 3
    return shuffled[held:], shuffled[:held]


async def evolve(
    job: Job, runner: PracticeRunner, name: str, purpose: str | None, max_steps: int | None
) -> Json:
    taught, held_out = split(runner.suite.tasks)
    async with freeze(job, runner, name, purpose) as frozen:
        trial = Trial(runner, frozen, max_steps)

        async def run(label: str, texts: Texts, tasks: Sequence[Task]) -> list[Run]:
            async with trial.setup(texts) as setup:
                return await run_all(job, runner, label, setup, tasks)

        runs = await run("Running the frozen skill", frozen.texts, taught)
        works = [partial(analyse, job, trial, *pair) for pair in zip(taught, runs, strict=True)]
        analyses = await job.each("Analysing the runs", works)
        patches = [analysis.edits for analysis in analyses if analysis.edits]
        evolved = apply(frozen.texts, await merge(job, runner.asker, trial.excerpt(), patches))
        withheld = [edit for one in analyses for edit in one.withheld] + evolved.withheld
        report: Json = {
            "name": frozen.skill.name,
            "draft": None if purpose is None else frozen.texts["SKILL.md"],
            "learned_from": scores(runs),
            "patches": len(patches),
            "discarded": [
                {"id": task.id, "reason": analysis.discarded}
                for task, analysis in zip(taught, analyses, strict=True)
                if analysis.discarded
            ],
            "withheld": [edit.model_dump() for edit in dict.fromkeys(withheld)],
            "diff": diff(frozen.texts, evolved.texts),
            "held_out": None,
            "kept": None,
        }
        if not evolved.edits:
            return report | {"reason": "No edit was left to apply."}
        if fault := frozen.fault(evolved.texts):
            return report | {"reason": f"The result is not a valid skill. {fault}"}
        before = await run("Held-out tasks, before", frozen.texts, held_out)
        after = await run("Held-out tasks, after", evolved.texts, held_out)
        report["held_out"] = outcome = compared(after, before)
        now, then = outcome["passed"], outcome["without"]["passed"]
        if now <= then:
            return report | {"reason": "It did not beat the frozen skill on the held-out tasks."}
        why = f"evolved, from {then} to {now} of {len(held_out)} held-out tasks"
        kept = await frozen.keep(evolved.texts, why)
        return report | {"kept": kept, "reason": "It beat the frozen skill on the held-out tasks."}
