"""Transcripts: JSON Lines of {id?, thread?, time?, speaker, text}."""

import json
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any

from dateutil import parser, tz

from lucy.importers.contents import (
    LONGEST_LABEL,
    LONGEST_TEXT,
    FileContents,
    UnreadableError,
    digest,
)

_STRAIGHT = str.maketrans("‘’“”–—", "''\"\"--")
_ROLES = ("user", "assistant")
_SHAPE = 'Each line must be one object, such as {"speaker": "Ana", "text": "Hello"}.'
_ADVICE = "Write it as 2024-01-31 or 2024-01-31T09:30:00Z."
# Two defaults that differ in every part of the date show whether any part was left out.
_DEFAULTS = (datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-02"))


@dataclass(frozen=True)
class Utterance:
    id: str | None
    thread: str | None
    time: str | None
    speaker: str
    text: str

    def identity(self) -> str:
        """Ignores what saving the file again may change: spacing, case, quotes, Unicode form."""
        words = (unicodedata.normalize("NFKC", part) for part in (self.speaker, self.text))
        folded = (" ".join(part.casefold().translate(_STRAIGHT).split()) for part in words)
        return digest(self.id, self.thread, self.time, *folded)


def transcript(text: str, source: str) -> FileContents:
    lines = []
    # Not splitlines(), which also breaks at characters that a JSON string may hold.
    for number, row in enumerate(text.split("\n"), 1):
        try:
            if row.strip() and (line := _parse(row)):
                lines.append(line)
        except ValueError as error:
            raise UnreadableError(str(error), f"line {number}") from None
    return FileContents(items=_items(lines, source) if lines else [])


def _items(lines: list[Utterance], source: str) -> list[dict[str, Any]]:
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


def _parse(row: str) -> Utterance | None:
    """Returns None for a line with no text."""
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
    return Utterance(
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


def parse_time(text: str) -> datetime:
    """In UTC. A time without a zone is local, and one that could mean two things is refused."""
    try:
        moments = {moment.astimezone(UTC) for moment in _meanings(text)}
    except LookupError as zone:
        raise ValueError(
            f"the zone in {text[:60]!r} is unclear. Write {zone} as an offset, such as +01:00."
        ) from None
    except (ValueError, ArithmeticError, OSError):
        raise ValueError(f"the time {text[:60]!r} is not a whole date. {_ADVICE}") from None
    if len(moments) > 1:
        raise ValueError(
            f"the date {text[:60]!r} is ambiguous, as its parts can be read in more than one "
            f"order. {_ADVICE}"
        )
    return moments.pop()


def _meanings(text: str) -> list[datetime]:
    if re.fullmatch(r"\d{9,10}(\d{3}){0,3}(\.\d+)?", text):
        seconds = float(text)
        while seconds >= 1e10:  # milli-, micro- or nanoseconds
            seconds /= 1000
        return [datetime.fromtimestamp(seconds, UTC)]
    with suppress(ValueError):
        return [datetime.fromisoformat(text)]
    if re.fullmatch(r"[\d.]{,7}|\d+\.\d+", text):
        raise ValueError(text)
    # dateutil takes GMT+2 as POSIX does, for two hours behind; people mean ahead.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|\s*\([A-Za-z ]+\)$", "", text)
    first, second = (_parse_date(text, default) for default in _DEFAULTS)
    if first != second:
        raise ValueError(text)
    if re.search(r"\d{4}[-/. ]+\d\d?[-/. ]+\d", text):
        return [first]
    orders = [first, _parse_date(text, dayfirst=True)]
    if re.match(r"\d\d-\d\d-\d\d\b", text):
        orders.append(_parse_date(text, yearfirst=True))
    return orders


def _parse_date(
    text: str, default: datetime = _DEFAULTS[0], *, dayfirst: bool = False, yearfirst: bool = False
) -> datetime:
    return parser.parse(
        text, default=default, dayfirst=dayfirst, yearfirst=yearfirst, tzinfos=_zone
    )


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if name and offset is None:
        raise LookupError(name)  # IST, CST and BST each name several zones
    return None if offset is None else tz.tzoffset(name, offset)
