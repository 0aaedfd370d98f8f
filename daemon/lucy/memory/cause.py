import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lucy.store.rows import Change

IMPORTED, CREATED = "imported", "created"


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


def following(record_id: int) -> Cause:
    return Cause("lucy", f"brought in step with #{record_id}")


def promoting(record_id: int) -> Cause:
    return Cause("lucy", f"often asked for #{record_id}")


def cited_by(change: Change) -> int | None:
    """The fact or note that tidying wrote a block from. Forgetting goes by it."""
    found = change.author == "lucy" and change.block and re.search(r" #(\d{1,18})$", change.reason)
    return int(found[1]) if found else None
