"""Shared by the readers of other programs' exports: checking their shape, and making messages."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from lucy.importers.contents import LONGEST_LABEL, LONGEST_TEXT, Json, UnreadableError, digest

ROLES = ("user", "assistant")


def _in_utc(time: datetime) -> datetime:
    """These programs write UTC, whether or not they say so."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


Time = Annotated[datetime, AfterValidator(_in_utc)]


class Shape(BaseModel):
    """Extra keys are ignored, and a null or an empty string is a missing key."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, found: Any) -> Any:
        if not isinstance(found, dict):
            return found
        return {key.strip().lower(): v for key, v in found.items() if v not in (None, "")}


class Part(Shape):
    """A block of a message's content."""

    type: str = "text"
    text: str = ""


S = TypeVar("S", bound=Shape)


def shaped(shape: type[S], found: object, place: str | None = None) -> S:
    try:
        return shape.model_validate(found)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        where = ".".join(map(str, problem["loc"]))[:120] or "its content"
        raise UnreadableError(f"cannot read {where} ({problem['msg']}).", place) from None


def branch(
    parents: Mapping[str, str | None], leaf: str, written: Callable[[str], float]
) -> list[str]:
    """The ids from a tree's root to the leaf or, if that is unknown, to the newest leaf."""
    inner, found = set(parents.values()), dict[str, None]()
    leaves = (id for id in reversed(list(parents)) if id not in inner)
    id = leaf if leaf in parents else max(leaves, key=written, default=None)
    while id and id in parents:
        if id in found:
            raise UnreadableError(f"the message {id[:60]} is its own ancestor.")
        found[id] = None
        id = parents[id]
    return list(reversed(found))


def person(name: str) -> str:
    """A speaker for someone who chose their own name, and must not pass for the owner."""
    name = " ".join(name.split())[:200] or "someone"
    return f"{name} (a contact)" if name.lower() in ROLES else name


def message_items(
    text: str,
    *,
    speaker: str,
    time: datetime | None,
    thread: str,
    key: object,
    id: str,
    source: str,
    scope: str = "",
) -> list[Json]:
    """The items for one message: none if it is blank, and several if it is too long for one.

    The key tells it from the others in its `scope`, which is by default its thread.
    """
    shared = {
        "speaker": speaker,
        "role": speaker if speaker in ROLES else None,
        "time": time and time.isoformat(),
        "thread": thread[:LONGEST_LABEL],
        "source": source,
        "source_id": id[:LONGEST_LABEL] or None,
    }
    parts = (text[start : start + LONGEST_TEXT] for start in range(0, len(text), LONGEST_TEXT))
    return [
        shared | {"fingerprint": digest(scope or thread, key, number), "text": part}
        for number, part in enumerate(parts)
        if part.strip()
    ]
