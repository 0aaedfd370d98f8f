"""Parsing and linting a code skill's source. It is only ever run in the sandbox."""

import ast
import json
import re
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from inspect import Parameter
from typing import Any

from lucy.learning.code.inside import GIVEN
from lucy.model.messages import Json, ToolSpec
from lucy.prompts import Prompts
from lucy.toolbox.functions import CONTINUE, THOUGHT

LONGEST = 6000  # characters
RESERVED = {"tool", THOUGHT, CONTINUE}  # for parameters
_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")
_PLAIN = (str, int, float, bool, list, dict)
_TYPES = {kind.__name__: kind for kind in _PLAIN} | {"list[str]": list[str], "list[int]": list[int]}


class FlawError(Exception):
    """`kind` is a case in prompts/learning/code/flaw.j2."""

    def __init__(self, kind: str, name: str = "", detail: object = "") -> None:
        self.kind, self.name, self.detail = kind, name, detail

    def explain(self, prompts: Prompts) -> str:
        return prompts("learning/code/flaw", kind=self.kind, name=self.name, detail=self.detail)


@dataclass(frozen=True)
class Function:
    node: ast.FunctionDef
    code: str  # without the line that declares its target
    parameters: tuple[Parameter, ...]
    target: str | None

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def title(self) -> str:
        """The tool's name. It includes the target, so each target has its own track record."""
        place = re.sub(r"[^a-z0-9]+", "_", (self.target or "").lower())[:20]
        return f"{self.name}_on_{place}" if self.target else self.name

    @property
    def text(self) -> str:
        declared = f"@target({json.dumps(self.target, ensure_ascii=False)})\n"
        return declared + self.code if self.target else self.code

    @property
    def description(self) -> str:
        return (ast.get_docstring(self.node) or "").encode(errors="replace").decode()

    @property
    def interface(self) -> str:
        return f"{self.name}({', '.join(one.name for one in self.parameters)})"

    @cached_property
    def body(self) -> list[ast.AST]:
        return [node for statement in self.node.body for node in ast.walk(statement)]

    @cached_property
    def read(self) -> set[str]:
        return {n.id for n in self.body if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}

    @cached_property
    def calls(self) -> list[str]:
        """The names that it takes from outside, which must be tools or skills."""
        bound = {one.name for one in self.parameters}
        for node in self.body:
            match node:
                case ast.Name(name, ast.Store()) | ast.arg(name) | ast.FunctionDef(name):
                    bound.add(name)
                case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                    bound.add(name)
        return sorted(self.read - bound - GIVEN.keys())

    @property
    def details(self) -> Json:
        interface = self.interface if self.target else None
        return {"interface": interface, "target": self.target, "calls": self.calls}


def parse(source: str) -> list[ast.stmt]:
    if len(source) > LONGEST:
        raise FlawError("long", detail=LONGEST)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise FlawError("syntax", detail=error) from None


def functions_in(source: str) -> list[Function]:
    return [_function(source, statement) for statement in parse(source)]


def function_in(source: str) -> Function:
    if len(found := functions_in(source)) != 1:
        raise FlawError("count", detail=1)
    return found[0]


def _function(source: str, node: ast.stmt) -> Function:
    if not isinstance(node, ast.FunctionDef):
        raise FlawError("import" if isinstance(node, ast.Import | ast.ImportFrom) else "stray")
    if not _NAME.fullmatch(node.name):
        raise FlawError("name", node.name[:80])
    match node.decorator_list:
        case []:
            target = None
        case [ast.Call(ast.Name("target"), [ast.Constant(str(named))], [])]:
            target = named
        case _:
            raise FlawError("decorated", node.name)
    return Function(node, ast.get_source_segment(source, node) or "", _parameters(node), target)


def _parameters(node: ast.FunctionDef) -> tuple[Parameter, ...]:
    given = node.args
    names = [one.arg for one in given.args]
    odd = given.posonlyargs or given.kwonlyargs or given.vararg or given.kwarg
    reserved = RESERVED.intersection(names) or len(set(names)) < len(names)
    if odd or reserved or not all(map(_NAME.fullmatch, names)):
        raise FlawError("parameters", node.name)
    defaults = [Parameter.empty] * (len(names) - len(given.defaults))
    defaults += [literal(default, node.name) for default in given.defaults]
    return tuple(
        Parameter(one.arg, Parameter.KEYWORD_ONLY, default=default, annotation=_type(one))
        for one, default in zip(given.args, defaults, strict=True)
    )


def _type(parameter: ast.arg) -> object:
    return _TYPES.get(ast.unparse(parameter.annotation), Any) if parameter.annotation else Any


def literal(node: ast.expr, name: str) -> Any:
    try:
        return json.loads(json.dumps(ast.literal_eval(node), allow_nan=False))
    except (ValueError, TypeError, OverflowError):
        raise FlawError("literal", name) from None


def parameters_of(spec: ToolSpec) -> list[str]:
    required = spec.parameters.get("required", ())
    names = spec.parameters.get("properties", ())
    return [name for name in names if name in required or name not in (THOUGHT, CONTINUE)]


def bind(name: str, spec: ToolSpec, positional: Sequence[object], named: Mapping[str, Any]) -> Json:
    """A Python call's arguments, as a tool takes them."""
    names = parameters_of(spec)
    arguments = dict(zip(names, positional, strict=False)) | dict(named)
    needed = set(spec.parameters.get("required", ()))
    if len(arguments) < len(positional) + len(named) or not needed <= set(arguments) <= set(names):
        raise FlawError("arguments", name, ", ".join(names))
    return arguments


def lint(
    function: Function, specs: Mapping[str, ToolSpec], elsewhere: Collection[str] = ()
) -> Iterator[FlawError]:
    """The function may call the tools in `specs`, and, unchecked, the names in `elsewhere`."""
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
                yield from _bad_arguments(called, specs[called], node)


def _bad_arguments(name: str, spec: ToolSpec, call: ast.Call) -> Iterator[FlawError]:
    named = {one.arg: one.value for one in call.keywords if one.arg}
    if len(named) == len(call.keywords) and not any(isinstance(a, ast.Starred) for a in call.args):
        try:
            bind(name, spec, call.args, named)
        except FlawError as flaw:
            yield flaw
