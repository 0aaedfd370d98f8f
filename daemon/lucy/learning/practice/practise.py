"""Learning from a suite, a task at a time, so that each can use what the last one taught."""

import json
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from pydantic import BaseModel

from lucy.learning.asking import Asker
from lucy.learning.code.induce import induce
from lucy.learning.code.replay import replay_edits
from lucy.learning.practice.job import Job
from lucy.learning.practice.runner import PracticeRunner, Run, Setup
from lucy.learning.practice.suite import Task
from lucy.learning.transient_failures import without_transient_failures
from lucy.model.messages import Json, ToolCall
from lucy.store.rows import Episode

NOTES_KEPT = 3
VARIED = 0.7  # the temperature of every run but the first, which would otherwise only repeat


@dataclass(frozen=True, kw_only=True)
class Effort:
    retries: int = 2
    reflect: bool = True  # before each retry: Reflexion. Without it, a plain retry
    parallel: int = 1  # MaTTS: runs to contrast
    rechecks: int = 0  # MaTTS: times that the agent goes over its answer
    max_steps: int | None = None


class Plan(BaseModel):
    mistake: str
    calls: str  # asked only for a plan, a small model restates the error


async def practise(job: Job, runner: PracticeRunner, effort: Effort) -> list[Json]:
    results = []
    for done, task in enumerate(runner.suite.tasks):
        job.report("Practising", done, len(runner.suite.tasks))
        runs = await try_task(job, runner, task, effort, Setup())
        passes = [at for at, run in enumerate(runs) if run.passed]
        best = min(passes, key=lambda at: runs[at].steps, default=len(runs) - 1)
        ids = await job.once(f"keep {task.id}", list[int], partial(_keep, runner, runs, best))
        learn = partial(_learn, runner, task, ids, best, effort)
        learned = await job.once(f"learn {task.id}", list[int], learn)
        results.append(runs[best].summary() | {"tries": len(runs), "lessons": learned})
        if "code" in runner.learner.kinds:
            write = partial(_write_code, runner, task, ids[best], effort.max_steps)
            results[-1]["code"] = await job.once(f"code {task.id}", Json, write)
    job.report("Practising", len(results), len(results))
    return results


async def try_task(
    job: Job, runner: PracticeRunner, task: Task, effort: Effort, base: Setup
) -> list[Run]:
    """Makes the parallel runs, and then retries until one passes."""
    base = replace(base, rechecks=effort.rechecks, max_steps=effort.max_steps)

    async def attempt(number: int, notes: tuple[str, ...] = ()) -> Run:
        setup = replace(base, notes=notes, temperature=VARIED if number else None)
        return await job.once(f"try {number}: {task.id}", Run, partial(runner.run, task, setup))

    runs = await job.each("", [partial(attempt, number) for number in range(effort.parallel)])
    notes: tuple[str, ...] = ()
    for number in range(len(runs), len(runs) + effort.retries):
        if any(run.passed for run in runs):
            break
        if effort.reflect:
            replan = partial(_replan, runner.asker, runs[-1], notes)
            note = await job.once(f"plan {number}: {task.id}", str, replan)
            notes = (*notes, note)[-NOTES_KEPT:] if note else notes
        runs.append(await attempt(number, notes))
    return runs


async def _replan(asker: Asker, failed: Run, notes: tuple[str, ...]) -> str:
    # Shown a call three times over, a small model plans to make it again.
    repeats = groupby(failed.episode.steps, lambda step: (step["tool"], step["arguments"]))
    steps = [next(same) for _, same in repeats]
    episode = asker.transcript(failed.episode.with_steps(steps), 0.7)
    answer = await asker.ask("replan", Plan, episode=episode, notes=notes)
    return f"{answer.mistake} {answer.calls}".strip() if answer else ""


async def _keep(runner: PracticeRunner, runs: list[Run], best: int) -> list[int]:
    """Only the best run is a trial of its lessons, or one hard task could retire a sound one."""
    episodes = [run.episode for run in runs]
    for episode in (*episodes[:best], *episodes[best + 1 :]):
        episode.shown = []
    return runner.memory.lessons.add_episodes(episodes)


async def _learn(
    runner: PracticeRunner, task: Task, ids: list[int], best: int, effort: Effort
) -> list[int]:
    learner, store = runner.learner, runner.memory.store
    episodes = store.episodes.among(ids)
    contrasting = effort.parallel > 1 and "insight" in learner.kinds
    if contrasting and (cleaned := [*filter(None, map(without_transient_failures, episodes))]):
        await learner.distiller.contrast(cleaned)
    trimmed = await _trimmed(runner, task, episodes[best])
    await learner.learn_from(episodes[best], trimmed=trimmed, skip="insight" if contrasting else "")
    return [lesson.id for lesson in store.lessons.linked_to(ids, "evidence")]


async def _write_code(runner: PracticeRunner, task: Task, id: int, max_steps: int | None) -> Json:
    (episode,) = runner.memory.store.episodes.among([id])
    edits = await replay_edits(runner, task, max_steps)
    return await induce(runner, task, episode, max_steps) | {"edits": edits}


async def _trimmed(runner: PracticeRunner, task: Task, episode: Episode) -> Episode:
    """The episode up to the first point at which a replay, with no model, passes the check.

    A check says that the task was done, not that nothing else was, so the rest is not taught.
    Only the end is cut: an earlier call may have been needed for what it told the model.
    """
    worked = [at for at, step in enumerate(episode.steps) if not step["failed"]]
    steps = episode.steps
    for last in reversed(worked[:-1] if episode.verdict == "success" else []):
        fewer = episode.steps[: last + 1]
        calls = [ToolCall("", step["tool"], json.dumps(step["arguments"])) for step in fewer]
        if not (await runner.run(task, Setup(opening=calls, max_steps=1))).passed:
            break
        steps = fewer
    if steps is episode.steps:
        return episode
    shorter = episode.with_steps(steps)
    shorter.answer = steps[-1]["result"]
    return shorter
