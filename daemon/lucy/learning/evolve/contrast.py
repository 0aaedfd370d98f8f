"""Where a failed run leaves a passing one. A small model cannot find that in two transcripts."""

from dataclasses import dataclass
from functools import partial

from lucy.learning.practice.job import Job
from lucy.learning.practice.practise import exploration, watch_demo
from lucy.learning.practice.runner import PracticeRunner
from lucy.learning.practice.runs import Run, Setup
from lucy.learning.practice.suite import Task
from lucy.learning.practice.trimming import trimmed
from lucy.learning.routines.routine import worked
from lucy.store.rows import Episode, Step

MOST_EXPLORATIONS = 2


@dataclass(frozen=True)
class Contrast:
    wrong: Step | None  # what the failed run did at that point; None if it stopped there
    right: Step
    ignored: Step | None  # the first of its failed calls that it never put right


def contrast(failed: Episode, passing: Episode) -> Contrast | None:
    """None if the failed run made every call that the passing one did."""
    made = failed.steps

    def is_same(one: Step, other: Step) -> bool:
        return (one["tool"], one["arguments"]) == (other["tool"], other["arguments"])

    unmended = (
        step
        for at, step in enumerate(made)
        if step["failed"] and all(s["failed"] or s["tool"] != step["tool"] for s in made[at:])
    )
    for at, right in enumerate(worked(passing)):
        if at == len(made) or not is_same(made[at], right):
            return Contrast(made[at] if at < len(made) else None, right, next(unmended, None))
    return None


async def find_passing(
    job: Job, runner: PracticeRunner, task: Task, failed: Run, max_steps: int | None
) -> Episode | None:
    """The owner's demo of the task, or else a run that a small model finds by exploring."""
    if shown := await watch_demo(job, runner, task):
        return shown.episode
    for number in range(MOST_EXPLORATIONS if runner.asker.budget.small else 0):
        setup = exploration(Setup(max_steps=max_steps), failed, number)
        run = await job.once(f"explore {number}: {task.id}", Run, partial(runner.run, task, setup))
        if run.passed:
            return await trimmed(runner, task, run.episode, anywhere=True)
    return None
