"""One folder of skills. Each look costs a stat a skill, and reads only what has changed."""

import os
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from lucy.memory.skills import files
from lucy.memory.skills.reader import read_skill
from lucy.memory.skills.skill import Origin, Skill, Unreadable

_DEEPEST = 3  # a skill under two category folders
_MOST_FOLDERS = 10_000

Found = tuple[Skill | Unreadable, ...]


@dataclass
class Shelf:
    root: Path
    origin: Origin

    def __post_init__(self) -> None:
        self._known: dict[str, tuple[object, Skill | Unreadable]] = {}

    def look(self) -> Found:
        """The shallowest first. A folder that the owner names may itself be a skill."""
        known, failures = {}, []
        waiting, named = deque([(str(self.root), 0)]), self.origin == "configured"
        for _ in range(_MOST_FOLDERS):
            if not waiting:
                break
            folder, depth = waiting.popleft()
            try:
                if (depth or named) and (main := main_file(folder)):
                    path, stamp = main[0], files.stamp(main[1])
                    last = self._known.get(path)
                    fresh = last if last and last[0] == stamp else None
                    known[path] = fresh or (stamp, read_skill(Path(path), self.origin))
                elif depth < _DEEPEST:
                    waiting += [(inner, depth + 1) for inner in _folders_in(folder)]
            except OSError as error:
                if depth or named or os.path.lexists(folder):
                    failures.append(Unreadable(Path(folder), f"{error.strerror}."))
        if waiting:
            problem = f"Only its first {_MOST_FOLDERS:,} folders are searched."
            failures.append(Unreadable(self.root, problem))
        self._known = known
        return (*[found for _, found in known.values()], *failures)


def main_file(folder: str) -> tuple[str, os.stat_result] | None:
    for name in (files.MAIN, "skill.md", "Skill.md", "SKILL.MD"):
        path = f"{folder}/{name}"
        try:
            return path, os.stat(path)  # noqa: PTH116 - a Path would cost more than the call
        except FileNotFoundError:
            continue
    return None


def _folders_in(folder: str) -> list[str]:
    with os.scandir(folder) as scan:
        return sorted(
            entry.path
            for entry in scan
            if (entry.is_dir(follow_symlinks=False) or (entry.is_symlink() and _is_folder(entry)))
            and not files.is_clutter(entry.name)
        )


def _is_folder(link: os.DirEntry[str]) -> bool:
    try:
        return link.is_dir()
    except OSError:
        return False
