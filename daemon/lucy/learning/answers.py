"""Reading a model's answer when JSON was asked for."""

import re
from contextlib import suppress

from pydantic_core import from_json


def json_in(answer: str) -> object:
    """The array in an answer, whatever prose or fences surround it. Cut off, it keeps its start."""
    if found := re.search(r"\[\s*(\{.*|\])", answer, re.DOTALL):
        text = found[0].partition("```")[0]
        for candidate in (text[: text.rfind("]") + 1], text):
            with suppress(ValueError):
                return from_json(candidate, allow_partial=True)
    return None
