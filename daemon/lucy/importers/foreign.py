"""Shared by the readers of other programs' JSON: checking its shape, and making messages."""

from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from lucy.importers.contents import LONGEST_LABEL, LONGEST_TEXT, Json, UnreadableError, digest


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


def message_items(
    text: str, *, role: str, time: datetime | None, thread: str, key: object, id: str, source: str
) -> list[Json]:
    """The items for one message: none if it is blank, and several if it is too long for one."""
    shared = {
        "speaker": role,
        "role": role,
        "time": time and time.isoformat(),
        "thread": thread[:LONGEST_LABEL],
        "source": source,
        "source_id": id[:LONGEST_LABEL] or None,
    }
    parts = (text[start : start + LONGEST_TEXT] for start in range(0, len(text), LONGEST_TEXT))
    return [
        shared | {"fingerprint": digest(thread, key, number), "text": part}
        for number, part in enumerate(parts)
        if part.strip()
    ]
