"""A chat's message becomes a turn of its sender's agent, a command, a pairing, or nothing."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

import anyio

from lucy.agent.people import is_owners, one_line
from lucy.errors import InvalidInputError, LucyError, StorageError
from lucy.home import guest_agent_names
from lucy.logs import log
from lucy.media import MOST_FILES, too_large
from lucy.messages import File, Incoming, Part, Text, attachment, conversation_in, left_out
from lucy.service.chats.commands import Command, command_in, run_command, stop
from lucy.service.chats.people import CODE
from lucy.service.chats.received import Download, Received
from lucy.service.daemon import Daemon
from lucy.service.intake import check
from lucy.settings.chats.entry import ChatSettings

MOST_PENDING = 1000  # of one guest's messages. Further ones are parked, and so hold up nobody
MOST_TRIES = 5  # at taking one message, which the others wait behind
DOWNLOAD_PATIENCE = 120  # seconds
SLOW = 15  # seconds, after which a download that fails is not tried again
OLDEST = timedelta(days=30)  # a message that claims to be older is dated now
_UNTAKEN = "That message could not be taken in. Please send it again."
_WELCOME = {
    "owner": "We are paired. I have the same memory here as everywhere else. /help lists commands.",
    "guest": "We are paired. What can I do for you?",
}
_FOR_GUESTS = {
    "start": "Hello. What can I do for you?",
    "help": "Write to me as you would to a person.",
    "forget": "That was not stored. To have your data erased, ask me in plain words.",
}


@dataclass(frozen=True)
class Taken:
    answer: str = ""  # for its sender, from no agent
    agent: str | None = None  # whose inbox has it


class ChatIntake:
    def __init__(self, daemon: Daemon, chat: ChatSettings) -> None:
        self._daemon = daemon
        self._chat = chat
        self._label = chat.label
        self._people = daemon.people
        self._rows = daemon.store.chats
        self._database = daemon.store.database
        self._failures: Counter[str] = Counter()

    def cursor(self) -> str | None:
        return self._rows.cursor(self._label)

    async def save_cursor(self, position: str) -> None:
        if position != self.cursor():
            await self._database.writable()
            self._rows.set_cursor(self._label, position)
            await self._database.sync()

    async def let_in(self, room: str, by: str, name: str = "") -> bool:
        """Whether the group is open to Lucy now. Only an owner opens one."""
        if not self.role(room) and self.role(by) == "owner":
            await self._database.writable()
            self._people.let_in(self._label, room, "group", name)
        return bool(self.role(room))

    def role(self, id: str) -> str | None:
        return self._people.role(self._label, id)

    def is_pairing(self) -> bool:
        return self._people.is_pairing(self._label)

    async def admit(self, received: Received) -> Taken:
        """Once it returns, the message may be acknowledged. If it raises, it must come again."""
        key = received.key(self._label)
        if self._rows.was_handled(key):
            return Taken()
        # JSON can hold half of a character, which SQLite cannot.
        text, name = (s.encode(errors="replace").decode() for s in (received.text, received.name))
        received = replace(received, text=text, name=name)
        try:
            taken = await self._route(received, key)
        except InvalidInputError as error:
            taken = Taken(str(error))
        except Exception as error:
            self._failures[key] += 1
            is_mine = not received.is_group and self.role(received.sender) == "owner"
            if self._failures[key] < MOST_TRIES or (is_mine and isinstance(error, StorageError)):
                raise
            log.error("chat.untaken", chat=self._label, error=type(error).__name__)
            is_let_in = self.role(received.room if received.is_group else received.sender)
            taken = Taken(_UNTAKEN if is_let_in else "")
        self._failures.pop(key, None)
        if taken.answer:
            await self._database.writable()
            self._rows.mark_handled(key, self._daemon.clock())
        await self._database.sync()
        return taken

    def is_answering(self, agent: str, key: str) -> bool:
        """Whether that message's turn is running, or soon will be."""
        opened = next((one for one in self._daemon.pool.agents() if one.name == agent), None)
        with suppress(StorageError):
            turn = opened.store.inbox.find(key) if opened and not opened.stall else None
            return bool(turn and turn.state == "pending")
        return False

    async def _route(self, received: Received, key: str) -> Taken:
        role, command = self.role(received.sender), command_in(received.text)
        if received.is_group:
            return await self._in_group(received, key, command)
        if code := CODE.search(received.text):
            return await self._pair(received, code[0])
        if role == "owner":
            await self._database.writable()
            self._daemon.places.note(self._label, received.address)
            if command:
                return Taken(await run_command(self._daemon, self._chat.agent, command))
            return await self._accept(self._chat.agent, received, key, is_owner=True)
        if role != "guest":
            log.info("chat.stranger", chat=self._label)
            return Taken()
        if command:
            return Taken(_FOR_GUESTS.get(command.name, "Only my owner can use that command."))
        return await self._accept(await self._agent_of(received.sender), received, key)

    async def _in_group(self, received: Received, key: str, command: Command | None) -> Taken:
        room = received.room
        if code := CODE.search(received.text):  # everyone there has seen it
            await self._database.writable()
            self._people.withdraw(code[0])
            return Taken()
        if not (received.is_addressed and await self.let_in(room, received.sender)):
            return Taken()
        if command and command.name in _FOR_GUESTS:
            return Taken(_FOR_GUESTS[command.name])
        if command and self.role(received.sender) != "owner":
            return Taken("Only my owner can use that command.")
        if command and command.name == "leave":
            await self._people.revoke(room, self._label)
            return Taken("I will be silent here until my owner addresses me again.")
        if command and command.name != "stop":
            return Taken("That command works only in our private chat.")
        name = await self._agent_of(f"group-{room}")
        if command:
            async with self._daemon.agent(name) as agent:
                return Taken(stop(agent))
        return await self._accept(name, received, key)

    async def _pair(self, received: Received, code: str) -> Taken:
        await self._database.writable()
        if self.role(received.sender) == "owner":  # a guest's code must not demote them
            self._people.withdraw(code)
            self._daemon.places.note(self._label, received.address)
            return Taken("We are paired already. That code is now used up.")
        role = self._people.redeem(self._label, code, received.sender, received.name)
        if role == "owner":
            self._daemon.places.note(self._label, received.address)
        if role:
            return Taken(_WELCOME[role])
        return Taken("That code is used or too old." if self.role(received.sender) else "")

    async def _agent_of(self, id: str) -> str:
        """Agents' names ignore case, and an agent of that name may be someone else's."""
        guest, template = f"{self._label}-{id}", self._chat.template
        names = guest_agent_names(guest)
        for name in reversed(names) if self._daemon.home.has_agent(names[1]) else names:
            async with self._daemon.agent(name, create=True) as agent:
                store = agent.store
                if not (store.state().guest or is_owners(name, store) or name == self._chat.agent):
                    store.set_state(guest=guest)
                if store.state().guest == guest:
                    if template and template != store.state().template:
                        store.set_state(template=template)
                    return name
        raise LucyError(f"The agent {names[1]} is someone else's.")

    async def _accept(
        self, name: str, received: Received, key: str, *, is_owner: bool = False
    ) -> Taken:
        async with self._daemon.agent(name, create=True) as agent:
            if not agent.store.inbox.has_key(key):
                message = self._message(received, key, await self._parts(received, key), is_owner)
                check(message)
                is_flood = not is_owner and agent.count("pending") >= MOST_PENDING
                refusal = f"{MOST_PENDING:,} messages were waiting already." if is_flood else None
                await agent.store.database.writable()
                await self._daemon.intake.accept(agent, message, refusal=refusal)
            if is_owner:  # what waited for a terminal can follow them here
                self._daemon.delivery.dispatch(name, agent.store)
        return Taken(agent=name)

    async def _parts(self, received: Received, key: str) -> tuple[Part, ...]:
        files = [await self._fetch(one, key) for one in received.files[: MOST_FILES + 1]]
        return (Text(received.text), *files)

    async def _fetch(self, file: Download, key: str) -> File:
        if problem := too_large(file.size or 0):
            return left_out(file.name, problem)
        began = anyio.current_time()
        try:
            with anyio.fail_after(DOWNLOAD_PATIENCE):
                return attachment(file.name, await file.fetch(), quoted=file.quoted)
        except Exception as error:
            is_last_try = self._failures[key] >= MOST_TRIES - 2
            was_slow = anyio.current_time() - began > SLOW
            if isinstance(error, InvalidInputError) or is_last_try or was_slow:
                return left_out(file.name, "it could not be downloaded.")
            raise

    def _message(
        self, received: Received, key: str, parts: tuple[Part, ...], is_owner: bool
    ) -> Incoming:
        now, sent = self._daemon.clock(), received.time
        message = Incoming(
            key=key,
            parts=parts,
            time=sent if sent and now - OLDEST < sent < now else now,
            channel=self._label,
            conversation=conversation_in(self._label, received.room, received.thread),
            reply_to=received.address,
        )
        if is_owner:
            return message
        # Anyone can take any name, so it never stands without the id.
        name = one_line(received.name)[:60]
        sender = f"{name} ({received.sender})" if name else received.sender
        conversation = conversation_in(self._label, received.room if received.is_group else None)
        return replace(message, rights="queue", sender=sender, conversation=conversation)
