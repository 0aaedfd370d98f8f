"""Salted digests, by which what was forgotten is recognised without its text being kept."""

import hashlib
import secrets
from collections.abc import Collection

from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import EACH, driver, each


def delivery_key(id: str, text: str) -> str:
    """For a message that its sender may send again by itself."""
    return f"delivery {id}\0{text}"


def history_key(receipt: str) -> str:
    """For a message that a chat client still has, and sends with each later one."""
    return f"history {receipt}"


class Tombstones:
    def __init__(self, database: Database) -> None:
        self._database = database

    def __bool__(self) -> bool:
        return bool(self._salt())

    def add(self, keys: Collection[str]) -> None:
        salt = self._salt() or secrets.token_hex(8)
        rows = [(_digest(salt, key), salt) for key in keys]
        with driver(self._database) as db:
            db.executemany("INSERT OR IGNORE INTO tombstone VALUES (?, ?)", rows)

    def among(self, keys: Collection[str]) -> set[str]:
        if not (salt := self._salt()):
            return set()
        digests = {_digest(salt, key): key for key in keys}
        query = f"SELECT digest FROM tombstone WHERE digest IN {EACH}"
        return {digests[digest] for (digest,) in self._database.rows(query, each(digests))}

    def remove(self, keys: Collection[str]) -> None:
        salt = self._salt()
        digests = each(_digest(salt, key) for key in keys)
        with driver(self._database) as db:
            db.execute(f"DELETE FROM tombstone WHERE digest IN {EACH}", [digests])

    def _salt(self) -> str:
        found = self._database.rows("SELECT salt FROM tombstone LIMIT 1")
        return found[0][0] if found else ""


def _digest(salt: str, key: str) -> str:
    return hashlib.sha256(f"{salt}\0{key}".encode(errors="replace")).hexdigest()[:32]
