"""What a check reports."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Literal

from lucy.errors import LucyError

State = Literal["ok", "note", "failed"]
Verdict = tuple[State, str]


@dataclass(frozen=True)
class Finding:
    check: str
    state: State
    detail: str  # of a failure: what is wrong, and how to fix it


async def trying(subject: str, attempt: Awaitable[object]) -> Verdict:
    try:
        await attempt
    except LucyError as error:
        return "failed", str(error) if subject in str(error) else f"{subject}: {error}"
    return "ok", f"{subject} answered."
