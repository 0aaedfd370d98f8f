"""Learning from a suite, a task at a time, so that each can use what the last one taught."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from pydantic import BaseModel

from lucy.errors import InvalidInputError
from lucy.learning.asking import Asker
from lucy.learning.code.induce import induce
from lucy.learning.code.replay import replay_edits
from lucy.learning.practice.job import Job
from lucy.learning.practice.runner import PracticeRunner
from lucy.learning.practice.runs import Run, Setup, Way, as_calls
from lucy.learning.practice.suite import Task
from lucy.learning.practice.trimming import trimmed
from lucy.learning.transient_failures import without_transient_failures
from lucy.model.messages import Json

NOTES_KEPT = 3
VARIED = 0.7  # the temperature of every run but the first, which would otherwise only repeat


@dataclass(frozen=True, kw_only=True)
class Effort:
    retries: int = 2
    reflect: bool = True  # retries follow a plan (Reflexion) or explore, and else are plain
    parallel: int = 1  # MaTTS: runs to contrast
    rechecks: int = 0  # MaTTS: times that the agent goes over its answer
    max_steps: int | None = None


class Plan(BaseModel):
    mistake: str
    calls: str


async def practise(job: Job, runner: PracticeRunner, effort: Effort) -> list[Json]:
    results = []
    for done, task in enumerate(runner.suite.tasks):
        job.report("Practising", done, len(runner.suite.tasks))
        shown = await watch_demo(job, runner, task)
        runs = [shown] if shown else await try_task(job, runner, task, effort, Setup())
        passes = [at for at, run in enumerate(runs) if run.passed]
        best = min(passes, key=lambda at: runs[at].steps, default=len(runs) - 1)
        keep = partial(_keep, runner, task, runs, best)
        ids = await job.once(f"keep {task.id}", list[int], keep)
        learn = partial(_learn, runner, task, ids, best, runs[best].way, effort)
        learned = await job.once(f"learn {task.id}", list[int], learn)
        results.append(runs[best].summary() | {"tries": len(runs), "lessons": learned})
        if "code" in runner.learner.kinds:
            write = partial(_write_code, runner, task, ids[best], effort.max_steps)
            results[-1]["code"] = await job.once(f"code {task.id}", Json, write)
    job.report("Practising", len(results), len(results))
    return results


async def watch_demo(job: Job, runner: PracticeRunner, task: Task) -> Run | None:
    """The owner's calls, if the task has any, are made with no model and then checked."""
    if not (calls := runner.demo_of(task)):
        return None
    setup = Setup(kinds=(), opening=calls, way="shown")
    run = await job.once(f"demo: {task.id}", Run, partial(runner.run, task, setup))
    steps = run.episode.steps
    if (failed := next((step for step in steps if step["failed"]), None)) or not run.passed:
        why = f"{failed['tool']} said: {failed['result']}" if failed else "The check failed."
        raise InvalidInputError(f"The demo of task {task.id} does not work. {why}")
    return run


async def try_task(
    job: Job, runner: PracticeRunner, task: Task, effort: Effort, base: Setup
) -> list[Run]:
    """Makes the parallel runs, and then retries until one passes."""
    base = replace(base, rechecks=effort.rechecks, max_steps=effort.max_steps)
    varied = replace(base, temperature=VARIED)

    async def attempt(number: int, setup: Setup) -> Run:
        return await job.once(f"try {number}: {task.id}", Run, partial(runner.run, task, setup))

    setups = [base, *[varied] * (effort.parallel - 1)]
    runs = await job.each("", [partial(attempt, *pair) for pair in enumerate(setups)])
    notes: tuple[str, ...] = ()
    for retry in range(effort.retries):
        if any(run.passed for run in runs):
            break
        number, setup = len(runs), varied
        if effort.reflect and runner.asker.budget.small:
            setup = exploration(base, runs[-1], retry)
        elif effort.reflect:
            replan = partial(_replan, runner.asker, runs[-1], notes)
            note = await job.once(f"plan {number}: {task.id}", str, replan)
            notes = (*notes, note)[-NOTES_KEPT:] if note else notes
            setup = replace(varied, notes=notes)
        runs.append(await attempt(number, setup))
    return runs


def exploration(base: Setup, failed: Run, number: int) -> Setup:
    """The first starts from the failed run's calls. The rest are shuffled and sampled."""
    setup = replace(base, way="explored")
    if number:
        return replace(setup, temperature=VARIED, seed=number)
    return replace(setup, opening=as_calls(failed.episode.steps))


async def _replan(asker: Asker, failed: Run, notes: tuple[str, ...]) -> str:
    # Shown a call three times over, a model may plan to make it again.
    repeats = groupby(failed.episode.steps, lambda step: (step["tool"], step["arguments"]))
    steps = [next(same) for _, same in repeats]
    episode = asker.transcript(failed.episode.with_steps(steps), 0.7)
    answer = await asker.ask("replan", Plan, episode=episode, notes=notes)
    return f"{answer.mistake} {answer.calls}".strip() if answer else ""


async def _keep(runner: PracticeRunner, task: Task, runs: list[Run], best: int) -> list[int]:
    """Only one run is a trial of its lessons, or one hard task could retire a sound one."""
    episodes = [run.episode for run in runs]
    if (way := runs[best].way) == "explored":
        episodes[best] = await trimmed(runner, task, episodes[best], anywhere=True)
    tried = best if way == "alone" else 0
    for episode in (*episodes[:tried], *episodes[tried + 1 :]):
        episode.shown = []
    return runner.memory.lessons.add_episodes(episodes)


async def _learn(
    runner: PracticeRunner, task: Task, ids: list[int], best: int, way: Way, effort: Effort
) -> list[int]:
    learner, store = runner.learner, runner.memory.store
    episodes = store.episodes.among(ids)
    contrasting = effort.parallel > 1 and "insight" in learner.kinds
    if contrasting and (cleaned := [*filter(None, map(without_transient_failures, episodes))]):
        await learner.distiller.contrast(cleaned)
    shorter = await trimmed(runner, task, episodes[best]) if way == "alone" else None
    await learner.learn_from(episodes[best], trimmed=shorter, skip="insight" if contrasting else "")
    return [lesson.id for lesson in store.lessons.linked_to(ids, "evidence")]


async def _write_code(runner: PracticeRunner, task: Task, id: int, max_steps: int | None) -> Json:
    (episode,) = runner.memory.store.episodes.among([id])
    edits = await replay_edits(runner, task, max_steps)
    return await induce(runner, task, episode, max_steps) | {"edits": edits}
