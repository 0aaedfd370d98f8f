"""A whole skill as the agent would have it, checked so that any program can read it."""

import re
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import yaml

from lucy.errors import InvalidInputError
from lucy.memory.skills.files import MAIN, clean, is_clutter
from lucy.memory.skills.skill import LONGEST_DESCRIPTION, LONGEST_NAME, NAME_RULE

if TYPE_CHECKING:
    from lucy.store.rows import SkillVersion

MOST_FILES = 32
MOST_CHARACTERS = 200_000
_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_PATH = re.compile(r"\w[\w.-]{0,99}(/\w[\w.-]{0,99}){0,3}", re.ASCII)
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Draft:
    name: str
    description: str
    body: str
    files: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, version: "SkillVersion") -> "Draft":
        return cls(version.name, version.description, version.body, version.files)

    def checked(self) -> "Draft":
        """Validates the draft, and returns it in the form in which it will be read back."""
        check_name(self.name)
        description = " ".join(self.description.split())
        if not 0 < len(description) <= LONGEST_DESCRIPTION:
            raise InvalidInputError(
                f"The description must have 1 to {LONGEST_DESCRIPTION:,} characters. "
                "Say what the skill does and when to use it."
            )
        texts = [description, self.body, *self.files.values()]
        if len(self.files) > MOST_FILES or sum(map(len, texts)) > MOST_CHARACTERS:
            raise InvalidInputError(
                f"A skill holds up to {MOST_FILES} files and {MOST_CHARACTERS:,} characters. "
                "Shorten it, or split it in two."
            )
        if any(map(_NOT_TEXT.search, texts)):
            raise InvalidInputError("It holds a NUL or half of a surrogate pair. Use plain text.")
        for path in self.files:
            self._check_path(path)
        files = {path: clean(text) for path, text in self.files.items()}
        return Draft(self.name, description, clean(self.body).lstrip("\n").rstrip(), files)

    def with_file(self, path: str, text: str) -> "Draft":
        return replace(self, files=self.files | {path: text})

    def patched(self, old: str, new: str, path: str | None) -> "Draft":
        """With no path, `old` may be in the body or the description."""
        if path is not None and path not in self.files:
            raise InvalidInputError(f"{self.name} has no file {path[:80]!r}. Write it first.")
        old = clean(old)
        texts = [self.description, self.body] if path is None else [self.files[path]]
        if not old or not (count := sum(text.count(old) for text in texts)):
            raise InvalidInputError("The old text is not there. View the skill, and quote exactly.")
        if count > 1:
            raise InvalidInputError(f"The old text occurs {count} times. Quote more around it.")
        texts = [text.replace(old, new) for text in texts]
        if path is None:
            return replace(self, description=texts[0], body=texts[1])
        return self.with_file(path, texts[0])

    def contents(self) -> dict[str, bytes]:
        """The files to write. SKILL.md is last, so that a new skill shows only once it is whole."""
        name = yaml.safe_dump({"name": self.name})
        quoted = yaml.safe_dump(
            self.description, default_style='"', allow_unicode=True, width=2**20
        )
        # The reference parser ends the front matter at any three hyphens, even inside quotes.
        description = quoted.replace("---", r"--\x2d")
        main = f"---\n{name}description: {description}---\n\n{self.body}\n"
        return {path: text.encode() for path, text in (self.files | {MAIN: main}).items()}

    def _check_path(self, path: str) -> None:
        if not _PATH.fullmatch(path) or any(map(is_clutter, path.split("/"))):
            raise InvalidInputError(
                f"{path[:80]!r} cannot name a file of a skill. Use a relative path such as "
                "scripts/run.py, of letters, digits, '.', '-' and '_'."
            )
        if MAIN.lower() in path.lower().split("/"):
            raise InvalidInputError(f"{MAIN} cannot be written as a file. Patch the skill instead.")
        for other in self.files.keys() - {path}:
            if f"{other}/".lower().startswith(f"{path}/".lower()):
                raise InvalidInputError(f"{path} clashes with {other}. Choose another path.")


def check_name(name: str) -> None:
    if len(name) > LONGEST_NAME or not _NAME.fullmatch(name):
        raise InvalidInputError(f"{name[:80]!r} cannot name a skill. {NAME_RULE}")
