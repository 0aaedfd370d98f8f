"""One connection to a bot: polling for its updates, and sending its posts."""

import time
from contextlib import suppress
from typing import Any

import anyio

from lucy.channels.chats.chat import (
    Host,
    Post,
    RejectedError,
    TryLaterError,
    UnreachableError,
    Upload,
)
from lucy.channels.chats.telegram.api import BotApi, RefusedError
from lucy.channels.chats.telegram.updates import Press, Update, User, read_message, read_press
from lucy.errors import LucyError
from lucy.logs import log
from lucy.service.chats.commands import COMMANDS

POLL = 25  # seconds for which Telegram holds a call for updates
SHORTEST_POLL = 0.1  # in case a server holds none
OFFSET_KEPT = 86400  # seconds
GAP = 1 / 28  # seconds between two messages; Telegram allows a bot about 30 a second
COURTESY = 3  # seconds for a call that nothing depends on
LONGEST_DATA = 64  # bytes, of a button
_ENTITIES = {"quote": "blockquote", "struck": "strikethrough", "link": "url"}
_SHOWN_IN_PLACE = {
    "image/jpeg": ("sendPhoto", "photo"),
    "image/png": ("sendPhoto", "photo"),
    "audio/ogg": ("sendVoice", "voice"),
}


class TelegramChat:
    limit = 4096
    most_spans: int | None = 90  # Telegram drops the styles after its hundredth

    def __init__(self, api: BotApi, me: User) -> None:
        self.account = f"@{me.username}"
        self._api = api
        self._me = me
        self._next_slot = 0.0
        self._paused: dict[str, float] = {}  # until when, by room
        self._progress: dict[str, int] = {}  # how many of a post's parts have gone out
        self._with_menu: set[str] = set()

    async def listen(self, host: Host) -> None:
        """Telegram keeps the cursor. An offset is not kept for long: after a quiet week the
        numbers start afresh, and an old offset could confirm what was never read."""
        offset, expires, kinds = None, 0.0, [*Update.model_fields]
        while True:
            soonest = anyio.current_time() + SHORTEST_POLL
            offset = offset if time.time() < expires else None  # this clock runs during sleep too
            try:
                batch = await self._api.call(
                    "getUpdates", offset=offset, timeout=POLL, allowed_updates=kinds
                )
            except TryLaterError as pause:
                await anyio.sleep(pause.seconds)
                continue
            for update in batch:
                await self._take(host, update)
            if batch:
                offset, expires = batch[-1]["update_id"] + 1, time.time() + OFFSET_KEPT
            else:
                await anyio.sleep_until(soonest)

    async def send(self, post: Post) -> None:
        try:
            for number, file in [*enumerate((None, *post.files))][self._progress.get(post.id) :]:
                await (self._send_file(post, file) if file else self._send_text(post))
                self._progress[post.id] = number + 1
        except TryLaterError as pause:
            self._paused[post.room] = anyio.current_time() + pause.seconds
            raise
        except RefusedError as error:
            self._progress.pop(post.id, None)
            is_gone = error.status == 403 or "chat not found" in error.description
            raise (UnreachableError if is_gone else RejectedError)(str(error)) from None
        del self._progress[post.id]

    async def typing(self, room: str, thread: str | None, is_on: bool) -> None:
        if is_on and not self._pause_left(room):  # it ends by itself
            await self._api.call("sendChatAction", action="typing", **_place(room, thread))

    async def _take(self, host: Host, raw: object) -> None:
        try:
            update = Update.model_validate(raw)
            received = update.message and read_message(update.message, self._me, self._api.download)
        except (ValueError, OverflowError, OSError):
            log.warning("telegram.unreadable")
            return
        if received:
            await host.take(received)
            if not received.is_group and host.role(received.sender) == "owner":
                await self._offer_menu(received.room)
        elif press := update.callback_query:
            await self._press(host, press)
        elif (change := update.my_chat_member) and change.has_joined:
            await host.let_in(str(change.chat.id), str(change.sender.id), change.chat.title)

    async def _press(self, host: Host, press: Press) -> None:
        if received := read_press(press):
            await host.take(received)
        if host.role(str(press.sender.id)) == "owner" and (message := press.message):
            await self._courtesy("answerCallbackQuery", callback_query_id=press.id)
            buttons = {"chat_id": message.chat.id, "message_id": message.message_id}
            await self._courtesy("editMessageReplyMarkup", **buttons)

    async def _offer_menu(self, room: str) -> None:
        """In an owner's chat alone, so that nobody else sees the commands."""
        if room not in self._with_menu:
            self._with_menu.add(room)
            menu = [
                {"command": name, "description": COMMANDS[name]}
                for name in ("stop", "tasks", "help")
            ]
            scope = {"type": "chat", "chat_id": int(room)}
            await self._courtesy("setMyCommands", commands=menu, scope=scope)

    async def _courtesy(self, method: str, **fields: Any) -> None:
        with suppress(LucyError):
            await self._api.call(method, patience=COURTESY, **fields)

    async def _send_text(self, post: Post) -> None:
        """Styles go as entities, beside the text, so Telegram parses none of it."""
        entities = [
            {"type": _ENTITIES.get(span.style, span.style)}
            | {"offset": span.start, "length": span.length}
            | ({"language": span.language} if span.language else {})
            for span in post.text.spans()
        ]
        buttons = [
            {"text": f"{button.emoji} {button.label}", "callback_data": button.command}
            for button in post.buttons
        ]
        fits = all(len(button.command.encode()) <= LONGEST_DATA for button in post.buttons)
        fields: dict[str, Any] = {
            "text": post.text.plain,
            "link_preview_options": {"is_disabled": True},
            "reply_markup": {"inline_keyboard": [buttons]} if buttons and fits else None,
        }
        asked = (post.follows or "").removeprefix(f"{self._me.id}:")
        if post.is_answer and not post.person and asked.isdecimal():
            to = {"message_id": int(asked), "allow_sending_without_reply": True}
            fields["reply_parameters"] = to
        try:
            await self._call("sendMessage", post, entities=entities or None, **fields)
        except RefusedError as error:
            if "entit" not in error.description:
                raise
            await self._call("sendMessage", post, **fields)

    async def _send_file(self, post: Post, file: Upload) -> None:
        if shown := _SHOWN_IN_PLACE.get(file.media_type):
            with suppress(RefusedError):  # too large or too narrow; or its recipient takes none
                await self._call(shown[0], post, **{shown[1]: file})
                return
        await self._call("sendDocument", post, document=file)

    async def _call(self, method: str, post: Post, **fields: Any) -> None:
        if seconds := self._pause_left(post.room):
            raise TryLaterError(seconds)
        slot = max(self._next_slot, anyio.current_time())
        self._next_slot = slot + GAP
        await anyio.sleep_until(slot)
        try:
            await self._api.call(method, **_place(post.room, post.thread), **fields)
        except RefusedError as error:
            if not (post.thread and any(w in error.description for w in ("thread", "topic"))):
                raise
            await self._api.call(method, **_place(post.room, None), **fields)

    def _pause_left(self, room: str) -> float:
        return max(self._paused.get(room, 0) - anyio.current_time(), 0)


def _place(room: str, thread: str | None) -> dict[str, Any]:
    return {"chat_id": int(room), "message_thread_id": int(thread) if thread else None}
