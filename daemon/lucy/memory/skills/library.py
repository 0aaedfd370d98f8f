"""The folders of skills that every agent of a home sees."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from lucy.home import Home
from lucy.memory.skills.shelf import Found, Shelf

if TYPE_CHECKING:
    from lucy.settings.schema import SkillSettings

FOLDER = "skills"


class Library:
    def __init__(self, home: Home, settings: "SkillSettings") -> None:
        def place(folder: str) -> Path:
            return home.path / os.path.expanduser(folder)  # noqa: PTH111 - Path's can raise

        self.shelves = [Shelf(home.path / FOLDER, "home")]
        if settings.shared:
            self.shelves.append(Shelf(place("~/.agents/skills"), "shared"))
        self.shelves += [
            Shelf(place(folder), "configured") for folder in settings.folders if folder
        ]

    def look(self) -> Found:
        return tuple(found for shelf in self.shelves for found in shelf.look())
