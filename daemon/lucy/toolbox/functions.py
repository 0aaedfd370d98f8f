"""A decorated Python function as a tool: a schema for the model, and a check of what it sends."""

import inspect
import json
from functools import partial
from types import ModuleType
from typing import Any, get_type_hints

from anyio.to_thread import run_sync
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic_core import to_jsonable_python

from lucy.model.messages import Json, ToolSpec
from lucy.tool_api import BlockName, Tool, ToolContext
from lucy.toolbox.bound_tool import ArgumentsError, BoundTool, Showing
from lucy.toolbox.schemas import Portable, lean

THOUGHT = "thought"
CONTINUE = "request_heartbeat"


class Signature:
    def __init__(self, tool: Tool, *, with_thought: bool = True) -> None:
        function = tool.function
        hints = get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters
        self.context_parameter = next((n for n in parameters if _is_context(hints.get(n))), None)
        if any(
            p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters.values()
        ):
            raise TypeError(f"each parameter of {function.__name__} must be a plain, named one")
        if "tool" in parameters:  # guided mode's key for the tool
            raise TypeError(f"{function.__name__} cannot have a parameter named tool")
        # Aliases let a parameter be called `json` or `schema`, which BaseModel reserves.
        fields: dict[str, Any] = {
            f"p_{name}": (
                hints.get(name, Any),
                Field(... if given.default is given.empty else given.default, alias=name),
            )
            for name, given in parameters.items()
            if name != self.context_parameter
        }
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        self._model: type[BaseModel] = create_model("Arguments", __config__=config, **fields)
        self._portable = Portable(lean(self._model.model_json_schema()))
        schema = self._portable.schema
        self._own = set(schema["properties"])
        if with_thought:
            schema["properties"].setdefault(THOUGHT, {"type": "string"})
        if tool.ends_turn:
            schema["properties"][CONTINUE] = {"type": "boolean"}
        blocks = tuple(name for name in parameters if hints.get(name) is BlockName)
        self.spec = ToolSpec(function.__name__, inspect.getdoc(function) or "", schema, blocks)

    def check(self, arguments: Json) -> Json:
        """Raises pydantic's ValidationError. A null counts as left out, as models intend it."""
        given = {
            name: value
            for name, value in self._portable.restore(arguments).items()
            if value is not None and (name in self._own or name not in (THOUGHT, CONTINUE))
        }
        return {name.removeprefix("p_"): value for name, value in self._model.model_validate(given)}


def _is_context(hint: object) -> bool:
    return ToolContext in getattr(hint, "__mro__", ())


def tools_in(module: ModuleType) -> list[Tool]:
    return [item for item in vars(module).values() if isinstance(item, Tool)]


def bind_tool(tool: Tool, origin: str, showing: Showing = "if_room") -> BoundTool:
    signature = Signature(tool, with_thought=showing != "with_others")

    async def call(given: Json, context: ToolContext) -> str:
        try:
            arguments = signature.check(given)
        except ValidationError as invalid:
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in invalid.errors())
            raise ArgumentsError(*problems) from None
        if signature.context_parameter:
            arguments[signature.context_parameter] = context
        bound = partial(tool.function, **arguments)
        if inspect.iscoroutinefunction(tool.function):
            return _as_text(await bound())
        return _as_text(await run_sync(bound, abandon_on_cancel=True))

    return BoundTool(
        spec=signature.spec,
        origin=origin,
        showing=showing,
        call=call,
        repeatable=tool.repeatable,
        timeout=tool.timeout,
        ends_turn=tool.ends_turn,
    )


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    plain = to_jsonable_python(value, fallback=str, bytes_mode="base64")
    return json.dumps(plain, ensure_ascii=False)


def own_parameters(tool: ToolSpec) -> Json:
    """Without those that Lucy adds to every tool."""
    properties = tool.parameters["properties"]
    return {name: one for name, one in properties.items() if name not in (THOUGHT, CONTINUE)}
