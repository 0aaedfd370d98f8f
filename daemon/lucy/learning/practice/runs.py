"""How one run of a task is set up, and what came of it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from lucy.model.messages import Json
from lucy.store.rows import Episode, Step
from lucy.toolbox.bound_tool import BoundTool

# An ordinary turn; the daemon's search, from the opening calls; or those calls and nothing more.
Way = Literal["alone", "explored", "shown"]
Calls = Sequence[tuple[str, Json]]


@dataclass(frozen=True, kw_only=True)
class Setup:
    """How a run differs from the agent as it is."""

    kinds: Collection[str] | None = None  # of lessons
    skills: Mapping[str, Path | None] = field(default_factory=dict)  # None leaves that skill out
    tools: Sequence[BoundTool] = ()  # in place of any with the same name
    opening: Calls = ()  # calls made on the agent's behalf, before its first step
    recorded: Sequence[str] = ()  # what those gave before, if they are shown again
    way: Way = "alone"
    seed: int = 0  # varies an exploration
    notes: tuple[str, ...] = ()
    rechecks: int = 0
    temperature: float | None = None
    max_steps: int | None = None


class Run(BaseModel):
    id: str | int
    passed: bool
    steps: int  # model calls
    tokens: int
    answer: str
    check_output: str
    way: Way = "alone"
    story: Json  # the episode's columns; saved jobs hold them under this name

    @property
    def episode(self) -> Episode:
        """The run as an episode, which is not yet stored."""
        columns: Json = self.story | {"time": datetime.fromisoformat(self.story["time"])}
        return Episode(**columns)

    def summary(self) -> Json:
        return self.model_dump(exclude={"story"})


def as_calls(steps: Iterable[Step]) -> Calls:
    return [(step["tool"], step["arguments"]) for step in steps]
