"""Every skill that one agent has, and the changes that it may make."""

import difflib
import os
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from lucy.clock import Clock
from lucy.errors import InvalidInputError
from lucy.memory.skills import files, front_matter
from lucy.memory.skills.discovery import FOLDER, Library, SkillRoot, SkillSet, main_name
from lucy.memory.skills.draft import Draft
from lucy.memory.skills.installing import check_deletable, delete
from lucy.memory.skills.mirror import Mirror, OwnSkills
from lucy.memory.skills.skill import Skill, printable, well_formed

if TYPE_CHECKING:  # `lucy skills list` has no time to import the ORM
    from lucy.memory.cause import Cause
    from lucy.memory.template import Template
    from lucy.store.sqlite.agent import AgentStore

MOST_LISTED = 200


class Skills:
    """A scan may write to the store, so use this class on the event loop."""

    def __init__(self, store: "AgentStore", library: Library | None, clock: Clock) -> None:
        self.template: Template | None = None
        self._rows = store.skills
        self._library = library
        self._root = SkillRoot(store.folder / FOLDER, "agent")
        self._mirror = Mirror(self._root.path)
        self.own = OwnSkills(store, self._mirror)
        self._clock = clock
        self._seen: object = None
        self._skills = SkillSet()

    def scan(self) -> SkillSet:
        state = self.own.sync()
        found = self._root.scan() + (self.template.skills() if self.template else ())
        found += self._library.scan() if self._library else ()
        found += self.own.failures
        own = self._mirror.untouched(state)
        if (seen := (found, own, state.pins, state.retired)) != self._seen:
            folders, retired = (
                {self._root.path / n for n in some} for some in (own, state.retired)
            )
            self._seen, self._skills = seen, SkillSet.of(found, folders, state.pins, retired)
        return self._skills

    def all(self) -> tuple[Skill, ...]:
        return self.scan().skills

    def get(self, name: str, *, retired_too: bool = False) -> Skill:
        found = self.scan()
        skills = {one.name: one for one in (found.retired if retired_too else ()) + found.skills}
        if skill := skills.get(name) or skills.get(well_formed(name[:200])):
            return skill
        nearest = difflib.get_close_matches(name[:80], skills, n=1, cutoff=0)
        advice = f"The nearest is {nearest[0]}." if nearest else "There are none yet."
        raise InvalidInputError(f"There is no skill named {name[:80]!r}. {advice}")

    def read(self, name: str, file: str | None = None) -> str:
        """The body of its SKILL.md, or the text of another of its files."""
        folder = self.get(name, retired_too=True).folder
        if file := _other(file):
            return files.read_text(folder, file)
        return front_matter.split(files.read_text(folder, main_name(folder)))[1]

    def files(self, name: str) -> list[str]:
        """Its first files by path, apart from SKILL.md and hidden ones."""
        folder, listed = self.get(name, retired_too=True).folder, []
        with suppress(OSError):
            for path, _ in islice(files.entries(folder), MOST_LISTED + 1):
                with suppress(InvalidInputError):
                    if _other(path) and files.locate(folder, path).is_file():
                        listed.append(printable(path))
        return listed[:MOST_LISTED]

    def is_taken(self, name: str) -> bool:
        names = {*self._rows.state().latest, *(skill.name for skill in self.all())}
        return name in names or os.path.lexists(self._root.path / name)

    def draft_create(self, name: str, description: str, body: str) -> Draft:
        draft = Draft(name, description, body).checked()
        if not draft.body:
            raise InvalidInputError("The body is empty. Write the steps to follow.")
        if taken := next((skill for skill in self.all() if skill.name == name), None):
            advice = "Patch it, or choose" if taken.own and not taken.pinned else "Choose"
            raise InvalidInputError(f"A skill named {name} exists. {advice} another name.")
        if self.is_taken(name) or name in self._rows.state().pins:
            raise InvalidInputError(f"The name {name} is taken. Choose another name.")
        return draft

    def draft_patch(self, name: str, old: str, new: str, file: str | None = None) -> Draft:
        return self._changeable(name).patched(old, new, _other(file)).checked()

    def draft_file(self, name: str, file: str, content: str) -> Draft:
        return self._changeable(name).with_file(file.removeprefix("./"), content).checked()

    def save(self, draft: Draft, cause: "Cause") -> int:
        """Add a version, and give its number. The folder is updated at the next scan."""
        return self._rows.append(**vars(draft), **vars(cause), time=self._clock())

    def sync(self) -> None:
        self.own.sync()

    def version(self, name: str, number: int) -> Draft:
        if version := self._rows.version(name, number):
            return Draft.of(version)
        raise InvalidInputError(
            f"{name[:80]!r} has no version {number}. `lucy skills show` lists those of a skill "
            "that the agent wrote."
        )

    def revert(self, name: str, number: int, cause: "Cause", *, force: bool = False) -> int:
        """An earlier version becomes the newest. With `force`, a person's edits are lost."""
        draft = self.version(name, number)
        if name not in self._mirror.untouched(self.own.sync()):
            if not force:
                raise InvalidInputError(f"{name} was edited by hand. To lose that, add --force.")
            self._rows.note_written(name, 0, self._mirror.digests(name))
        saved = self.save(draft, cause)
        self.sync()
        return saved

    def remove(self, name: str) -> Skill:
        skill = self.get(name, retired_too=True)
        if skill.origin == "template":
            raise InvalidInputError(f"{skill.name} comes from the template. Remove it there.")
        roots = [self._root, *(self._library.roots if self._library else ())]
        check_deletable(skill, roots)
        if skill.folder.parent == self._root.path:
            self._rows.rewrite(skill.folder.name, [])
        self._rows.unpin(skill.name)
        delete(skill.folder)
        self.sync()
        return skill

    def _changeable(self, name: str) -> Draft:
        skill = self.get(name)
        if skill.own and not skill.pinned and (draft := self.own.current(skill.name)):
            return draft
        why = "is pinned" if skill.pinned else "was written or edited by a person"
        raise InvalidInputError(
            f"{skill.name} {why}, so you cannot change it. Create a skill with another name."
        )


def _other(file: str | None) -> str | None:
    """The path of a file other than SKILL.md, or else None."""
    file = (file or "").removeprefix("./")
    return None if file.lower() in ("", files.MAIN.lower()) else file
