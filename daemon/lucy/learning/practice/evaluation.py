"""Running a suite without learning from it, and pairing runs with and without something."""

from collections.abc import Sequence
from functools import partial

from lucy.learning.practice.job import Job
from lucy.learning.practice.practise import Effort, try_task
from lucy.learning.practice.runner import PracticeRunner
from lucy.learning.practice.runs import Run, Setup
from lucy.learning.practice.suite import Task
from lucy.model.messages import Json


async def run_all(
    job: Job, runner: PracticeRunner, label: str, setup: Setup, tasks: Sequence[Task] | None = None
) -> list[Run]:
    """The label names these runs within the job, and their progress."""
    works = [
        partial(job.once, f"{label}: {task.id}", Run, partial(runner.run, task, setup))
        for task in (runner.suite.tasks if tasks is None else tasks)
    ]
    return await job.each(label, works)


def scores(runs: Sequence[Run]) -> Json:
    return {
        "tasks": [run.summary() for run in runs],
        "passed": sum(run.passed for run in runs),
        "steps": sum(run.steps for run in runs),
        "tokens": sum(run.tokens for run in runs),
    }


def compared(runs: Sequence[Run], without: Sequence[Run]) -> Json:
    pairs = list(zip(runs, without, strict=True))
    return scores(runs) | {
        "without": scores(without),
        "gains": [run.id for run, base in pairs if run.passed and not base.passed],
        "regressions": [run.id for run, base in pairs if base.passed and not run.passed],
    }


async def run_with_retries(job: Job, runner: PracticeRunner, setup: Setup, retries: int) -> Json:
    """Plain retries, as a baseline for methods that retry. A task's cost covers all its tries."""
    effort = Effort(retries=retries, reflect=False, max_steps=setup.max_steps)
    results: list[Run] = []
    first = []
    for task in runner.suite.tasks:
        job.report("Running the suite", len(results), len(runner.suite.tasks))
        runs = await try_task(job, runner, task, effort, setup)
        first.append(runs[0])
        spent = {"steps": sum(r.steps for r in runs), "tokens": sum(r.tokens for r in runs)}
        results.append(runs[-1].model_copy(update=spent))
    job.report("Running the suite", len(results), len(results))
    return scores(results) | {"first": scores(first)}
