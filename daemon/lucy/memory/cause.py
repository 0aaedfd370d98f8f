from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lucy.store.rows import Change

IMPORTED = "imported"


@dataclass(frozen=True)
class Cause:
    """Who changes memory and why. The reason never quotes what is remembered."""

    author: str
    reason: str
    event_id: int | None = None

    def change(self, action: str, time: datetime, **what: Any) -> Change:
        return Change(action=action, time=time, **vars(self), **what)


def importing(source: str | None) -> Cause:
    return Cause("owner", f"{IMPORTED} from {source}" if source else IMPORTED)


def imported_from(change: Change) -> str | None:
    verb, _, source = change.reason.partition(" from ")
    return source if verb == IMPORTED and source else None
