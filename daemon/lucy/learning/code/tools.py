"""Code skills as tools. A skill runs in the sandbox, and the tools that it calls in the daemon."""

import ast
import inspect
import json
import keyword
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from pydantic import TypeAdapter, ValidationError

from lucy.agent.call_context import CallContext
from lucy.agent.calls import execute_within
from lucy.learning.code import inside
from lucy.learning.code.source import FlawError, Function, bind, function_in, literal, parse
from lucy.model.messages import Json
from lucy.settings.schema import Settings
from lucy.store.sqlite.lessons import Lessons
from lucy.tool_api import ToolError, tool
from lucy.toolbox.bound_tool import BoundTool, Composite
from lucy.toolbox.functions import bind_tool
from lucy.toolbox.sandbox import Sandbox
from lucy.toolbox.toolbox import Toolbox

DEEPEST = 4
MOST_CALLS = 50
_REQUEST = TypeAdapter(tuple[str, list[Any], Json])


@dataclass
class _CallChain:
    """What a skill shares with the skills that it calls."""

    depth: int = 0
    calls: int = 0
    done: list[tuple[str, Json]] = field(default_factory=list)
    last: str = ""
    failure: str = ""


_chains: WeakKeyDictionary[CallContext, _CallChain] = WeakKeyDictionary()


def by_function(tools: Iterable[BoundTool]) -> dict[str, BoundTool]:
    """The tools, by the names that code calls them. If two share a name, the later wins."""
    return {function_name(one): one for one in tools if one.origin != "finding"}


def function_name(one: BoundTool) -> str:
    name = one.function if isinstance(one, Composite) else one.name.replace("-", "_")
    return f"{name}_" if keyword.iskeyword(name) or name in inside.GIVEN else name


def calls_in(lines: Iterable[str], tools: Mapping[str, BoundTool]) -> list[tuple[BoundTool, Json]]:
    """Reads calls that are written in Python, with their values spelled out."""
    calls = []
    for statement in parse("\n".join(line.strip() for line in lines)):
        match statement:
            case ast.Expr(ast.Call(ast.Name(name), given, keywords)) if name in tools:
                positional = [literal(one, name) for one in given]
                named = {one.arg or "": literal(one.value, name) for one in keywords}
                calls.append((tools[name], bind(name, tools[name].spec, positional, named)))
            case _:
                raise FlawError("no_call", detail=ast.unparse(statement)[:80])
    return calls


def as_tool(function: Function, lesson: int | None = None, seconds: float = 60) -> Composite:
    async def run(_context: CallContext, **arguments: object) -> str:
        return await _run(function, arguments, _context)

    context = inspect.Parameter("_context", inspect.Parameter.KEYWORD_ONLY, annotation=CallContext)
    parameters = (context, *function.parameters)
    run.__name__, run.__doc__ = function.title, function.description
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    vars(run)["__signature__"] = inspect.Signature(parameters)
    made = bind_tool(tool(timeout=seconds)(run), "code")
    return Composite(**vars(made), function=function.name, lesson=lesson)


async def _run(function: Function, arguments: Json, context: CallContext) -> str:
    chain, deps = _chains.setdefault(context, _CallChain()), context.deps

    async def answer(request: bytes) -> bytes | None:
        try:
            chain.last = await _call(function, request, context, chain)
        except FlawError as flaw:
            chain.failure = chain.failure or flaw.explain(deps.prompts)
            return None
        return json.dumps(chain.last).encode()

    program = {"name": function.name, "code": function.code, "calls": function.calls}
    opening = json.dumps(program | {"arguments": arguments}).encode()
    chain.depth += 1
    try:
        outcome = await deps.sandbox.run_with_requests(_command(), opening, answer)
    finally:
        chain.depth -= 1
    output = outcome.output.removesuffix("\n")
    if outcome.code == 0 and not chain.failure:
        result = output or chain.last
        if chain.depth or not context.failed_commands:
            return result
        return deps.prompts("learning/code/exited", result=result, failed=context.failed_commands)
    crash = FlawError("crashed", function.name, output[-500:] or outcome.code)
    chain.failure = chain.failure or crash.explain(deps.prompts)
    raise ToolError(deps.prompts("learning/code/stopped", why=chain.failure, done=chain.done))


async def _call(caller: Function, request: bytes, context: CallContext, chain: _CallChain) -> str:
    deps = context.deps
    try:
        name, positional, named = _REQUEST.validate_json(request)
    except ValidationError:
        raise FlawError("literal", caller.name) from None
    called = by_function(deps.toolbox.tools).get(name)
    if not called or name not in caller.calls:
        raise FlawError("unknown", caller.name, name[:80])
    chain.calls += 1
    if chain.calls > MOST_CALLS:
        raise FlawError("busy", detail=MOST_CALLS)
    if isinstance(called, Composite) and chain.depth == DEEPEST:
        raise FlawError("deep", detail=DEEPEST)
    arguments = bind(name, called.spec, positional, named)
    result = await execute_within(context, called, arguments)
    if result.failed:
        raise FlawError("failed", name, result.text)
    if not isinstance(called, Composite):
        chain.done.append((called.name, arguments))
    elif called.lesson:  # or one that only other skills call would be retired as unused
        deps.episodes.note_lessons(context.turn, [called.lesson])
    return result.text


@cache
def _command() -> str:
    return f"exec python3 -I -S -X utf8 -W ignore -c {shlex.quote(inspect.getsource(inside))}"


SkillSource = tuple[int | None, str]  # a lesson's id and text


class CodeSkills:
    """The skills in use, as a source of tools. It must come after `plain` in a toolbox."""

    def __init__(
        self, lessons: Lessons, plain: Toolbox, sandbox: Sandbox, settings: Settings
    ) -> None:
        self._lessons = lessons
        self._plain = plain
        self._sandbox = sandbox
        self._settings = settings
        self._made_from: object = None
        self.tools: tuple[BoundTool, ...] = ()
        self.problems: dict[str, str] = {}

    async def refresh(self) -> None:
        sources, plain = self._lessons.in_use("code", "text"), self._plain.tools
        if sources and (problem := await self._sandbox.problem()):
            self.tools, self.problems, self._made_from = (), {"code skills": problem}, None
        elif (sources, plain) != self._made_from:
            self._made_from = (sources, plain)
            target = self._settings.learning.target
            self.tools, self.problems = usable_skills(sources, plain, target, self._settings)


def usable_skills(
    sources: Iterable[SkillSource],
    plain: Sequence[BoundTool],
    target: str | None,
    settings: Settings,
) -> tuple[tuple[Composite, ...], dict[str, str]]:
    """The usable skills as tools, and why others were left out. The first of a name is taken."""
    known, problems, readable = by_function(plain), {}, []
    for id, text in sources:
        try:
            readable.append((id, function_in(text)))
        except FlawError:
            problems[f"lesson {id}"] = "It is not one plain function. Edit or retire it."
    functions: dict[str, Function] = {}
    skills: dict[str, Composite] = {}
    # The target's own implementation comes before a general one.
    for id, function in sorted(readable, key=lambda pair: pair[1].target is None):
        if function.target not in (None, target) or function.name in skills:
            continue
        if function.name in known:
            problems[function.title] = "A tool has its name. Retire the code skill."
        else:
            functions[function.name] = function
            skills[function.name] = as_tool(
                function, id, settings.workspace.timeout.total_seconds()
            )
    known |= skills
    tools = []
    for name, skill in sorted(skills.items()):
        reached = _reached(name, functions)
        if missing := [one for one in reached if one not in known]:
            problems[skill.name] = f"It is not offered until there is a tool called {missing[0]}."
        else:
            tools.append(replace(skill, uses=tuple(known[one] for one in reached)))
    return tuple(tools), problems


def _reached(name: str, functions: Mapping[str, Function]) -> list[str]:
    reached = list(functions[name].calls)
    for one in reached:
        if one in functions:
            reached += [called for called in functions[one].calls if called not in reached]
    return reached
