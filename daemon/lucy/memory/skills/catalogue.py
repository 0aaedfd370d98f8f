"""One skill for each name, out of all that were found."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lucy.memory.skills.shelf import Found
from lucy.memory.skills.skill import Skill, Unreadable, shown


@dataclass(frozen=True)
class Catalogue:
    skills: tuple[Skill, ...] = ()
    unreadable: tuple[Unreadable, ...] = ()

    @classmethod
    def of(
        cls, found: Found, own: Collection[Path] = (), pins: Collection[str] = ()
    ) -> "Catalogue":
        """The first found wins a name, except that an agent's own never hides a person's."""
        chosen: dict[str, Skill] = {}
        skills = (one for one in found if isinstance(one, Skill))
        for skill in sorted(skills, key=lambda skill: skill.folder in own):
            if not (first := chosen.get(skill.name)):
                chosen[skill.name] = replace(
                    skill, own=skill.folder in own, pinned=skill.name in pins
                )
            elif os.path.realpath(first.folder) != os.path.realpath(skill.folder):
                clash = f"It hides the skill of the same name in {shown(skill.folder)}."
                chosen[skill.name] = replace(first, problems=(*first.problems, clash))
        return cls(
            tuple(chosen[name] for name in sorted(chosen)),
            tuple(one for one in found if isinstance(one, Unreadable)),
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "skills": [skill.as_json() for skill in self.skills],
            "unreadable": [one.as_json() for one in self.unreadable],
        }
