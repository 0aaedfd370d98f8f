"""A tool that is made of calls to other tools."""

from dataclasses import dataclass

from lucy.toolbox.usable import Usable


@dataclass(frozen=True, kw_only=True, eq=False)
class Composite(Usable):
    function: str  # what others of its kind call it
    lesson: int | None  # none while it is being replayed
    uses: tuple[Usable, ...] = ()  # all that it can reach, at any depth
