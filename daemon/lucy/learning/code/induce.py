"""From checked successes to code skills: derive or write them, then lint, replay and admit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lucy.learning.code.derive import derive, obstacle
from lucy.learning.code.replay import replay
from lucy.learning.code.source import FlawError, Function, lint
from lucy.learning.code.tools import by_function, function_name
from lucy.learning.code.write import RejectedError, write
from lucy.learning.practice.runner import PracticeRunner
from lucy.learning.practice.runs import Calls, as_calls
from lucy.learning.practice.suite import Task
from lucy.learning.routines.naming import name_for
from lucy.learning.routines.routine import Routine, routine_of, shared, tools_of
from lucy.model.messages import Json
from lucy.store.rows import IN_USE, Episode, Lesson, Step

FEWEST_STEPS = 3


@dataclass(frozen=True)
class Draft:
    functions: list[Function]
    calls: Calls  # that redo the task, up to the last call of a new function
    routine: list[str]  # the tools that it stands for
    evidence: list[Episode]
    redone: Sequence[list[Step]] = ()  # each of those, with the function in place of its calls


async def induce(
    runner: PracticeRunner, task: Task, episode: Episode, max_steps: int | None
) -> Json:
    """The skills from one stored episode are admitted together, or not at all."""
    try:
        draft = await _draft(runner, episode)
        if rejection := await replay(runner, task, draft.functions, draft.calls, max_steps):
            raise RejectedError(rejection)
        lessons = await _admit(runner, task, draft)
    except RejectedError as rejection:
        return {"admitted": [], "rejected": str(rejection)}
    return {"admitted": [lesson.title for lesson in lessons], "rejected": None}


async def _draft(runner: PracticeRunner, episode: Episode) -> Draft:
    unretired = runner.memory.store.lessons.all(["code"], [*IN_USE, "proposed"])
    here = [one for one in unretired if one.details.get("target") in (None, runner.target)]
    if episode.verdict != "success":
        raise RejectedError("the task did not pass")
    if len(tools := tools_of(episode)) < FEWEST_STEPS:
        raise RejectedError(f"it took fewer than {FEWEST_STEPS} steps")
    _refuse_if_covered(tools, here)
    if problem := await runner.deps.sandbox.problem():
        raise RejectedError(problem)
    routines = _shared_routines(runner, episode)
    if routine := next((one for one in routines if not obstacle(one)), None):
        if routine.tools == tools or runner.asker.budget.small:
            _refuse_if_covered(routine.tools, here)
            return await _derived(runner, routine, here)
    elif runner.asker.budget.small:  # none of its own code has ever passed
        raise RejectedError(
            obstacle(routines[0])
            if routines
            else "code comes from the second task that takes these steps"
        )
    return Draft(*await write(runner, episode, unretired, here), tools, [episode])


def _refuse_if_covered(tools: list[str], known: Sequence[Lesson]) -> None:
    if same := [one.title for one in known if one.details.get("routine") == tools]:
        raise RejectedError(f"{same[-1]} already covers these steps")


def _shared_routines(runner: PracticeRunner, episode: Episode) -> list[Routine]:
    """With the checked successes of other tasks. The longest come first."""
    earlier = runner.memory.store.episodes.leading_to(episode.id)[::-1]
    checked = (one for one in earlier if (one.verdict, one.judge) == ("success", "checker"))
    pairs = [shared(episode, one) for one in checked if one.task != episode.task]
    routines = [routine_of(pair) for pair in pairs if len(pair[0].steps) >= FEWEST_STEPS]
    return sorted(routines, key=lambda routine: -len(routine.calls))


async def _derived(runner: PracticeRunner, routine: Routine, here: Sequence[Lesson]) -> Draft:
    tools = by_function([*runner.plain, *runner.code()])
    functions = {tool.name: function_name(tool) for tool in tools.values()}
    if missing := [tool for tool in routine.tools if tool not in functions]:
        raise RejectedError(f"code cannot call {missing[0]}")
    naming = await name_for(runner.asker, routine)
    try:
        function, arguments = derive(routine, naming, functions, {*tools, *(s.title for s in here)})
        for flaw in lint(function, {name: tool.spec for name, tool in tools.items()}):
            raise flaw
    except FlawError as flaw:
        raise RejectedError(f"it failed the lint: {flaw.explain(runner.deps.prompts)}") from None
    function = replace(function, target=runner.target)
    redone = []
    for trace, given in zip(routine.traces, arguments, strict=True):
        result = trace.steps[-1]["result"]
        call = Step(tool=function.title, arguments=given, result=result, failed=False)
        redone.append([*trace.before, call, *trace.after])
    calls = as_calls(redone[0][: len(routine.traces[0].before) + 1])
    evidence = [trace.episode for trace in routine.traces]
    return Draft([function], calls, routine.tools, evidence, redone)


async def _admit(runner: PracticeRunner, task: Task, draft: Draft) -> list[Lesson]:
    learner, known = runner.learner, runner.memory.store.lessons.all(["code"])
    proof = {"routine": draft.routine, "replay": {"request": task.request, "calls": draft.calls}}
    lessons = []
    for function in draft.functions:
        earlier = [one.details.get("version", 1) for one in known if one.title == function.title]
        lesson = Lesson(
            kind="code",
            title=function.title,
            applies=function.description,
            text=function.text,
            details=function.details | proof | {"version": max(earlier, default=0) + 1},
        )
        lessons.append(await learner.candidates.admit(lesson, draft.evidence))
    if not (lessons := [one for one in lessons if one.state != "retired"]):
        raise RejectedError("the same code was retired before")
    if "example" in learner.kinds:  # or the old examples would go on teaching the long way
        for episode, steps in zip(draft.evidence, draft.redone, strict=False):
            await learner.distiller.example(episode, steps)
    return lessons
