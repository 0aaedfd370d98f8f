"""What a device keeps beside its keys. None of it is in a backup: old keys cannot be used again,
and an old position would have messages answered a second time."""

import hashlib
import os
from pathlib import Path

from pydantic import BaseModel, PrivateAttr, ValidationError

from lucy.errors import LucyError


class Invitation(BaseModel):
    by: str
    is_direct: bool
    name: str
    seen: float  # in seconds since 1970


class Sealed(BaseModel):
    """A message whose key has not come yet."""

    room: str
    sender: str
    is_group: bool


class Saved(BaseModel):
    homeserver: str = ""  # that gave the token
    device: str = ""
    token: str = ""  # from signing in with the password
    identity: str = ""  # the seed of the account's cross-signing keys, if Lucy made them
    began: str = ""  # the position at which it was set up. Nothing before it is answered
    since: str = ""  # everything up to this position has been taken, or is listed below
    sealed: dict[str, Sealed] = {}  # by event
    invitations: dict[str, Invitation] = {}  # by room
    on_trial: set[str] = set()  # rooms that were joined only so that a code could be sent
    _folder: Path = PrivateAttr()

    @classmethod
    def load(cls, folder: Path, user: str) -> "Saved":
        file = folder / _digest(user) / "device.json"
        try:
            saved = cls.model_validate_json(file.read_bytes()) if file.exists() else cls()
        except ValidationError:  # its message would quote the token
            raise LucyError(f"{file} is damaged. Delete it, and Lucy signs in anew.") from None
        saved._folder = file.parent
        return saved

    def keys(self, device: str) -> Path:
        return self._folder / f"keys-{_digest(device)}.db"

    def save(self) -> None:
        for folder in (self._folder.parent.parent, self._folder.parent, self._folder):
            folder.mkdir(mode=0o700, exist_ok=True)
        draft = self._folder / "device.new"
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            file.write(self.model_dump_json().encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._folder / "device.json")


def _digest(id: str) -> str:
    return hashlib.sha256(id.encode()).hexdigest()[:12]
