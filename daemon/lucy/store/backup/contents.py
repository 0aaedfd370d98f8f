"""What a backup holds: a gzipped tar of a manifest, then files under their paths in the home."""

from datetime import datetime
from pathlib import PurePosixPath

from pydantic import BaseModel

FORMAT = 1
MANIFEST = "lucy-backup.json"

_FIXTURES = (
    "lucy.sock",
    "lucy.lock",
    "start.lock",
    "restoring",
    "replaced",
    "chroma-unwanted",
    "chats",  # a device's encryption keys, which stop working if they are rolled back
    "lost+found",
)
_SIDECARS = ("-wal", "-shm", "-journal")


class Manifest(BaseModel):
    format: int
    time: datetime
    agent: str | None  # None for a whole home


def is_fixture(name: str) -> bool:
    """Whether an entry of the home belongs to the place, and so stays through a restore."""
    return name in _FIXTURES or name.startswith("lucy.log")


def is_database(path: PurePosixPath) -> bool:
    return path.parts in (("lucy.db",), ("agents", path.parent.name, "agent.db"))


def is_left_out(path: PurePosixPath) -> bool:
    if any(is_database(PurePosixPath(str(path).removesuffix(end))) for end in _SIDECARS):
        return not is_database(path)
    match path.parts:
        case [name]:
            return is_fixture(name) or name in ("deleting", MANIFEST)
        case ["agents", _, "chroma" | "restoring" | "practising"]:
            return True
    return False
