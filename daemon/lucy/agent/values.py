"""Finding a call's argument in a text."""

import re
from collections.abc import Iterable

LONGEST = 4000  # characters, as of a task or a result


def holds(text: str, value: object) -> bool:
    """Whether the value stands in the text, in any letter case and perhaps in the plural."""
    if isinstance(value, list):
        return bool(value) and all(holds(text, one) for one in value)
    return _is_short(value) and bool(re.search(_standing(value), text))


def without(text: str, values: Iterable[object]) -> str:
    for value in filter(_is_short, values):
        text = re.sub(_standing(value), "", text)
    return " ".join(text.split())


def _is_short(value: object) -> bool:
    return is_plain(value) and 0 < len(as_text(value)) <= LONGEST


def _standing(value: object) -> str:
    return rf"(?i)(?<!\w){re.escape(as_text(value))}(?:e?s)?(?!\w)"


def is_plain(value: object) -> bool:
    return isinstance(value, str | int | float) and not isinstance(value, bool)


def as_text(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value).strip()
