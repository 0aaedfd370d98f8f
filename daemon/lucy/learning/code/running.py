"""A code skill as a tool. It runs in the sandbox, and the tools that it calls run in the daemon."""

import inspect
import json
import keyword
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from pydantic import TypeAdapter, ValidationError

from lucy.agent.call_context import CallContext
from lucy.agent.calls import execute_within
from lucy.learning.code import inside
from lucy.learning.code.source import FlawError, Function, bind
from lucy.model.messages import Json
from lucy.tool_api import ToolError, tool
from lucy.toolbox.bound_tool import BoundTool, Composite
from lucy.toolbox.functions import bind_tool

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
