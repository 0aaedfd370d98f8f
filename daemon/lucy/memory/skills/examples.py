"""The worked examples that evolving adds to a skill, one JSON object a line."""

from contextlib import suppress

from pydantic import BaseModel, Field, JsonValue, ValidationError

from lucy.errors import InvalidInputError
from lucy.memory.skills import files
from lucy.memory.skills.skill import Skill
from lucy.store.rows import Lesson

EXAMPLES = "worked-examples.jsonl"
MOST_READ = 50


class _Call(BaseModel):
    tool: str
    arguments: dict[str, JsonValue]
    result: str


class _Example(BaseModel):
    task: str
    steps: list[_Call] = Field(min_length=1)
    answer: str
    cue: str = ""


def as_line(example: Lesson) -> str:
    return _Example(**example.details, cue=example.cue).model_dump_json()


def examples_in(skill: Skill) -> list[Lesson]:
    """As lessons that are not stored. A line of any other form is passed over."""
    found = []
    with suppress(InvalidInputError):
        for line in files.read_text(skill.folder, EXAMPLES).split("\n"):
            with suppress(ValidationError):
                found.append(_Example.model_validate_json(line))
    return [
        Lesson(
            kind="example",
            title=one.task,
            text="",
            cue=one.cue or one.task,
            details=one.model_dump() | {"skill": skill.name},
        )
        for one in found[-MOST_READ:]
    ]
