"""Learning from a suite, a task at a time, so that each can use what the last one taught."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from pydantic import BaseModel

from lucy.learning.asking import ask, transcripts
from lucy.learning.code.induce import induce
from lucy.learning.code.replay import replay_edits
from lucy.learning.distil import insights
from lucy.learning.practice.job import Job
from lucy.learning.practice.runner import PracticeRunner, Run, Setup
from lucy.learning.practice.suite import Task
from lucy.learning.practice.trimming import trimmed
from lucy.learning.study import learn_from
from lucy.learning.transient_failures import without_outages
from lucy.model.messages import Json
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
        runs = await tries(job, runner, task, effort, Setup())
        passes = [at for at, run in enumerate(runs) if run.passed]
        best = min(passes, key=lambda at: runs[at].steps, default=len(runs) - 1)
        learn = partial(_learn, job, runner, task, runs, best, effort)
        learned = await job.once(f"learn {task.id}", list[int], learn)
        results.append(runs[best].summary() | {"tries": len(runs), "lessons": learned})
        if "code" in runner.deps.experience.kinds:
            write = partial(_write_code, job, runner, task, runs, best, effort)
            results[-1]["code"] = await job.once(f"code {task.id}", Json, write)
    job.report("Practising", len(results), len(results))
    return results


async def tries(
    job: Job, runner: PracticeRunner, task: Task, effort: Effort, base: Setup
) -> list[Run]:
    """The parallel runs, then retries until one passes."""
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
            replan = partial(_replan, runner, runs[-1], notes)
            note = await job.once(f"plan {number}: {task.id}", str, replan)
            notes = (*notes, note)[-NOTES_KEPT:] if note else notes
        runs.append(await attempt(number, notes))
    return runs


async def _replan(runner: PracticeRunner, failed: Run, notes: tuple[str, ...]) -> str:
    # Shown a call three times over, a small model plans to make it again.
    repeats = groupby(failed.episode.steps, lambda step: (step["tool"], step["arguments"]))
    steps = [next(same) for _, same in repeats]
    (episode,) = transcripts(runner.deps, [failed.episode.with_steps(steps)], 0.7)
    answer = await ask(runner.deps, "replan", Plan, episode=episode, notes=notes)
    return f"{answer.mistake} {answer.calls}".strip() if answer else ""


async def _learn(
    job: Job, runner: PracticeRunner, task: Task, runs: list[Run], best: int, effort: Effort
) -> list[int]:
    deps, episodes = runner.deps, await _kept(job, runner, task, runs, best)
    contrasting = effort.parallel > 1 and "insight" in deps.experience.kinds
    if contrasting and (telling := [*filter(None, map(without_outages, episodes))]):
        await insights.contrast(deps, telling)
    needed = await trimmed(runner, task, episodes[best])
    await learn_from(deps, episodes[best], as_told=needed, skip="insight" if contrasting else "")
    learned = deps.store.lessons.linked_to([episode.id for episode in episodes], "evidence")
    return [lesson.id for lesson in learned]


async def _write_code(
    job: Job, runner: PracticeRunner, task: Task, runs: list[Run], best: int, effort: Effort
) -> Json:
    episode = (await _kept(job, runner, task, runs, best))[best]
    edits = await replay_edits(runner, task, effort.max_steps)
    return await induce(runner, task, episode, effort.max_steps) | {"edits": edits}


async def _kept(
    job: Job, runner: PracticeRunner, task: Task, runs: list[Run], best: int
) -> list[Episode]:
    """Only the best run is a trial of its lessons, or one hard task could retire a sound one."""
    store = runner.deps.store

    async def keep() -> list[int]:
        episodes = [run.episode for run in runs]
        for episode in (*episodes[:best], *episodes[best + 1 :]):
            episode.shown = []
        with store.transaction():
            return [store.episodes.save(episode).id for episode in episodes]

    return store.episodes.among(await job.once(f"keep {task.id}", list[int], keep))
