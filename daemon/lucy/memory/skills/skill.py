"""What a skill is, and reading one leniently, noting where it departs from the specification."""

import codecs
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from lucy.errors import InvalidInputError
from lucy.memory.skills import files, front_matter
from lucy.memory.skills.examples import read_examples

LONGEST_NAME = 64
LONGEST_DESCRIPTION = 1024
NAME_RULE = f"Use up to {LONGEST_NAME} lower-case letters and digits, with single hyphens between."
_LONGEST_COMPATIBILITY = 500
_TEXT_FIELDS = ("license", "compatibility", "allowed-tools")
_FIELDS = {"name", "description", "metadata", *_TEXT_FIELDS}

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
    """The path as valid Unicode, which a file's name need not be."""
    return str(path).encode(errors="replace").decode()


def well_formed(name: str) -> str:
    """The nearest name that the specification allows. It may be empty."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).lower())
    return "-".join(words)[:LONGEST_NAME].rstrip("-")


def read_skill(path: Path, origin: Origin) -> Skill | Unreadable:
    try:
        return _read(path, origin)
    except InvalidInputError as error:
        return Unreadable(path.parent, str(error))


def _read(path: Path, origin: Origin) -> Skill:
    folder, problems = path.parent, []
    data = files.read_bytes(folder, path.name)
    front, _ = front_matter.split(files.decode(data, path.name))
    if not data.startswith(b"---"):
        before = "a byte-order mark" if data.startswith(codecs.BOM_UTF8) else "blank space"
        problems.append(f"It begins with {before}, which other programs refuse.")
    if path.name != files.MAIN:
        problems.append(f"{path.name} should be named {files.MAIN}.")
    fields = front_matter.fields(front, problems)
    problems += _departures(fields)
    fields = {key.lower(): value for key, value in fields.items()} | fields
    given, description = _text(fields.get("name")), _text(fields.get("description"))
    if not description:
        raise InvalidInputError("It has no description. Add one, as text, to the front matter.")
    if not (name := well_formed(given) or well_formed(folder.name)):
        raise InvalidInputError("It has no name. Add one to the front matter.")
    if not given:
        problems.append("It has no name, so its folder's is used.")
    elif name != unicodedata.normalize("NFKC", given):
        problems.append(f"The name {given[:80]!r} is read as {name}. {NAME_RULE}")
    elif name != unicodedata.normalize("NFKC", folder.name):
        problems.append(f"Its folder, {folder.name!r}, should be named {name}.")
    problems += read_examples(folder)[1]
    return Skill(name, description, folder, origin, problems=tuple(problems))


def _text(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""


def _departures(fields: dict[str, Any]) -> Iterator[str]:
    if unknown := sorted(fields.keys() - _FIELDS):
        yield f"Fields outside the specification: {', '.join(unknown)[:200]}. Use metadata."
    for key in _TEXT_FIELDS:
        if not isinstance(fields.get(key, ""), str):
            yield f"{key} should be one piece of text."
    for key, most in (
        ("description", LONGEST_DESCRIPTION),
        ("compatibility", _LONGEST_COMPATIBILITY),
    ):
        if len(fields.get(key, "")) > most:
            yield f"{key} is over {most:,} characters."
    metadata = fields.get("metadata") or {}
    if not isinstance(metadata, dict) or not all(isinstance(v, str) for v in metadata.values()):
        yield "metadata should map names to pieces of text."
