"""Following the account's rooms. The position is saved only after their messages are taken."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC, datetime

import anyio

from lucy.channels.chats.chat import Host, Received
from lucy.channels.chats.matrix import content
from lucy.channels.chats.matrix.api import Api, RefusedError, part, string
from lucy.channels.chats.matrix.encryption import Encryption
from lucy.channels.chats.matrix.invitations import Invitations, note_invitations
from lucy.channels.chats.matrix.rooms import Room, is_arrival, is_joining
from lucy.channels.chats.matrix.saved import Saved, Sealed
from lucy.logs import log
from lucy.model.messages import Json

POLL = 30  # seconds that the server may hold a sync
KEY_PATIENCE = 60.0  # seconds of being connected, before a sender is told that no key came
MOST_SEALED = 1000  # messages that wait for a key. Beyond that, their senders are told at once
PAGE = 100
_NOTHING = {"not_types": ["*"]}
_FILTER = json.dumps(
    {
        "presence": _NOTHING,
        "account_data": _NOTHING,
        "room": {"timeline": {"limit": 50}, "ephemeral": _NOTHING, "account_data": _NOTHING},
    }
)

Apologise = Callable[[str, Sealed], Awaitable[None]]


async def sync(api: Api, **query: str | int) -> Json:
    return part(await api.get("sync", filter=_FILTER, **query))


async def begin(api: Api, encryption: Encryption, saved: Saved, me: str) -> None:
    """On the first connection ever. What was said before it is never answered."""
    news = await sync(api)
    await encryption.follow(news)
    note_invitations(news, me, saved)
    saved.began = saved.since = news["next_batch"]
    saved.save()


class Listener:
    def __init__(
        self, api: Api, encryption: Encryption, saved: Saved, me: str, host: Host, tell: Apologise
    ) -> None:
        self._api = api
        self._encryption = encryption
        self._saved = saved
        self._me = me
        self._host = host
        self._tell = tell
        self._rooms: dict[str, Room] = {}
        self._waiting: dict[str, tuple[Json, float]] = {}  # each sealed event, and until when

    async def run(self) -> None:
        saved = self._saved
        invitations = Invitations(self._api, saved, self._rooms, self._host)
        await self._take(await sync(self._api, since=saved.since, full_state="true"))
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(invitations.run)
            while True:
                poll = min(POLL, KEY_PATIENCE / 10) if saved.sealed else POLL
                news = await sync(self._api, since=saved.since, timeout=int(poll * 1000))
                await self._take(news)
                if part(news, "rooms", "invite"):
                    invitations.wake()

    async def _take(self, news: Json) -> None:
        saved, rooms = self._saved, part(news, "rooms")
        await self._encryption.follow(news)
        note_invitations(news, self._me, saved)
        for id in part(rooms, "leave"):
            self._rooms.pop(id, None)
        for id, about in part(rooms, "join").items():
            for section in ("state", "timeline"):
                self._rooms.setdefault(id, Room()).follow(part(about, section).get("events", ()))
        had_sealed = bool(saved.sealed)
        for id, sealed in list(saved.sealed.items()):
            await self._retry(id, sealed)
        for id, about in part(rooms, "join").items():
            events = await self._missed(id, part(about, "timeline"), news["next_batch"])
            were_private = self._rooms[id].were_private(events, self._me)
            for event, was_private in zip(events, were_private, strict=True):
                if event["sender"] != self._me and "state_key" not in event:
                    await self._read(id, event, is_group=not was_private)
        saved.since = news["next_batch"]
        if had_sealed or any(rooms.values()):
            saved.save()

    async def _missed(self, room: str, timeline: Json, now: str) -> list[Json]:
        """A sync gives only the latest events, and in a room just joined it gives old ones too."""
        events: list[Json] = timeline.get("events", [])
        if timeline.get("limited"):
            events = await self._history(room, now, self._saved.since)
        if any(is_joining(event, self._me) for event in events):
            events = await self._history(room, now, self._saved.began)
        return events

    async def _history(self, room: str, position: str, earliest: str) -> list[Json]:
        """Oldest first, and from no earlier than Lucy's invitation."""
        events: list[Json] = []
        while position:
            query = {"from": position, "to": earliest, "dir": "b"}
            try:
                page = await self._api.get("rooms", room, "messages", limit=PAGE, **query)
            except RefusedError:  # Lucy has been removed since
                break
            for event in page["chunk"]:
                if is_arrival(event, self._me):
                    return events[::-1]
                events.append(event)
            position = "" if page.get("end") == position else string(page, "end")
        return events[::-1]

    async def _read(self, room: str, event: Json, *, is_group: bool) -> None:
        if opened := self._encryption.decrypt(room, event):
            await self._hand_on(room, opened, is_group)
        elif self._may_tell(sealed := Sealed(room=room, sender=event["sender"], is_group=is_group)):
            await self._wait_for_key(event, sealed)
        elif room in self._saved.on_trial and len(self._saved.sealed) < MOST_SEALED:
            await self._wait_for_key(event, sealed)  # it may be a code

    async def _wait_for_key(self, event: Json, sealed: Sealed) -> None:
        if len(self._saved.sealed) >= MOST_SEALED:
            await self._give_up(event, sealed)
        else:
            self._saved.sealed[event["event_id"]] = sealed
            self._waiting[event["event_id"]] = event, anyio.current_time() + KEY_PATIENCE

    async def _retry(self, id: str, sealed: Sealed) -> None:
        if id not in self._waiting:
            self._waiting[id] = (
                await self._event(sealed.room, id),
                anyio.current_time() + KEY_PATIENCE,
            )
        event, deadline = self._waiting[id]
        if event and (opened := self._encryption.decrypt(sealed.room, event)):
            await self._hand_on(sealed.room, opened, sealed.is_group)
        elif event and anyio.current_time() < deadline:
            return
        elif event:
            await self._give_up(event, sealed)
        del self._saved.sealed[id], self._waiting[id]

    async def _give_up(self, event: Json, sealed: Sealed) -> None:
        """In a group it may not have been meant for Lucy, so it is said once for each key."""
        log.warning("chat.undecrypted")
        if self._may_tell(sealed):
            key = string(part(event, "content"), "session_id") if sealed.is_group else ""
            await self._tell(key or event["event_id"], sealed)

    def _may_tell(self, sealed: Sealed) -> bool:
        role = self._host.role(sealed.sender)
        return bool(role == "owner" or self._host.role(sealed.room) if sealed.is_group else role)

    async def _hand_on(self, room: str, event: Json, is_group: bool) -> None:
        members, said = self._rooms.get(room, Room()).members, part(event, "content")
        seconds = min(max(event["origin_server_ts"], 0) / 1000, 2**32)
        received = Received(
            id=event["event_id"],
            room=room,
            sender=event["sender"],
            name=members.get(event["sender"], ""),
            time=datetime.fromtimestamp(seconds, UTC),
            is_group=is_group,
        )
        if content.is_new_message(event):
            text, name = content.words(said), members.get(self._me, "")
            is_addressed = is_group and (
                content.mentions(said, self._me, name)
                or bool(await self._own_post(room, content.replied_to(said)))
            )
            received = replace(
                received,
                text=content.without_mention(text, self._me, name) if is_group else text,
                files=content.files_in(said, self._api),
                thread=content.thread_of(said),
                is_addressed=is_addressed,
            )
        elif (reaction := content.reaction_in(event)) and self._host.role(
            received.sender
        ) == "owner":
            command = await self._command(room, *reaction, is_group=is_group)
            received = replace(received, text=command, is_addressed=True)
        if received.text.strip() or received.files:
            await self._host.take(received)

    async def _command(self, room: str, on: str, emoji: str, *, is_group: bool) -> str:
        post = await self._own_post(room, on)
        if emoji in content.STOP_SIGNS and (post or not is_group):
            return "/stop"
        opened = self._encryption.decrypt(room, post)
        return string(part(opened, "content", content.BUTTONS), emoji)

    async def _own_post(self, room: str, id: str) -> Json:
        event = await self._event(room, id)
        return event if event.get("sender") == self._me else {}

    async def _event(self, room: str, id: str) -> Json:
        """Empty if there is none."""
        if not (id.startswith("$") and id.isascii() and len(id) <= 255):
            return {}
        try:
            return part(await self._api.get("rooms", room, "event", id))
        except RefusedError:
            return {}
