"""Freeze, run, analyse, merge, apply, and compare on tasks that were held out."""

import hashlib
import itertools
from collections.abc import Iterable, Sequence
from functools import partial

from lucy.errors import InvalidInputError
from lucy.learning.asking import Asker
from lucy.learning.evolve.analysis import Trial, analyse
from lucy.learning.evolve.edits import Edit, Patch, Texts, apply, diff
from lucy.learning.evolve.frozen import freeze
from lucy.learning.practice.evaluation import compared, run_all, scores
from lucy.learning.practice.job import Job
from lucy.learning.practice.runner import PracticeRunner
from lucy.learning.practice.runs import Run
from lucy.learning.practice.suite import Task
from lucy.model.messages import Json
from lucy.model.tokens import count

LARGEST_BATCH = 32
MOST_EDITS = 12


def split(tasks: Sequence[Task]) -> tuple[list[Task], list[Task]]:
    """The tasks to learn from, and the third that is held out. Their order does not matter.

    A task with a demo is the last to be held out, since nothing would be learned from its demo.
    """
    if len(tasks) < 2:
        raise InvalidInputError("The suite needs two or more tasks, so that one can be held out.")
    shuffled = sorted(tasks, key=lambda task: hashlib.sha256(str(task.id).encode()).digest())
    shuffled.sort(key=lambda task: bool(task.demo))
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
        evolved = apply(frozen.texts, await _merge_all(job, runner.asker, trial.excerpt(), patches))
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


Edits = tuple[Edit, ...]


async def _merge_all(
    job: Job, asker: Asker, skill: str, patches: Iterable[Sequence[Edit]]
) -> Edits:
    """Merges the patches into one, a batch at a time and level by level.

    Patches that are too long to merge, or whose merge is unreadable, are concatenated. So are a
    small model's, since it would garble the steps in them.
    """
    if asker.budget.small:
        return _together(patches)
    for level in itertools.count(1):
        distinct = [*dict.fromkeys(tuple(patch) for patch in patches if patch)]
        batches = _batches(asker, distinct)
        if len(batches) == len(distinct):
            break
        works = [
            partial(job.once, f"merge {level}.{at}", Edits, partial(_merge, asker, skill, batch))
            for at, batch in enumerate(batches)
        ]
        patches = await job.each(f"Merging patches, level {level}", works)
    return _together(distinct)


def _batches(asker: Asker, patches: Sequence[Edits]) -> list[list[Edits]]:
    batches: list[list[Edits]] = []
    room = 0
    for patch in patches:
        size = count(asker.prompts("learning/evolve/patch", edits=patch)) + 4
        if size > room or len(batches[-1]) == LARGEST_BATCH:
            batches.append([])
            room = asker.limit * 2 // 5
        batches[-1].append(patch)
        room -= size
    return batches


async def _merge(asker: Asker, skill: str, batch: list[Edits]) -> Edits:
    if len(batch) == 1:
        return batch[0]
    merged = await asker.ask("evolve/merge", Patch, skill=skill, patches=batch, most=MOST_EDITS)
    return tuple(merged.edits) if merged and merged.edits else _together(batch)


def _together(patches: Iterable[Sequence[Edit]]) -> Edits:
    return tuple(dict.fromkeys(edit for patch in patches for edit in patch))
