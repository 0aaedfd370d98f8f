"""A tool as the toolbox holds it, wherever it came from."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from lucy.model.messages import Json, ToolSpec
from lucy.tool_api import ToolContext, ToolError

# When a tool is listed in the context. "with_others" is for the tools that only find other tools.
Showing = Literal["always", "if_room", "on_demand", "with_others"]


class ArgumentsError(Exception):
    """The call does not fit the tool's schema. Each argument is a problem, as "where: what"."""


class BrokenToolError(ToolError):
    """Only the owner can mend it. Its text may name settings or paths, so no guest is shown it."""


@dataclass(frozen=True, kw_only=True, eq=False)
class BoundTool:
    spec: ToolSpec
    origin: str  # memory, finding, workspace, web, skills, agents, plug-in, mcp or code
    call: Callable[[Json, ToolContext], Awaitable[str]]  # raises ToolError or ArgumentsError
    purpose: str = ""  # what requests are matched against, if not the whole description
    showing: Showing = "if_room"
    repeatable: bool = False
    timeout: float = 60
    ends_turn: bool = False

    @property
    def name(self) -> str:
        return self.spec.name


@dataclass(frozen=True, kw_only=True, eq=False)
class Composite(BoundTool):
    """A code skill: a tool that is made of calls to other tools."""

    function: str  # the name by which other code skills call it
    lesson: int | None  # none while it is being replayed
    uses: tuple[BoundTool, ...] = ()  # all that it can reach, at any depth
