"""What every reader returns, and what they all need to get there."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# The daemon's own limits. Met here, they refuse a file before any of it is stored.
LONGEST_TEXT = 2_000_000
LONGEST_LABEL = 1000

MIB = 1 << 20
LARGEST_DOCUMENT = 64 * MIB
LARGEST_FILE = 1024 * MIB


@dataclass(frozen=True)
class Block:
    name: str
    text: str
    read_only: bool
    passages: list[Json]  # for the archive, should core memory not take it


@dataclass(kw_only=True)
class FileContents:
    items: list[Json] = field(default_factory=list)
    version: str | None = None  # of a document: passages of any other version are replaced
    blocks: list[Block] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class UnreadableError(Exception):
    def __init__(self, cause: str, place: str | None = None) -> None:
        super().__init__(cause)
        self.place = place


def source_of(path: Path) -> str:
    return str(path.resolve())


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def check_size(size: int, largest: int) -> None:
    if size > largest:
        raise UnreadableError(f"it is larger than {largest // MIB:,} MiB. Split it.")


def text_of(path: Path, largest: int = LARGEST_FILE) -> str:
    check_size(path.stat().st_size, largest)
    return decode(path.read_bytes())


def decode(data: bytes) -> str:
    if b"\0" in data:
        raise UnreadableError("this is binary, not UTF-8 text. If it is text, save it as UTF-8.")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        cause = "this is not UTF-8 text. Save the file as UTF-8."
        raise UnreadableError(cause, f"line {line}") from None


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        cause = f"not JSON ({error.msg.removesuffix(' at')} at column {error.colno})."
        raise UnreadableError(cause, f"line {error.lineno}") from None
    except (RecursionError, ValueError):
        raise UnreadableError("the JSON is nested too deeply, or has an endless number.") from None
