"""What is wrong with a function, as far as reading it can tell."""

import ast
from collections.abc import Collection, Iterator, Mapping

from lucy.learning.code.inside import GIVEN
from lucy.learning.code.source import FlawError, Function, bind
from lucy.model.messages import ToolSpec


def lint(
    function: Function, specs: Mapping[str, ToolSpec], elsewhere: Collection[str] = ()
) -> Iterator[FlawError]:
    """It may call what is in `specs`, and, with its arguments unchecked, what is `elsewhere`."""
    name = function.name
    if name in GIVEN:
        yield FlawError("taken", name)
    if not function.description:
        yield FlawError("undocumented", name)
    if not function.calls:
        yield FlawError("idle", name)
    for parameter in function.parameters:
        if parameter.name not in function.read:
            yield FlawError("unused", name, parameter.name)
    for called in function.calls:
        if called not in specs and called not in elsewhere:
            yield FlawError("unknown", name, called)
    for node in function.body:
        match node:
            case ast.Import() | ast.ImportFrom():
                yield FlawError("import")
            case ast.ExceptHandler() if not isinstance(node.body[-1], ast.Raise):
                yield FlawError("swallowed", name)
            case ast.Try() if any(isinstance(one, ast.Return) for one in node.finalbody):
                yield FlawError("swallowed", name)
            case ast.Attribute(attr=attribute) if attribute.startswith("_"):
                yield FlawError("unknown", name, attribute)
            case ast.Call(ast.Name(called)) if called in function.calls and called in specs:
                yield from _misfit(called, specs[called], node)


def _misfit(name: str, spec: ToolSpec, call: ast.Call) -> Iterator[FlawError]:
    named = {one.arg: one.value for one in call.keywords if one.arg}
    if len(named) == len(call.keywords) and not any(isinstance(a, ast.Starred) for a in call.args):
        try:
            bind(name, spec, call.args, named)
        except FlawError as flaw:
            yield flaw
