"""Transcripts: JSON Lines of {id?, thread?, time?, speaker, text}."""

import json
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import Any

from lucy.importers.reading import (
    LONGEST_LABEL,
    LONGEST_TEXT,
    Reading,
    UnreadableError,
    digest,
)
from lucy.importers.times import parse_time

_STRAIGHT = str.maketrans("‘’“”–—", "''\"\"--")
_ROLES = ("user", "assistant")
_SHAPE = 'Each line must be one object, such as {"speaker": "Ana", "text": "Hello"}.'


@dataclass(frozen=True)
class Line:
    id: str | None
    thread: str | None
    time: str | None
    speaker: str
    text: str

    def identity(self) -> str:
        """Blind to what saving a file again may change: spacing, case, quotes, Unicode form."""
        words = (unicodedata.normalize("NFKC", part) for part in (self.speaker, self.text))
        folded = (" ".join(part.casefold().translate(_STRAIGHT).split()) for part in words)
        return digest(self.id, self.thread, self.time, *folded)


def transcript(text: str, source: str) -> Reading:
    lines = []
    # Not splitlines(), which also breaks at characters that a JSON string may hold.
    for number, row in enumerate(text.split("\n"), 1):
        try:
            if row.strip() and (line := _parse(row)):
                lines.append(line)
        except ValueError as error:
            raise UnreadableError(str(error), f"line {number}") from None
    return Reading(items=_items(lines, source) if lines else [])


def _items(lines: list[Line], source: str) -> list[dict[str, Any]]:
    # The opening line identifies a conversation, however its file is renamed or grows.
    conversation = lines[0].identity()[:16]
    seen: Counter[str] = Counter()
    items = []
    for line in lines:
        identity = line.identity()
        seen[identity] += 1
        # A bare "ok" from another conversation is another message.
        scope = None if line.id or line.thread or line.time else conversation
        items.append(
            {
                "fingerprint": digest(scope, identity, seen[identity]),
                "text": line.text,
                "speaker": line.speaker,
                "role": line.speaker if line.speaker in _ROLES else None,
                "time": line.time,
                "thread": line.thread or conversation,
                "source": source,
                "source_id": line.id,
            }
        )
    return items


def _parse(row: str) -> Line | None:
    """None for a line that says nothing."""
    try:
        found = json.loads(row.strip(), strict=False)
    except json.JSONDecodeError as error:
        reason = error.msg.removesuffix(" at")
        raise ValueError(f"not JSON ({reason} at column {error.colno}). {_SHAPE}") from None
    except RecursionError:
        found = None
    if not isinstance(found, dict):
        raise ValueError(f"not an object. {_SHAPE}")
    fields = {key.strip().lower(): value for key, value in found.items()}
    if fields and "text" not in fields:
        raise ValueError(f'"text" is missing. {_SHAPE}')
    text = _string(fields, "text", LONGEST_TEXT)
    if not text.strip():
        return None
    if not (speaker := _label(fields, "speaker")):
        raise ValueError(f'"speaker" is missing. {_SHAPE}')
    time = _label(fields, "time")
    return Line(
        id=_label(fields, "id"),
        thread=_label(fields, "thread"),
        time=parse_time(time).isoformat() if time else None,
        speaker=speaker.lower() if speaker.lower() in _ROLES else speaker,
        text=text,
    )


def _label(fields: dict[str, object], key: str) -> str | None:
    return _string(fields, key, LONGEST_LABEL).strip() or None


def _string(fields: dict[str, object], key: str, longest: int) -> str:
    value = fields.get(key)
    if isinstance(value, bool | list | dict):
        raise ValueError(f'"{key}" must be a string or a number.')
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # a table's export writes 7 as 7.0
    text = "" if value is None or value != value else str(value)  # and an empty cell as NaN
    if len(text) > longest:
        raise ValueError(f'"{key}" is longer than {longest:,} characters. Split or shorten it.')
    return text
