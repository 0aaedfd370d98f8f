"""What settings are made of: a section, and the kinds of value that people write in one."""

import json
from datetime import timedelta
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from lucy.settings.durations import parse_duration


def _duration_or_off(value: object) -> timedelta | None:
    return None if str(value).lower() in ("off", "false", "none") else parse_duration(value)


def _listed(value: object) -> object:
    """A variable holds a list as JSON, or with commas between."""
    if not isinstance(value, str):
        return value
    return json.loads(value) if value.lstrip().startswith("[") else value.split(",")


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
DurationOrOff = Annotated[timedelta | None, BeforeValidator(_duration_or_off)]
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Cap = Annotated[
    Annotated[float, Field(ge=0, allow_inf_nan=False)] | None,
    BeforeValidator(lambda value: None if str(value).lower() in ("off", "false") else value),
]
Count = Annotated[int, Field(gt=0)]
Listed = BeforeValidator(_listed)
Words = Annotated[tuple[str, ...], Listed]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)
