"""What the home knows of its chats: who was let in, where the owner spoke, and what was read."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import JSON
from sqlmodel import Field, col, delete, select

from lucy.store.rows import Row
from lucy.store.sqlite.table import Queries

HANDLED_KEPT = timedelta(days=30)


class ChatCursor(Row, table=True):
    __tablename__ = "chat_cursor"

    chat: str = Field(primary_key=True)
    position: str


class Pairing(Row, table=True):
    chat: str = Field(primary_key=True)
    id: str = Field(primary_key=True)
    role: str  # owner, guest or group
    name: str
    time: datetime


class PairingCode(Row, table=True):
    __tablename__ = "pairing_code"

    digest: str = Field(primary_key=True)
    role: str
    chat: str | None = None
    expires: datetime


class Place(Row, table=True):
    chat: str = Field(primary_key=True)
    person: str = Field(primary_key=True)
    route: dict[str, Any] = Field(default={}, sa_type=JSON)
    rank: int


class Handled(Row, table=True):
    key: str = Field(primary_key=True)
    time: datetime


class ChatRows(Queries):
    def cursor(self, chat: str) -> str | None:
        row = self._db.get(ChatCursor, chat)
        return row.position if row else None

    def set_cursor(self, chat: str, position: str) -> None:
        self._db.put(ChatCursor(chat=chat, position=position))

    def pairing(self, chat: str, id: str) -> Pairing | None:
        return self._db.get(Pairing, chat, id)

    def pairings(self) -> list[Pairing]:
        return self._db.all(select(Pairing).order_by(col(Pairing.time)))

    def pair(self, pairing: Pairing) -> None:
        self._db.put(pairing)

    def unpair(self, chat: str, id: str) -> None:
        self._db.write(delete(Pairing).where(col(Pairing.chat) == chat, col(Pairing.id) == id))

    def add_code(self, code: PairingCode, now: datetime) -> None:
        self._db.write(delete(PairingCode).where(col(PairingCode.expires) <= now))
        self._db.put(code)

    def has_code(self, chat: str, now: datetime) -> bool:
        good = self._db.all(select(PairingCode).where(PairingCode.expires > now))
        return any(code.chat in (None, chat) for code in good)

    def use_code(self, digest: str, chat: str, now: datetime) -> PairingCode | None:
        code = self._db.get(PairingCode, digest)
        if not code or code.chat not in (None, chat) or code.expires <= now:
            return None
        self.drop_code(digest)
        return code

    def drop_code(self, digest: str) -> None:
        self._db.remove(PairingCode, [digest])

    def places(self) -> list[Place]:
        """The latest first."""
        return self._db.all(select(Place).order_by(col(Place.rank).desc()))

    def set_place(self, place: Place) -> None:
        self._db.put(place)

    def drop_place(self, chat: str, person: str) -> None:
        self._db.write(delete(Place).where(col(Place.chat) == chat, col(Place.person) == person))

    def was_handled(self, key: str) -> bool:
        return bool(self._db.get(Handled, key))

    def mark_handled(self, key: str, now: datetime) -> None:
        with self._db.transaction():
            self._db.write(delete(Handled).where(col(Handled.time) < now - HANDLED_KEPT))
            self._db.put(Handled(key=key, time=now))
