"""Every tool there is, and running one call. Whatever goes wrong becomes its result."""

import asyncio
import difflib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import anyio

from lucy.logs import log
from lucy.model.messages import Json, ToolCall
from lucy.prompts import Prompts
from lucy.tool_api import ToolContext, ToolError
from lucy.toolbox.bound_tool import ArgumentsError, BoundTool, BrokenToolError
from lucy.toolbox.functions import CONTINUE, THOUGHT

USE = "use_tool"


@dataclass(frozen=True)
class Result:
    text: str
    failed: bool = False
    ends_turn: bool = False


class ToolSource(Protocol):
    """Tools that come and go while the daemon runs. One toolbox can be a source of another."""

    async def refresh(self) -> None: ...

    @property
    def tools(self) -> tuple[BoundTool, ...]: ...

    @property
    def problems(self) -> Mapping[str, str | None]: ...


class Toolbox:
    def __init__(
        self, built_in: Iterable[BoundTool], sources: Sequence[ToolSource], prompts: Prompts
    ) -> None:
        self._built_in = tuple(built_in)
        self._sources = sources
        self._prompts = prompts
        self._gather()

    async def refresh(self) -> None:
        for source in self._sources:
            await source.refresh()
        self._gather()

    def _gather(self) -> None:
        """The first to claim a name keeps it, so nothing can pose as a built-in tool."""
        found = [*self._built_in, *(tool for source in self._sources for tool in source.tools)]
        self._named: dict[str, BoundTool] = {}
        self._clashes = [t for t in found if self._named.setdefault(t.name, t) is not t]
        self.tools = tuple(self._named.values())

    @property
    def problems(self) -> dict[str, str]:
        found = {name: p for source in self._sources for name, p in source.problems.items() if p}
        return found | {t.name: f"Its name is taken. Rename the {t.origin}." for t in self._clashes}

    def get(self, name: str) -> BoundTool | None:
        return self._named.get(name)

    def is_searchable(self, name: str) -> bool:
        """Memory tools are left out of the index, or searches would find searches."""
        tool = self.get(name)
        return tool is not None and tool.origin not in ("memory", "finding", "skills")

    def unknown(self, name: str, among: Sequence[str]) -> Result:
        nearest = difflib.get_close_matches(name[:80], among, n=12, cutoff=0)
        return self.failure("unknown_tool", name=name[:80], tools=nearest)

    async def run(self, tool: BoundTool, given: Json, context: ToolContext) -> Result:
        try:
            with anyio.move_on_after(tool.timeout):
                text = _storable(await tool.call(given, context)) or self._prompts("results/empty")
                goes_on = str(given.get(CONTINUE)).lower() == "true"
                return Result(text, ends_turn=tool.ends_turn and not goes_on)
        except ArgumentsError as error:
            return self.failure("bad_arguments", problems=error.args)
        except BrokenToolError as error:
            return self.failure("broken", reason=error)
        except ToolError as error:
            return self.failure("failed", reason=error)
        except BaseException as error:  # a tool may exit, or leak a cancellation of its own
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            log.warning("tool.crashed", tool=tool.name, exc_info=True)
            return self.failure("broken", reason=f"{type(error).__name__}: {error}")
        return self.failure("timed_out", seconds=tool.timeout)

    def failure(self, template: str, **values: object) -> Result:
        return Result(_storable(self._prompts(f"results/{template}", **values)), failed=True)


def unwrapped(call: ToolCall) -> ToolCall:
    """The call that `use_tool` stands for. It is judged and run as if made directly."""
    while call.name == USE and isinstance((given := call.parsed() or {}).get("name"), str):
        inner = given.get("arguments") or {}
        written = inner if isinstance(inner, str) else json.dumps(inner, ensure_ascii=False)
        call = ToolCall(call.id, given["name"], written)
    return call


def without_thought(call: ToolCall) -> Json:
    return {name: value for name, value in (call.parsed() or {}).items() if name != THOUGHT}


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
