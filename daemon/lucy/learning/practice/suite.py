"""A practice suite: a folder with tasks.jsonl, and perhaps files/, tools.py and target.txt."""

import hashlib
import json
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from lucy.errors import InvalidInputError

MOST_TASKS = 10_000
MOST_BYTES = 50_000_000
LONGEST_TARGET = 100

Text = Annotated[str, Field(pattern=r"\S")]
Lines = Annotated[
    tuple[Text, ...], BeforeValidator(lambda given: (given,) if isinstance(given, str) else given)
]


class Task(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: Text | int
    request: Text
    check: Text
    demo: Lines = ()  # the owner shows how it is done, as calls in Python


@dataclass(frozen=True)
class Suite:
    files: Path
    tools: Path
    tasks: tuple[Task, ...]
    digest: str  # changes when any of its files does
    target: str | None = None  # of the code skills that are offered and learned


def read_suite(folder: Path) -> Suite:
    folder = folder.parent if folder.name == "tasks.jsonl" else folder
    path = folder / "tasks.jsonl"
    if not path.is_file():
        raise InvalidInputError(f"{folder} is not a suite: it has no tasks.jsonl.")
    if path.stat().st_size > MOST_BYTES:
        raise InvalidInputError(f"{path} is over {MOST_BYTES // 10**6} MB. Split the suite.")
    tasks: dict[str, Task] = {}
    for number, line in enumerate(_text(path).split("\n"), 1):
        if line.strip():
            task = _task(line, f"{path}, line {number}")
            if tasks.setdefault(str(task.id), task) is not task:
                raise InvalidInputError(f"{path}, line {number}: the id {task.id} is used twice.")
    if not 0 < len(tasks) <= MOST_TASKS:
        raise InvalidInputError(f"{path} must have from 1 to {MOST_TASKS:,} tasks.")
    files, tools = folder / "files", folder / "tools.py"
    others = [tools, *sorted(files.glob("**/*"))]
    stamps = [(str(file), file.stat().st_mtime_ns) for file in others if file.is_file()]
    target = _target(folder / "target.txt")
    digest = hashlib.sha256(repr((tasks, stamps, target)).encode()).hexdigest()
    return Suite(files, tools, tuple(tasks.values()), digest, target)


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InvalidInputError(f"Cannot read {path} as UTF-8: {error}.") from None


def _target(path: Path) -> str | None:
    target = _text(path).strip() if path.is_file() else ""
    if len(target) > LONGEST_TARGET or not target.isprintable():
        raise InvalidInputError(f"{path} must be one line of at most {LONGEST_TARGET} characters.")
    return target or None


def _task(line: str, place: str) -> Task:
    try:
        task = Task.model_validate_json(line)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        reason = "it is blank" if problem["type"] == "string_pattern_mismatch" else problem["msg"]
        field = "".join(f"{name}: " for name in problem["loc"][:1])
        raise InvalidInputError(
            f"{place}: {field}{reason}. Each line is a JSON object with id, request and check."
        ) from None
    # Other keys are the owner's own, and are passed over.
    if not task.demo and (key := next(filter(_resembles_demo, json.loads(line)), None)):
        raise InvalidInputError(f'{place}: Lucy does not know "{key}". Did you mean "demo"?')
    return task


def _resembles_demo(key: str) -> bool:
    word = key.lower()
    is_close = get_close_matches(word, ["demo", "demonstration"], cutoff=0.8)
    return key != "demo" and (bool(is_close) or word in ("dmeo", "deom"))
