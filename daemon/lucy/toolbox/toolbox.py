"""The tools an agent has, and running one call. Whatever goes wrong becomes its result."""

import inspect
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import anyio
import anyio.to_thread
import structlog
from pydantic import ValidationError

from lucy.model.messages import Json, ToolCall
from lucy.prompts import Prompts
from lucy.tool_api import Tool, ToolContext, ToolError
from lucy.toolbox.signature import CONTINUE, Signature
from lucy_tools import archive, core, pace, recall, schedule

log = structlog.get_logger()


@dataclass(frozen=True)
class Result:
    text: str
    failed: bool = False
    ends_turn: bool = False


def built_in_tools() -> list[Tool]:
    modules = (core, archive, recall, pace, schedule)
    return [item for module in modules for item in vars(module).values() if isinstance(item, Tool)]


class Toolbox:
    def __init__(self, tools: Iterable[Tool], prompts: Prompts) -> None:
        self._tools = {tool.function.__name__: (tool, Signature(tool)) for tool in tools}
        self._prompts = prompts
        self.specs = tuple(signature.spec for _, signature in self._tools.values())

    def has_effects(self, name: str) -> bool:
        return name in self._tools and not self._tools[name][0].repeatable

    def is_searchable(self, name: str) -> bool:
        """Memory tools are left out of the index, or searches would find searches."""
        if name not in self._tools:
            return False
        return not self._tools[name][0].function.__module__.startswith("lucy_tools.")

    async def run(self, call: ToolCall, context: ToolContext) -> Result:
        if call.name not in self._tools:
            return self._failure("unknown_tool", name=call.name[:80], tools=self._tools)
        tool, signature = self._tools[call.name]
        given = call.parsed()
        if given is None:
            return self._failure("bad_json")
        try:
            arguments = signature.check(given)
        except ValidationError as invalid:
            problems = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in invalid.errors()]
            return self._failure("bad_arguments", problems=problems)
        if signature.context_parameter:
            arguments[signature.context_parameter] = context
        try:
            with anyio.move_on_after(tool.timeout):
                text = await _invoke(tool, arguments) or self._prompts("results/empty")
                goes_on = str(given.get(CONTINUE)).lower() == "true"
                return Result(text, ends_turn=tool.ends_turn and not goes_on)
        except ToolError as error:
            return self._failure("failed", reason=error)
        except (Exception, SystemExit) as error:
            log.warning("tool.crashed", tool=call.name, exc_info=True)
            return self._failure("failed", reason=f"{type(error).__name__}: {error}")
        return self._failure("timed_out", seconds=tool.timeout)

    def _failure(self, template: str, **values: object) -> Result:
        return Result(_storable(self._prompts(f"results/{template}", **values)), failed=True)


async def _invoke(tool: Tool, arguments: Json) -> str:
    call = partial(tool.function, **arguments)
    if inspect.iscoroutinefunction(tool.function):
        value = await call()
    else:
        value = await anyio.to_thread.run_sync(call, abandon_on_cancel=True)
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return _storable(text)


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
