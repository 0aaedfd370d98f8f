from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lucy.store.tables import Change


@dataclass(frozen=True)
class Cause:
    """Who changes memory and why. The reason never quotes what is remembered."""

    author: str
    reason: str
    event_id: int | None = None

    def change(self, action: str, time: datetime, **what: Any) -> Change:
        return Change(action=action, time=time, **vars(self), **what)
