"""Code skills that the model writes from one success, and revises until they pass the lint."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

from pydantic import BaseModel

from lucy.learning.asking import Asker, Shape
from lucy.learning.code.source import (
    FlawError,
    Function,
    functions_in,
    lint,
    parameters_of,
)
from lucy.learning.code.tools import as_tool, by_function, calls_in
from lucy.learning.practice.runner import PracticeRunner
from lucy.learning.practice.runs import Calls
from lucy.learning.routines.routine import tools_of, worked
from lucy.store.rows import Episode, Lesson
from lucy.toolbox.bound_tool import BoundTool, Composite

T = TypeVar("T")
MOST_FUNCTIONS = 3
REVISIONS = 2
MOST_SHOWN = 8  # of known skills, and of interfaces


class Code(BaseModel):
    code: str


class Rewrite(BaseModel):
    calls: list[str]


class RejectedError(Exception):
    """Why no code skill comes of an episode."""


async def write(
    runner: PracticeRunner, episode: Episode, unretired: list[Lesson], here: list[Lesson]
) -> tuple[list[Function], Calls]:
    """The functions, and the calls that redo the episode with them."""
    asker, tools = runner.asker, by_function([*runner.plain, *runner.code()])
    transcript = asker.transcript(episode.with_steps(worked(episode)), 0.5)
    functions = await _functions(runner, transcript, tools_of(episode), tools, unretired, here)
    new = by_function(map(as_tool, functions))
    read = partial(_calls, tools | new, [one.name for one in new.values()])
    calls = await _revised(asker, "rewrite", Rewrite, read, episode=transcript, functions=functions)
    return functions, calls


async def _functions(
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
    written = calls_in(answer.calls, tools)
    calls = [(tool.name, arguments) for tool, arguments in written if not _is_unreplayable(tool)]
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
    raise RejectedError(f"it failed the lint: {' '.join(flaws)}")
