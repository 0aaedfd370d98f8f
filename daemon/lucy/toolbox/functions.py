"""A decorated Python function, made usable."""

import inspect
import json
from functools import partial
from types import ModuleType

from anyio.to_thread import run_sync
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from lucy.model.messages import Json
from lucy.tool_api import Tool, ToolContext
from lucy.toolbox.bound_tool import ArgumentsError, BoundTool, Showing
from lucy.toolbox.signature import Signature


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
