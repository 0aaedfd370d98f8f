"""A tool's Python signature, as a schema for the model and a check on what it sends."""

import inspect
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model

from lucy.model.messages import Json, ToolSpec
from lucy.tool_api import BlockName, Tool, ToolContext
from lucy.toolbox.portable import Portable
from lucy.toolbox.schemas import lean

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
        if "tool" in parameters:
            raise TypeError(f"{function.__name__} cannot have a parameter named tool")  # see guided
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
