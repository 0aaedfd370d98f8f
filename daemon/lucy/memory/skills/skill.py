from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

Origin = Literal["agent", "template", "home", "shared", "configured"]


@dataclass(frozen=True)
class Skill:
    name: str  # always well formed, so it is safe in a path
    description: str
    folder: Path
    origin: Origin
    pinned: bool = False
    own: bool = False  # written by this agent, and not since edited by a person
    problems: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"folder": printable(self.folder), "problems": list(self.problems)}


@dataclass(frozen=True)
class Unreadable:
    """A folder that gives no skill, and why."""

    folder: Path
    problem: str

    def as_json(self) -> dict[str, Any]:
        return {"folder": printable(self.folder), "problem": self.problem}


def printable(path: Path | str) -> str:
    """A file's name need not be UTF-8."""
    return str(path).encode(errors="replace").decode()
