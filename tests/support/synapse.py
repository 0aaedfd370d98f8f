"""A real Synapse on loopback that contacts nothing, and people's phones to talk to it with."""

import base64
import hmac
import io
import itertools
import json
import os
import secrets
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import httpx
import nio
from nio.crypto import decrypt_attachment
from nio.store import SqliteMemoryStore

from tests.support.brokers import Server
from tests.support.needs import free_port, lacking

PASSWORD = "s3cret/w@rd"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PYTHON = CACHE / "lucy-ci/synapse/bin/python"  # see .ci/run
ENCRYPTION = {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}


class Synapse(Server):
    def __init__(self, folder):
        if not PYTHON.exists():
            lacking("Synapse")
        self.folder, self.port, self.env = folder, free_port(), {}
        self.address = f"http://127.0.0.1:{self.port}"
        self._numbers = itertools.count()
        self.command = self.prepare()

    def prepare(self):
        ample = {"per_second": 1000, "burst_count": 1000}
        listener = {"port": self.port, "bind_addresses": ["127.0.0.1"], "type": "http"}
        seed = base64.b64encode(secrets.token_bytes(32)).decode().rstrip("=")
        config = {
            "server_name": "localhost",
            "listeners": [listener | {"resources": [{"names": ["client"]}]}],
            "database": {"name": "sqlite3", "args": {"database": f"{self.folder}/synapse.db"}},
            "media_store_path": f"{self.folder}/media",
            "max_upload_size": "1M",
            "signing_key": f"ed25519 a {seed}",
            "macaroon_secret_key": "macaroon",
            "registration_shared_secret": "shared",
            "log_config": self.write("log.json", json.dumps({"version": 1})),
            "federation_domain_whitelist": [],
            "send_federation": False,
            "trusted_key_servers": [],
            "url_preview_enabled": False,
            "report_stats": False,
            "push": {"enabled": False},
            "presence": {"enabled": False},
            "bcrypt_rounds": 4,
            "enable_registration": True,
            "enable_registration_without_verification": True,
            "rc_login": {"address": ample, "account": ample, "failed_attempts": ample},
            "rc_invites": {"per_room": ample, "per_user": ample, "per_issuer": ample},
            "rc_joins": {"local": ample},
        }
        limits = ("message", "registration", "joins_per_room", "room_creation", "media_create")
        config |= {f"rc_{name}": ample for name in limits}
        file = self.write("synapse.json", json.dumps(config))
        return [PYTHON, "-m", "synapse.app.homeserver", "-c", file]

    def call(self, method, path, token=None, **body):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        url = self.address + (path if path.startswith("/") else f"/_matrix/client/v3/{path}")
        response = httpx.request(
            method, url, json=body or None, headers=headers, timeout=120, trust_env=False
        )
        assert response.is_success, response.text
        return response.json()

    def register(self, name):
        """The id of a new account, which has no device yet."""
        account = {"username": f"{name}{next(self._numbers)}", "password": PASSWORD}
        auth = {"type": "m.login.dummy"}
        return self.call("POST", "register", auth=auth, inhibit_login=True, **account)["user_id"]

    def sign_in(self, user):
        """The access token of a new device."""
        who = {"identifier": {"type": "m.id.user", "user": user}, "password": PASSWORD}
        return self.call("POST", "login", type="m.login.password", **who)["access_token"]

    def slow_down(self, user, per_second):
        """Before the user's first message, since the limit is cached."""
        path, name = "/_synapse/admin/v1", f"admin{next(self._numbers)}"
        nonce = self.call("GET", f"{path}/register")["nonce"]
        mac = hmac.new(b"shared", f"{nonce}\0{name}\0{PASSWORD}\0admin".encode(), "sha1")
        account = {"username": name, "password": PASSWORD, "admin": True, "mac": mac.hexdigest()}
        token = self.call("POST", f"{path}/register", nonce=nonce, **account)["access_token"]
        limit = {"messages_per_second": per_second, "burst_count": 1}
        self.call("POST", f"{path}/users/{user}/override_ratelimit", token, **limit)

    def entry(self, user, **more):
        about = {"homeserver": self.address, "user": user, "password": PASSWORD}
        return {"service": "matrix"} | about | more

    @asynccontextmanager
    async def phone(self, name):
        """Of a new account, or another of an existing one if `name` is its id."""
        user = name if name.startswith("@") else self.register(name)
        config = nio.AsyncClientConfig(store=SqliteMemoryStore, max_timeout_retry_wait_time=1)
        client = nio.AsyncClient(self.address, user, config=config)
        try:
            await client.login(PASSWORD)
            await client.keys_upload()
            yield Phone(client)
        finally:
            await client.close()


class Phone:
    """It syncs only when asked to, so that an idle one costs nothing."""

    def __init__(self, client):
        self.client, self.id = client, client.user_id
        self.events = {}

    async def sync(self, wait=0):
        everything = {"room": {"timeline": {"limit": 500}}}
        response = await self.client.sync(wait, everything)
        if isinstance(response, nio.SyncResponse):
            for room, news in response.rooms.join.items():
                self.events |= {event.event_id: (room, event) for event in news.timeline.events}
        if self.client.should_upload_keys:
            await self.client.keys_upload()
        if self.client.should_query_keys:
            await self.client.keys_query()

    async def until(self, condition, patience=90):
        with anyio.fail_after(patience):
            while not (found := condition()):
                await self.sync(300)
        return found

    async def open(self, *users, encrypted=True):
        """A new room, to which the users are invited."""
        state = [ENCRYPTION] if encrypted else []
        made = await self.client.room_create(
            invite=users, is_direct=len(users) == 1, initial_state=state
        )
        await self.until(lambda: made.room_id in self.client.rooms)
        return made.room_id

    async def chat_with(self, user, *others, encrypted=True):
        room = await self.open(user, *others, encrypted=encrypted)
        await self.until(lambda: self.has_joined(room, user))
        return room

    async def join(self, room):
        await self.client.join(room)
        await self.until(lambda: room in self.client.rooms)

    def has_joined(self, room, user):
        member = self.client.rooms[room].users.get(user)
        return bool(member and not member.invited)

    async def put(self, room, content, type="m.room.message"):
        await self.sync()
        sent = await self.client.room_send(room, type, content, ignore_unverified_devices=True)
        assert isinstance(sent, nio.RoomSendResponse), sent
        return sent.event_id

    async def say(self, room, text, **more):
        return await self.put(room, {"msgtype": "m.text", "body": text} | more)

    async def say_without_key(self, room, text):
        """Returns the to-device messages that carry the key."""
        client, olm = self.client, self.client.olm
        await client.joined_members(room)
        await self.sync()
        if missing := client.get_missing_sessions(room):
            await client.keys_claim(missing)
        olm.create_outbound_group_session(room)
        _, key = olm.share_group_session(room, list(client.rooms[room].users), True, True)
        olm.outbound_group_sessions[room].mark_as_shared()
        await self.say(room, text)
        client.invalidate_outbound_session(room)
        return key

    async def ask(self, room, user, text, **more):
        before = len(self.heard(room, user))
        await self.say(room, text, **more)
        return (await self.hears(room, user, before + 1))[before]

    async def mention(self, room, user, text):
        return await self.say(room, text, **{"m.mentions": {"user_ids": [user]}})

    async def react(self, room, event, key):
        relation = {"rel_type": "m.annotation", "event_id": event, "key": key}
        return await self.put(room, {"m.relates_to": relation}, "m.reaction")

    async def attach(self, room, name, data, msgtype="m.file", **more):
        encrypted = self.client.rooms[room].encrypted
        stored, keys = await self.client.upload(
            io.BytesIO(data), encrypt=encrypted, filesize=len(data)
        )
        url = {"url": stored.content_uri}
        where = {"file": keys | url} if encrypted else url
        return await self.put(room, {"msgtype": msgtype, "body": name} | where | more)

    async def download(self, content):
        file = content.get("file")
        data = (await self.client.download((file or content)["url"])).body
        if not file:
            return data
        return decrypt_attachment(data, file["key"]["k"], file["hashes"]["sha256"], file["iv"])

    def heard(self, room, sender):
        """Their messages so far. One that this phone cannot decrypt fails the test."""
        theirs = [e for r, e in self.events.values() if r == room and e.sender == sender]
        assert not any(isinstance(event, nio.MegolmEvent) for event in theirs)
        return [event for event in theirs if event.source["type"] == "m.room.message"]

    async def hears(self, room, sender, count=1):
        await self.until(lambda: len(self.heard(room, sender)) >= count)
        return [event.body for event in self.heard(room, sender)]


def configure(home, *entries):
    """Write the home's configuration: one `[[chats]]` entry for each dict."""
    home.create()
    lines = ("".join(f"{k} = {json.dumps(v)}\n" for k, v in entry.items()) for entry in entries)
    home.config.write_text("".join(f"[[chats]]\n{entry}\n" for entry in lines))
