"""Which invitations are accepted. The rest stay unanswered, as with an account that nobody uses."""

import time
from contextlib import suppress

import anyio

from lucy.channels.chats.chat import Host
from lucy.channels.chats.matrix.api import Api, RefusedError, part, string
from lucy.channels.chats.matrix.rooms import Room, change
from lucy.channels.chats.matrix.saved import Invitation, Saved
from lucy.errors import LucyError
from lucy.model.messages import Json

MOST_KEPT = 100  # of those that were not accepted
RECENT = 86400  # seconds. A stranger whose invitation is older has not come to pair
LOOK_EVERY, RETRY_AFTER = 2, 30
TRIAL_GRACE = 10  # seconds that a room is kept after pairing ends, for a code that is on its way


def note_invitations(news: Json, me: str, saved: Saved) -> None:
    rooms = part(news, "rooms")
    for room in (*part(rooms, "join"), *part(rooms, "leave")):
        saved.invitations.pop(room, None)
    for room, about in part(rooms, "invite").items():
        events = [part(event) for event in part(about, "invite_state").get("events", ())]
        # The inviter's server chooses what comes first. The homeserver adds the real one last.
        if invite := next((one for one in reversed(events) if change(one, me)), None):
            names = (part(one, "content") for one in events if one.get("type") == "m.room.name")
            saved.invitations[room] = Invitation(
                by=string(invite, "sender"),
                is_direct=part(invite, "content").get("is_direct") is True,
                name=string(next(names, {}), "name")[:100],
                seen=time.time(),
            )


class Invitations:
    def __init__(self, api: Api, saved: Saved, rooms: dict[str, Room], host: Host) -> None:
        self._api = api
        self._saved = saved
        self._rooms = rooms
        self._host = host
        self._news = anyio.Event()
        self._resting: dict[str, float] = {}  # rooms whose server failed, and until when
        self._pairing_seen = anyio.current_time()

    def wake(self) -> None:
        self._news.set()

    async def run(self) -> None:
        """It keeps looking while any is open, since a code may be made at any time."""
        saved = self._saved
        while True:
            self._news = anyio.Event()
            if self._host.is_pairing():
                self._pairing_seen = anyio.current_time()
            for room, invitation in list(saved.invitations.items()):
                if self._resting.get(room, 0) <= anyio.current_time():
                    await self._consider(room, invitation)
            strangers = [room for room, one in saved.invitations.items() if not self._knows(one.by)]
            for room in strangers[:-MOST_KEPT]:
                del saved.invitations[room]
            if anyio.current_time() > self._pairing_seen + TRIAL_GRACE:
                for room in list(saved.on_trial):
                    await self._end_trial(room)
            with anyio.move_on_after(LOOK_EVERY if saved.invitations or saved.on_trial else None):
                await self._news.wait()

    async def _consider(self, room: str, invitation: Invitation) -> None:
        host, saved = self._host, self._saved
        if not invitation.is_direct:
            if not await host.let_in(room, invitation.by, invitation.name):
                return
        elif not self._knows(invitation.by):
            if not (time.time() - invitation.seen < RECENT and host.is_pairing()):
                return
            saved.on_trial.add(room)
            saved.save()
        try:
            with suppress(RefusedError):  # it was withdrawn
                await self._api.post("rooms", room, "join")
        except LucyError:
            self._resting[room] = anyio.current_time() + RETRY_AFTER
            return
        saved.invitations.pop(room, None)
        saved.save()

    async def _end_trial(self, room: str) -> None:
        if not any(map(self._knows, self._rooms.get(room, Room()).members)):
            with suppress(RefusedError):
                await self._api.post("rooms", room, "leave")
        self._saved.on_trial.discard(room)
        self._saved.save()

    def _knows(self, person: str) -> bool:
        return bool(self._host.role(person))
