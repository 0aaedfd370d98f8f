"""End-to-end encryption, by nio's Olm machine.

nio's client is not used around it. That client publishes keys before it has saved them, and counts
a room's key as shared when sending it failed, so a crash or an outage would lose messages.
"""

import secrets
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import anyio
from nio import (
    DummyMessage,
    KeysClaimResponse,
    KeysQueryResponse,
    KeysUploadResponse,
    MegolmEvent,
    ToDeviceEvent,
)
from nio.crypto import Olm
from nio.store import SqliteStore

from lucy.channels.chats.matrix.api import Api, part, string
from lucy.errors import LucyError
from lucy.model.messages import Json

ENCRYPTED = "m.room.encrypted"
Device = tuple[str, str]  # a user, and an id of theirs


class Encryption:
    def __init__(self, api: Api, olm: Olm) -> None:
        self._api = api
        self._olm = olm
        self._lock = anyio.Lock()
        self._readers: dict[str, set[Device]] = {}  # by room, those who have its present key

    @property
    def fingerprint(self) -> str:
        return str(self._olm.account.identity_keys["ed25519"])

    async def publish(self, *, anew: bool = False) -> None:
        """Keeps the server stocked with the one-time keys that others need to reach this device."""
        olm = self._olm
        if anew:
            olm.account.shared = False
        if olm.should_upload_keys:
            keys = olm.share_keys()
            olm.save_account()
            stored = await self._api.post("keys", "upload", body=keys)
            count = part(stored, "one_time_key_counts").get("signed_curve25519", 0)
            olm.handle_response(KeysUploadResponse(0, count))

    async def follow(self, news: Json) -> None:
        """Takes a sync's keys, which are on disk before the next sync lets the server drop them."""
        olm = self._olm
        async with self._lock:
            events = part(news, "to_device").get("events", ())
            if sealed := [event for event in events if event.get("type") == ENCRYPTED]:
                with olm.store.database.atomic():  # each can be decrypted only once
                    for event in sealed:
                        self._open(event)
                    olm.save_account()
            for users in part(news, "device_lists").values():
                olm.tracked_users.difference_update(users)
            if (counts := news.get("device_one_time_keys_count")) is not None:
                olm.uploaded_key_count = counts.get("signed_curve25519", 0)
            await self.publish()
            with suppress(LucyError):  # their server's trouble must not stop everyone's messages
                await self._mend()

    def decrypt(self, room: str, event: Json) -> Json | None:
        """None if its key has not come, or it is damaged. A plain event is returned as it is."""
        if event.get("type") != ENCRYPTED or not (content := part(event, "content")):
            return event
        # The sender's key and device are optional now, and nio still requires them.
        session, known = string(content, "session_id"), self._olm.inbound_group_store[room]
        if not (sender_key := next((key for key in known if session in known[key]), None)):
            return None
        whole = event | {"content": {"device_id": ""} | content | {"sender_key": sender_key}}
        try:
            opened = self._olm.decrypt_megolm_event(MegolmEvent.from_dict(whole), room).source
            return event | {"type": opened["type"], "content": opened["content"]}  # never a sender
        except Exception:  # nio and vodozemac have many kinds for bad input
            return None

    async def encrypt(self, room: str, members: Collection[str], content: Json) -> Json:
        """For every device of these members. Whenever those change, the room gets a new key."""
        olm = self._olm
        async with self._lock:
            readers = await self._reach(members)
            if readers != self._readers.get(room) or olm.should_share_group_session(room):
                olm.create_outbound_group_session(room)
                for _, keys in list(olm.share_group_session_parallel(room, list(members), True)):
                    await self._send_to_devices(keys)
                olm.outbound_group_sessions[room].mark_as_shared()
                self._readers[room] = readers
            sealed: Json = olm.group_encrypt(room, {"type": "m.room.message", "content": content})
        return sealed | {key: content[key] for key in content.keys() & {"m.relates_to"}}

    def _open(self, event: Json) -> None:
        with suppress(Exception):  # anyone can send one, and a crash makes one come twice
            self._olm.handle_to_device_event(ToDeviceEvent.parse_event(event))

    async def _reach(self, members: Collection[str]) -> set[Device]:
        """The devices that can be sent a key. Two people wait for each other; a group goes on."""
        olm, failures = self._olm, {}
        if unknown := set(members) - olm.tracked_users:
            request = {"device_keys": dict.fromkeys(unknown, ())}
            found = await self._api.post("keys", "query", body=request)
            failures = part(found, "failures")
            for user, devices in part(found, "device_keys").items():
                if user.partition(":")[2] not in failures:
                    with suppress(Exception):  # one member's bad keys
                        olm.handle_response(KeysQueryResponse({user: devices}, {}))
                    for id, device in olm.device_store[user].items():
                        device.deleted = id not in devices  # nio never takes one back
        failures |= await self._claim(olm.get_missing_sessions(list(members)))
        if failures and len(members) <= 2:
            raise LucyError("The recipient's homeserver does not answer. Lucy keeps trying.")
        devices = (one for user in members for one in olm.device_store.active_user_devices(user))
        return {(one.user_id, one.id) for one in devices if olm.session_store.get(one.curve25519)}

    async def _claim(self, devices: dict[str, list[str]]) -> Json:
        """Opens a session with each. Returns the servers that could not be asked."""
        if not devices:
            return {}
        wanted = {user: dict.fromkeys(ids, "signed_curve25519") for user, ids in devices.items()}
        found = await self._api.post("keys", "claim", body={"one_time_keys": wanted})
        for user, keys in part(found, "one_time_keys").items():
            with suppress(Exception):  # one member's bad keys
                self._olm.handle_response(KeysClaimResponse({user: keys}, {}))
        return part(found, "failures")

    async def _mend(self) -> None:
        """Replaces the sessions in which something could not be decrypted."""
        olm = self._olm
        try:
            if olm.wedged_devices:
                await self._claim(olm.get_users_for_key_claiming())
            for message in olm.outgoing_to_device_messages:
                if isinstance(message, DummyMessage):
                    await self._send_to_devices(message.as_dict())
        finally:
            olm.wedged_devices.clear()
            olm.outgoing_to_device_messages.clear()

    async def _send_to_devices(self, messages: Json) -> None:
        await self._api.put("sendToDevice", ENCRYPTED, secrets.token_hex(16), body=messages)


@contextmanager
def open_encryption(api: Api, user: str, device: str, file: Path) -> Iterator[Encryption]:
    file.touch(mode=0o600)
    store = SqliteStore(user, device, str(file.parent), database_name=file.name)
    with closing(store.database):
        yield Encryption(api, Olm(user, device, store))
