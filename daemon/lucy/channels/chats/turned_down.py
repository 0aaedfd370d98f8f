"""Why the latest mail of an owner, a guest or a newcomer was not read, for `lucy doctor`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from lucy.clock import system_clock
from lucy.logs import log

SHOWN_FOR = timedelta(days=7)
_WHOSE = {
    "owner": "in an owner's name",
    "guest": "in a guest's name",
    "stranger": "that came while a pairing code was open",
}


def note_turned_down(folder: Path, chat: str, role: str | None, reason: str) -> None:
    """It names nobody, so there is nothing in it to forget."""
    role = role or "stranger"
    log.warning("mail.turned_down", chat=chat, sender=role, reason=reason)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    note = {"time": system_clock().isoformat(), "reason": reason}
    (folder / f"turned-down-{role}.json").write_text(json.dumps(note), encoding="utf-8")


def lately_turned_down(folder: Path) -> Iterator[str]:
    for role, whose in _WHOSE.items():
        with suppress(OSError, ValueError, KeyError, TypeError):
            note = json.loads((folder / f"turned-down-{role}.json").read_bytes())
            if system_clock() - (time := datetime.fromisoformat(note["time"])) < SHOWN_FOR:
                when = f"{time.astimezone():%Y-%m-%d %H:%M}"
                yield f"A mail {whose} was turned down at {when}: {note['reason']}."
