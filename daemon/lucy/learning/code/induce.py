"""From a checked success to code skills: write, lint, rewrite the episode, replay, admit."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

from pydantic import BaseModel

from lucy.learning.asking import Asker, Shape
from lucy.learning.code.replay import Calls, replay
from lucy.learning.code.source import (
    FlawError,
    Function,
    bind,
    functions_in,
    lint,
    literal,
    parameters_of,
    parse,
)
from lucy.learning.code.tools import as_tool, by_function
from lucy.learning.practice.runner import PracticeRunner
from lucy.learning.practice.suite import Task
from lucy.model.messages import Json
from lucy.store.rows import IN_USE, Episode, Lesson
from lucy.toolbox.bound_tool import BoundTool, Composite

T = TypeVar("T")
FEWEST_STEPS = 3
MOST_FUNCTIONS = 3
REVISIONS = 2
MOST_SHOWN = 8  # of known skills, and of interfaces


class Code(BaseModel):
    code: str


class Rewrite(BaseModel):
    calls: list[str]


class _RejectedError(Exception):
    pass


async def induce(
    runner: PracticeRunner, task: Task, episode: Episode, max_steps: int | None
) -> Json:
    """Writes code skills from a stored episode. They are admitted together, or not at all."""
    try:
        lessons = await _induce(runner, task, episode, max_steps)
    except _RejectedError as rejection:
        return {"admitted": [], "rejected": str(rejection)}
    return {"admitted": [lesson.title for lesson in lessons], "rejected": None}


async def _induce(
    runner: PracticeRunner, task: Task, episode: Episode, max_steps: int | None
) -> list[Lesson]:
    asker = runner.asker
    steps = [step for step in episode.steps if not step["failed"]]
    routine, known = [step["tool"] for step in steps], runner.memory.store.lessons.all(["code"])
    unretired = [one for one in known if one.state in (*IN_USE, "proposed")]
    here = [one for one in unretired if one.details.get("target") in (None, runner.target)]
    if episode.verdict != "success":
        raise _RejectedError("the task did not pass")
    if len(steps) < FEWEST_STEPS:
        raise _RejectedError(f"it took fewer than {FEWEST_STEPS} steps")
    if same := [one.title for one in here if one.details.get("routine") == routine]:
        raise _RejectedError(f"{same[-1]} already covers these steps")
    if problem := await runner.deps.sandbox.problem():
        raise _RejectedError(problem)

    tools = by_function([*runner.plain, *runner.code()])
    transcript = asker.transcript(episode.with_steps(steps), 0.5)
    functions = await _write(runner, transcript, routine, tools, unretired, here)
    new = by_function(map(as_tool, functions))
    read = partial(_calls, tools | new, [one.name for one in new.values()])
    calls = await _revised(asker, "rewrite", Rewrite, read, episode=transcript, functions=functions)
    if rejection := await replay(runner, task, functions, calls, max_steps):
        raise _RejectedError(rejection)

    proof = {"routine": routine, "replay": {"request": task.request, "calls": calls}}
    lessons = []
    for function in functions:
        earlier = [one.details.get("version", 1) for one in known if one.title == function.title]
        lesson = Lesson(
            kind="code",
            title=function.title,
            applies=function.description,
            text=function.text,
            details=function.details | proof | {"version": max(earlier, default=0) + 1},
        )
        lessons.append(await runner.learner.candidates.admit(lesson, [episode]))
    if not (lessons := [one for one in lessons if one.state != "retired"]):
        raise _RejectedError("the same code was retired before")
    return lessons


async def _write(
    runner: PracticeRunner,
    transcript: str,
    routine: list[str],
    tools: Mapping[str, BoundTool],
    unretired: list[Lesson],
    here: list[Lesson],
) -> list[Function]:
    declared = filter(None, (one.details.get("interface") for one in unretired))
    interfaces = {one.partition("(")[0]: one for one in declared}
    taken = {*tools, *(one.title for one in here)}

    def read(answer: Code) -> list[Function]:
        functions = functions_in(re.sub(r"(?m)^```\w*$", "", answer.code))
        if not 0 < len(functions) <= MOST_FUNCTIONS:
            raise FlawError("count", detail=MOST_FUNCTIONS)
        callable_tools = {**tools, **by_function(map(as_tool, functions))}
        functions = [_with_target(one, callable_tools, runner.target) for one in functions]
        if flaws := list(flaws_of(functions, callable_tools)):
            raise ExceptionGroup("", flaws)
        return functions

    def flaws_of(functions: list[Function], known: Mapping[str, BoundTool]) -> Iterator[FlawError]:
        names = [one.name for one in functions]
        for one in functions:
            yield from lint(one, {name: tool.spec for name, tool in known.items()})
            if {one.name, one.title} & taken or names.count(one.name) > 1:
                yield FlawError("taken", one.name)
            elif interfaces.get(one.name, one.interface) != one.interface:
                yield FlawError("interface", one.name, interfaces[one.name])

    used = [name for name, tool in tools.items() if tool.name in routine]
    skills = [name for name, tool in tools.items() if tool.origin == "code" and name not in used]
    shown = [
        (name, parameters_of(tools[name].spec), tools[name].spec.description)
        for name in (*used, *skills[:MOST_SHOWN])
    ]
    wanted = [one for name, one in interfaces.items() if runner.target and name not in tools]
    values = {"tools": shown, "interfaces": wanted[-MOST_SHOWN:], "most": MOST_FUNCTIONS}
    return await _revised(runner.asker, "write", Code, read, episode=transcript, **values)


def _with_target(
    function: Function, tools: Mapping[str, BoundTool], target: str | None
) -> Function:
    """A function that calls tools is tied to the target. One that calls only skills is not."""
    general = all(isinstance(tools.get(name), Composite) for name in function.calls)
    return replace(function, target=None if general else target)


def _calls(tools: Mapping[str, BoundTool], new: list[str], answer: Rewrite) -> Calls:
    """The calls in the model's rewrite of the episode, up to the last call of a new skill."""
    calls = []
    for statement in parse("\n".join(line.strip() for line in answer.calls)):
        match statement:
            case ast.Expr(ast.Call(ast.Name(name))) if name in tools and _is_unreplayable(
                tools[name]
            ):
                pass
            case ast.Expr(ast.Call(ast.Name(name), given, keywords)) if name in tools:
                positional = [literal(one, name) for one in given]
                named = {one.arg or "": literal(one.value, name) for one in keywords}
                calls.append((tools[name].name, bind(name, tools[name].spec, positional, named)))
            case _:
                raise FlawError("no_call", detail=ast.unparse(statement)[:80])
    while calls and calls[-1][0] not in new:
        calls.pop()
    if not calls:
        raise FlawError("uncalled")
    return calls


def _is_unreplayable(tool: BoundTool) -> bool:
    """Left out of a replay: episodes omit these tools, and sending a message would end it."""
    return tool.origin in ("memory", "skills")


async def _revised(
    asker: Asker, template: str, shape: type[Shape], read: Callable[[Shape], T], **values: object
) -> T:
    """Asks until `read` finds no flaw in the answer."""
    answer: Shape | None = None
    flaws: list[str] = []
    for _ in range(1 + REVISIONS):
        answer = await asker.ask(
            f"code/{template}", shape, earlier=answer, flaws=flaws[:5], **values
        )
        try:
            if not answer:
                raise FlawError("unreadable")
            return read(answer)
        except* FlawError as found:
            each = (one for one in found.exceptions if isinstance(one, FlawError))
            flaws = list(dict.fromkeys(one.explain(asker.prompts) for one in each))
    raise _RejectedError(f"it failed the lint: {' '.join(flaws)}")
