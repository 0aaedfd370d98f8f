"""A tool that is made of calls to other tools."""

from dataclasses import dataclass

from lucy.toolbox.bound_tool import BoundTool


@dataclass(frozen=True, kw_only=True, eq=False)
class Composite(BoundTool):
    function: str  # what others of its kind call it
    lesson: int | None  # none while it is being replayed
    uses: tuple[BoundTool, ...] = ()  # all that it can reach, at any depth
