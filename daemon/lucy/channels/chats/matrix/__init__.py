"""Matrix: one account with one device, in encrypted rooms and plain ones."""

import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import anyio
import httpx

from lucy.channels.chats.chat import (
    PATIENCE,
    Chat,
    Host,
    Post,
    RejectedError,
    TryLaterError,
    UnreachableError,
    Upload,
)
from lucy.channels.chats.formatted import Formatted
from lucy.channels.chats.matrix.api import Api, RefusedError, part
from lucy.channels.chats.matrix.content import file_content, text_content
from lucy.channels.chats.matrix.encryption import ENCRYPTED, Encryption, open_encryption
from lucy.channels.chats.matrix.listener import Listener, begin
from lucy.channels.chats.matrix.rooms import Room
from lucy.channels.chats.matrix.saved import Saved, Sealed
from lucy.channels.chats.matrix.sign_in import signed_in
from lucy.channels.chats.matrix.signing import UnsignedError, cross_sign, own_keys
from lucy.errors import LucyError, first_of
from lucy.logs import log
from lucy.model.messages import Json
from lucy.settings.chats.matrix import MatrixSettings

TYPING_LASTS = 10_000  # milliseconds, so that it ends by itself after a crash
UNDECRYPTED = (
    "I could not decrypt a message from {sender}, because its key never reached me. If it was for "
    "me, please send it again. If that fails too, type /discardsession in Element first."
)
_TAKEN = (
    "That token's device already has encryption keys, and Lucy does not hold them. "
    "Use the token of a new login that no other program has used, or a password."
)


@dataclass
class Visit:
    """The doctor's connection. It opens no keys, since a running daemon may have them."""

    account: str


class MatrixChat:
    limit = 4000
    most_spans: int | None = 250  # their tags count towards an event's 64 KiB

    def __init__(self, account: str, api: Api, encryption: Encryption, saved: Saved) -> None:
        self.account = account
        self._api = api
        self._encryption = encryption
        self._saved = saved

    async def listen(self, host: Host) -> None:
        api, saved = self._api, self._saved
        try:
            await Listener(api, self._encryption, saved, self.account, host, self._apologise).run()
        except Exception as error:
            if isinstance(asked := first_of(error), TryLaterError):
                await anyio.sleep(asked.seconds)
            raise

    async def send(self, post: Post) -> None:
        """Who is in the room is asked each time, since the last sync may be behind."""
        try:
            room = Room().follow(await self._api.get("rooms", post.room, "state"))
            if post.person and not room.is_private(self.account, post.person):
                raise UnreachableError("That room is no longer private.")
            content = text_content(post, is_encrypted=room.is_encrypted)
            await self._offer(post, await self._put(post.room, room, post.id, content))
            for number, file in enumerate(post.files):
                await self._put(
                    post.room, room, f"{post.id}.{number}", await self._stored(post, file, room)
                )
        except RefusedError as error:
            if error.status == 401:  # the account is locked, perhaps not for long
                raise
            kind = UnreachableError if error.status in (403, 404) else RejectedError
            raise kind(str(error)) from None

    async def typing(self, room: str, thread: str | None, is_on: bool) -> None:
        state = {"typing": is_on, "timeout": TYPING_LASTS}
        await self._api.put("rooms", room, "typing", self.account, body=state)

    async def _put(self, id: str, room: Room, transaction: str, content: Json) -> str:
        """The server drops a repeat of a transaction, and answers as it did the first time."""
        kind = ENCRYPTED if room.is_encrypted else "m.room.message"
        if room.is_encrypted:
            content = await self._encryption.encrypt(id, room.members, content)
        sent = await self._api.put("rooms", id, "send", kind, transaction, body=content)
        return str(sent["event_id"])

    async def _stored(self, post: Post, file: Upload, room: Room) -> Json:
        try:
            return await file_content(post, file, self._api, is_encrypted=room.is_encrypted)
        except RefusedError:
            text = Formatted.literal(f"The homeserver refused {file.name}. It may be too large.")
            return text_content(
                replace(post, text=text, buttons=()), is_encrypted=room.is_encrypted
            )

    async def _offer(self, post: Post, event: str) -> None:
        """Lucy reacts first, so that one tap repeats the reaction."""
        for number, button in enumerate(post.buttons):
            relation = {"rel_type": "m.annotation", "event_id": event, "key": button.emoji}
            path = ("rooms", post.room, "send", "m.reaction", f"{post.id}+{number}")
            with suppress(RefusedError):
                await self._api.put(*path, body={"m.relates_to": relation})

    async def _apologise(self, about: str, sealed: Sealed) -> None:
        post = Post(
            id=hashlib.sha256(f"undecrypted {about}".encode(errors="replace")).hexdigest()[:32],
            room=sealed.room,
            person=None,  # it says nothing private
            thread=None,
            follows=None,
            is_answer=False,
            is_owners=False,
            text=Formatted.literal(UNDECRYPTED.format(sender=sealed.sender)),
        )
        with suppress(RejectedError):
            await self.send(post)


@asynccontextmanager
async def connect(
    settings: MatrixSettings, folder: Path, *, visiting: bool = False
) -> AsyncIterator[Chat | Visit]:
    user, saved = settings.user, Saved.load(folder, settings.user)
    async with httpx.AsyncClient(base_url=settings.homeserver, timeout=PATIENCE) as http:
        api = Api(http)
        async with signed_in(api, settings, saved, visiting=visiting) as device:
            published, _ = await own_keys(api, user, device)
            if published and not saved.keys(device).exists():
                raise LucyError(_TAKEN)
            if visiting:
                await cross_sign(api, settings, saved, device, visiting=True)
                yield Visit(user)
                return
            saved.save()
            with open_encryption(api, user, device, saved.keys(device)) as encryption:
                if published and encryption.fingerprint not in part(published, "keys").values():
                    raise LucyError(_TAKEN)
                await encryption.publish(anew=not published)
                try:
                    await cross_sign(api, settings, saved, device, visiting=False)
                except UnsignedError as error:
                    log.warning("chat.unsigned", chat=settings.label, reason=str(error))
                if not saved.since:
                    await begin(api, encryption, saved, user)
                yield MatrixChat(user, api, encryption, saved)
