"""The worked examples that evolving adds to a skill, one JSON object a line."""

import os
from pathlib import Path

from pydantic import BaseModel, Field, JsonValue, ValidationError

from lucy.errors import InvalidInputError
from lucy.memory.skills import files

EXAMPLES = "worked-examples.jsonl"
MOST_READ = 50
MOST_PROBLEMS = 3


class _Call(BaseModel):
    tool: str
    arguments: dict[str, JsonValue]
    result: str


class Example(BaseModel):
    task: str
    steps: list[_Call] = Field(min_length=1)
    answer: str
    cue: str = ""


def read_examples(folder: Path) -> tuple[list[Example], list[str]]:
    """The last of those in a skill's folder, and what is wrong with the file."""
    try:
        text = files.read_text(folder, EXAMPLES) if os.path.lexists(folder / EXAMPLES) else ""
    except InvalidInputError as error:
        return [], [str(error)]
    found: list[Example] = []
    problems: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            found += [Example.model_validate_json(line)] if line.strip() else []
        except ValidationError as invalid:
            first = invalid.errors()[0]
            reason = "".join(f"{name}: " for name in first["loc"][:1]) + first["msg"]
            problems.append(f"Line {number} of {EXAMPLES} is not used. {reason}.")
    return found[-MOST_READ:], problems[:MOST_PROBLEMS]
