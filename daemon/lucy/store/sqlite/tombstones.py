"""Salted digests, by which what was forgotten is recognised without its text being kept."""

import hashlib
import secrets
from collections.abc import Collection

from sqlmodel import select

from lucy.store.rows import Tombstone
from lucy.store.sqlite.statements import among, param
from lucy.store.sqlite.table import Queries

_SALT = select(Tombstone.salt).limit(1)
_AMONG = select(Tombstone.digest).where(among(Tombstone.digest, param("digests")))


def delivery_key(id: str, text: str) -> str:
    """For a message that its sender may send again by itself."""
    return f"delivery {id}\0{text}"


def history_key(receipt: str) -> str:
    """For a message that a chat client still has, and sends with each later one."""
    return f"history {receipt}"


class Tombstones(Queries):
    def __bool__(self) -> bool:
        return bool(self._salt())

    def add(self, keys: Collection[str]) -> None:
        salt = self._salt() or secrets.token_hex(8)
        with self._db.transaction():
            for key in keys:
                self._db.put(Tombstone(digest=_digest(salt, key), salt=salt))

    def among(self, keys: Collection[str]) -> set[str]:
        if not (salt := self._salt()):
            return set()
        digests = {_digest(salt, key): key for key in keys}
        return {digests[digest] for digest in self._db.all(_AMONG, digests=digests)}

    def remove(self, keys: Collection[str]) -> None:
        salt = self._salt()
        self._db.remove(Tombstone, (_digest(salt, key) for key in keys))

    def _salt(self) -> str:
        return self._db.first(_SALT) or ""


def _digest(salt: str, key: str) -> str:
    return hashlib.sha256(f"{salt}\0{key}".encode(errors="replace")).hexdigest()[:32]
