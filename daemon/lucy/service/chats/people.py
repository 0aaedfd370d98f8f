"""Who may write to each chat: those whom the settings list, and those who were paired."""

import hashlib
import re
import secrets
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Literal

from lucy.agent.people import one_line
from lucy.clock import Clock
from lucy.errors import InvalidInputError, StorageError
from lucy.logs import log
from lucy.messages import Address
from lucy.settings.chats.entry import ChatSettings
from lucy.store.sqlite.chats import Pairing, PairingCode
from lucy.store.sqlite.erasure import Erasure
from lucy.store.sqlite.home import HomeStore

Role = Literal["owner", "guest"]

_LETTERS = "23456789BCDFGHJKMNPQRSTVWXZ"  # they spell no word, and none looks like another
CODE = re.compile(rf"\blucy-[{_LETTERS}]{{5}}-[{_LETTERS}]{{5}}\b", re.IGNORECASE | re.ASCII)
GUESSING_PERIOD = timedelta(minutes=10)
MOST_GUESSES, MOST_GUESSES_IN_ALL = 5, 1000  # in that period: by one sender, and by everyone


class ChatPeople:
    def __init__(self, chats: Sequence[ChatSettings], store: HomeStore, clock: Clock) -> None:
        self.chats = {chat.label: chat for chat in chats}
        self._database = store.database
        self._rows = store.chats
        self._now = clock
        self._guesses: deque[tuple[datetime, str, str]] = deque()
        # Or taking someone out of the settings would bring back the role that a code once gave.
        with suppress(StorageError):
            for one in self._rows.pairings():
                if self._is_listed(one.chat, one.id):
                    self._rows.unpair(one.chat, one.id)

    def role(self, chat: str, id: str | None) -> str | None:
        """It is "owner", "guest" or "group", or None for a stranger. The settings come first."""
        if not (id and (entry := self.chats.get(chat))):
            return None
        if id in entry.owners or id in entry.guests:
            return "owner" if id in entry.owners else "guest"
        pairing = self._rows.pairing(chat, id)
        return pairing.role if pairing else None

    def may_get(self, chat: str, address: Address, is_owners: bool) -> bool:
        """Asked as each message is sent, since its recipient may have been shut out by then."""
        if is_owners:
            return bool(address.reply_to) and self.role(chat, address.person) == "owner"
        return bool(address.reply_to and self.role(chat, address.person or address.reply_to))

    def everyone(self) -> list[dict[str, object]]:
        listed: list[dict[str, object]] = [
            {"chat": chat, "id": id, "role": self.role(chat, id), "name": "", "time": None}
            for chat, entry in self.chats.items()
            for id in (*entry.owners, *entry.guests)
        ]
        return listed + [one.model_dump() for one in self._rows.pairings()]

    async def invite(self, role: Role, chat: str | None, lasts: timedelta) -> tuple[str, datetime]:
        """Only the code's digest is kept."""
        halves = ("".join(secrets.choice(_LETTERS) for _ in range(5)) for _ in range(2))
        code, now = "-".join(("lucy", *halves)), self._now()
        row = PairingCode(digest=_digest(code), role=role, chat=chat, expires=now + lasts)
        await self._database.writable()
        self._rows.add_code(row, now)
        await self._database.sync()
        return code, row.expires

    def redeem(self, chat: str, code: str, id: str, name: str) -> str | None:
        """The role that it gave, if it was good and its sender has not been guessing."""
        now, guesses = self._now(), self._guesses
        while guesses and not now - GUESSING_PERIOD < guesses[0][0] <= now:
            guesses.popleft()
        theirs = sum(guess[1:] == (chat, id) for guess in guesses)
        if theirs >= MOST_GUESSES or len(guesses) >= MOST_GUESSES_IN_ALL:
            return None
        with self._database.transaction():
            if not (found := self._rows.use_code(_digest(code), chat, now)):
                guesses.append((now, chat, id))
                log.warning("pairing.refused", chat=chat)
                return None
            if not self._is_listed(chat, id):
                self.let_in(chat, id, found.role, name)
        return self.role(chat, id)

    def withdraw(self, code: str) -> None:
        self._rows.drop_code(_digest(code))

    def is_pairing(self, chat: str) -> bool:
        return self._rows.has_code(chat, self._now())

    def let_in(self, chat: str, id: str, role: str, name: str) -> None:
        self._rows.pair(Pairing(chat=chat, id=id, role=role, name=one_line(name), time=self._now()))
        log.info("pairing.made", chat=chat, role=role)

    async def revoke(self, id: str, chat: str | None = None) -> list[Pairing]:
        """Their agent stays until it is deleted."""
        if any(self._is_listed(one, id) for one in ([chat] if chat else self.chats)):
            raise InvalidInputError(f"{id} is listed in config.toml. Take it out there.")
        found = [one for one in self._rows.pairings() if one.id == id and chat in (None, one.chat)]
        if not found:
            raise InvalidInputError(f"Nobody is paired as {id}. `lucy pair list` shows who is.")
        await self._database.writable()
        with self._database.transaction():
            for pairing in found:
                self._rows.unpair(pairing.chat, id)
                self._rows.drop_place(pairing.chat, id)
        await self._database.sync()
        return found

    async def forget_names(self, is_named_in: Callable[[str], bool]) -> None:
        """Those people stay paired, by their ids."""
        named = [one for one in self._rows.pairings() if is_named_in(one.name)]
        if named or self.chats:  # the log may still hold someone who was shut out
            await self._database.writable()
            for one in named:
                one.name = ""
                self._rows.pair(one)
            await self._database.alone(partial(Erasure(self._database).empty_log, patience=1))

    def _is_listed(self, chat: str, id: str) -> bool:
        entry = self.chats.get(chat)
        return bool(entry and id in (*entry.owners, *entry.guests))


def _digest(code: str) -> str:
    return hashlib.sha256(code.upper().encode()).hexdigest()
