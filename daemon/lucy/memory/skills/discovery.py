"""Finding skills in folders. A scan costs one stat for each skill, and reads only what changed."""

import os
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lucy.home import Home
from lucy.memory.skills import files
from lucy.memory.skills.skill import Origin, Skill, Unreadable, printable, read_skill

if TYPE_CHECKING:
    from lucy.settings.schema import SkillSettings
    from lucy.store.sqlite.skill_state import SkillState

FOLDER = "skills"
_DEEPEST = 3  # a skill under two category folders
_MOST_FOLDERS = 10_000

Found = tuple[Skill | Unreadable, ...]


@dataclass
class SkillRoot:
    """A folder that is searched for skills."""

    path: Path
    origin: Origin

    def __post_init__(self) -> None:
        self._known: dict[str, tuple[object, Skill | Unreadable]] = {}

    def scan(self) -> Found:
        """Finds skills, shallowest first. A folder named in the settings may itself be a skill."""
        known, failures = {}, []
        waiting, named = deque([(str(self.path), 0)]), self.origin == "configured"
        for _ in range(_MOST_FOLDERS):
            if not waiting:
                break
            folder, depth = waiting.popleft()
            try:
                if (depth or named) and (main := _main_file(folder)):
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
            failures.append(Unreadable(self.path, problem))
        self._known = known
        return (*[found for _, found in known.values()], *failures)


def shared_skills(root: SkillRoot, state: "SkillState") -> Found:
    """Those in a template's folder that its guests get. One that a model wrote may quote the
    template's conversation, so it is left out until the owner pins it."""
    names = (state.latest | state.written).keys() - state.pins | state.retired
    private = {root.path / name for name in names}
    return tuple(one for one in root.scan() if one.folder not in private)


def main_name(folder: Path) -> str:
    """How the folder spells SKILL.md."""
    found = _main_file(str(folder))
    return Path(found[0]).name if found else files.MAIN


def _main_file(folder: str) -> tuple[str, os.stat_result] | None:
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


class Library:
    """The folders of skills that every agent of a home sees."""

    def __init__(self, home: Home, settings: "SkillSettings") -> None:
        def place(folder: str) -> Path:
            return home.path / os.path.expanduser(folder)  # noqa: PTH111 - Path's can raise

        self.roots = [SkillRoot(home.path / FOLDER, "home")]
        if settings.shared:
            self.roots.append(SkillRoot(place("~/.agents/skills"), "shared"))
        self.roots += [
            SkillRoot(place(folder), "configured") for folder in settings.folders if folder
        ]

    def scan(self) -> Found:
        return tuple(found for root in self.roots for found in root.scan())


@dataclass(frozen=True)
class SkillSet:
    """One skill for each name, out of all that were found."""

    skills: tuple[Skill, ...] = ()
    unreadable: tuple[Unreadable, ...] = ()
    retired: tuple[Skill, ...] = ()

    @classmethod
    def of(
        cls,
        found: Found,
        own: Collection[Path] = (),
        pins: Collection[str] = (),
        retired: Collection[Path] = (),
    ) -> "SkillSet":
        """The first skill with a name is chosen, but a person's comes before the agent's own."""
        chosen: dict[str, Skill] = {}
        skills = [
            replace(one, own=one.folder in own, pinned=one.name in pins)
            for one in found
            if isinstance(one, Skill)
        ]
        in_use = (skill for skill in skills if skill.folder not in retired)
        for skill in sorted(in_use, key=lambda skill: skill.own):
            if not (first := chosen.get(skill.name)):
                chosen[skill.name] = skill
            elif os.path.realpath(first.folder) != os.path.realpath(skill.folder):
                clash = f"It hides the skill of the same name in {printable(skill.folder)}."
                chosen[skill.name] = replace(first, problems=(*first.problems, clash))
        return cls(
            tuple(chosen[name] for name in sorted(chosen)),
            tuple(one for one in found if isinstance(one, Unreadable)),
            tuple(skill for skill in skills if skill.folder in retired),
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "skills": [skill.as_json() for skill in self.skills],
            "unreadable": [one.as_json() for one in self.unreadable],
            "retired": [skill.as_json() for skill in self.retired],
        }
