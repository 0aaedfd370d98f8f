"""Matrix, against a real Synapse."""

import base64
import hmac
import os
import shutil
import subprocess
import sys
import tarfile
from contextlib import asynccontextmanager
from types import SimpleNamespace

import anyio
import pytest
from Crypto.Cipher import AES
from Crypto.Hash import SHA256
from Crypto.Protocol.KDF import HKDF

from lucy import tool
from lucy.channels.chats.chat import Post, Upload, check
from lucy.channels.chats.formatted import Formatted
from lucy.channels.chats.matrix import MatrixChat, connect, signing
from lucy.errors import LucyError
from lucy.settings.chats.matrix import MatrixSettings
from tests.support.daemon import until
from tests.support.provider import Reply, call
from tests.support.synapse import PASSWORD, Synapse, configure

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


@pytest.fixture(scope="module")
def synapse(tmp_path_factory):
    server = Synapse(tmp_path_factory.mktemp("synapse"))
    server.start()
    yield server
    server.close()


@pytest.fixture
def bot(synapse):
    return synapse.register("lucy")


@pytest.fixture
async def ann(synapse, bot, home, provider):
    """The owner. The model repeats the last line that it was sent."""
    provider.default = lambda request: f"Heard {request.last.splitlines()[-1]}"
    async with synapse.phone("ann") as phone:
        configure(home, synapse.entry(bot, owners=[phone.id]))
        yield phone


@pytest.fixture
def connected(start):
    @asynccontextmanager
    async def connected(**settings):
        async with start(**settings) as lucy:
            await until(lambda: not lucy.daemon.chats["matrix"].problem, patience=60)
            yield lucy

    return connected


def keys_of(synapse, phone, user):
    found = synapse.call("POST", "keys/query", phone.client.access_token, device_keys={user: []})
    return found["device_keys"][user], found["self_signing_keys"].get(user, {}).get("keys", {})


def is_signed(synapse, phone, user):
    """Synapse has checked each signature that it keeps."""
    devices, signer = keys_of(synapse, phone, user)
    return [bool(signer.keys() & one["signatures"][user].keys()) for one in devices.values()]


async def test_the_owner_talks_in_an_encrypted_room(synapse, bot, ann, connected, provider, capfd):
    async with connected() as lucy:
        room = await ann.open(bot)
        assert await ann.ask(room, bot, "zebra") == "Heard zebra"  # sent before Lucy has joined

        provider.script(Reply("**Bold** <script>", hang=True), "word " * 1000)
        first = await ann.say(room, "format")
        with anyio.fail_after(30):
            while bot not in ann.client.rooms[room].typing_users:
                await ann.client.sync(300)
        await until(lambda: len(provider.turns) == 2)
        provider.release()
        await ann.hears(room, bot, 2)
        assert ann.heard(room, bot)[1].formatted_body == "<b>Bold</b> &lt;script&gt;"

        edit = {"m.relates_to": {"rel_type": "m.replace", "event_id": first}}
        await ann.say(room, "* edited", **edit)
        await ann.say(room, "from a bot", msgtype="m.notice")
        await ann.put(room, {"msgtype": ["odd"], "body": {}})
        await ann.say(room, "long")
        assert " ".join((await ann.hears(room, bot, 4))[2:]).split() == ["word"] * 1000

        thread = {"rel_type": "m.thread", "event_id": first, "m.in_reply_to": {"event_id": first}}
        quoting = f"> <{bot}> Bold\n\naside"
        assert await ann.ask(room, bot, quoting, **{"m.relates_to": thread}) == "Heard aside"
        assert ann.heard(room, bot)[-1].source["content"]["m.relates_to"]["event_id"] == first
        assert len(provider.turns) == 4 and "> <@" not in provider.turns[-1].text

        async with synapse.phone(ann.id) as laptop:  # a new device gets a key too
            await laptop.sync()
            laptop.events.clear()
            await laptop.say(room, "laptop")
            assert await laptop.hears(room, bot) == ["Heard laptop"]

    assert all(event.decrypted for event in ann.heard(room, bot))
    assert is_signed(synapse, ann, bot) == [True]
    assert not any(path.stat().st_mode & 0o077 for path in lucy.home.path.glob("chats/**/*"))
    logged = "".join(capfd.readouterr())
    assert "chat.connected" in logged
    assert not any(word in logged for word in ("zebra", PASSWORD, "syt_"))


async def test_it_takes_the_whole_backlog_once_and_no_history(
    synapse, bot, ann, connected, provider, monkeypatch
):
    monkeypatch.setattr("lucy.channels.chats.matrix.listener.PAGE", 20)
    early = await ann.open(bot, encrypted=False)
    await ann.say(early, "before the set-up")
    async with connected():
        room = await ann.chat_with(bot)
        await ann.until(lambda: ann.has_joined(early, bot))

    later = await ann.open(encrypted=False)
    await ann.say(later, "before the invitation")
    invite = {"membership": "invite", "is_direct": True}
    await ann.client.room_put_state(later, "m.room.member", invite, bot)
    await ann.say(later, "invited")
    for number in range(60):
        await ann.say(room, f"<{number}>")

    # Each reply's first confirmation is lost, so that it is sent again.
    send, tried = MatrixChat.send, set()

    async def unconfirmed(self, post):
        await send(self, post)
        if post.id not in tried and post.room == later:
            tried.add(post.id)
            raise TimeoutError

    monkeypatch.setattr(MatrixChat, "send", unconfirmed)
    async with connected() as lucy:
        await ann.until(lambda: "Heard <59>" in [event.body for event in ann.heard(room, bot)])
        synapse.stop()
        await anyio.to_thread.run_sync(synapse.start)
        await ann.say(later, "restarted")
        assert await ann.hears(later, bot, 2) == ["Heard invited", "Heard restarted"]
        seen = provider.turns[-1].text

    assert [seen.count(f"\n<{number}>") for number in range(60)] == [1] * 60
    assert sorted(range(60), key=lambda number: seen.index(f"\n<{number}>")) == list(range(60))
    assert "before the" not in seen and not ann.heard(early, bot)
    assert len(keys_of(synapse, ann, bot)[0]) == 1

    backup = lucy.home.path.parent / "backup.tgz"
    for command in (["backup", backup], ["restore", "--replace", backup]):
        subprocess.run([sys.executable, "-m", "lucy", *command], check=True, capture_output=True)
    with tarfile.open(backup) as archive:
        assert not any(name.startswith("chats") for name in archive.getnames())
    assert list(lucy.home.path.glob("chats/matrix/*/keys-*.db"))


async def test_a_late_key_is_waited_for_and_a_missing_one_is_reported(
    synapse, bot, ann, connected, provider, monkeypatch
):
    async with connected():
        room = await ann.chat_with(bot)
        key = await ann.say_without_key(room, "late")
        assert await ann.ask(room, bot, "prompt") == "Heard prompt"

    monkeypatch.setattr("lucy.channels.chats.matrix.listener.KEY_PATIENCE", 3)
    path = "sendToDevice/m.room.encrypted"
    synapse.call("PUT", f"{path}/1", ann.client.access_token, messages={bot: {"*": {"a": 1}}})
    synapse.call("PUT", f"{path}/2", ann.client.access_token, **key)
    async with connected():
        assert (await ann.hears(room, bot, 2))[1] == "Heard late"
        await ann.say_without_key(room, "never")
        assert "could not decrypt" in (await ann.hears(room, bot, 3))[2]

        # A device that was signed out is replaced, and the new one is signed.
        token = synapse.sign_in(bot)
        synapse.call("POST", "logout/all", token)
        with anyio.fail_after(60):
            while is_signed(synapse, ann, bot) != [True]:
                await ann.say(room, "wake", msgtype="m.notice")
                await anyio.sleep(0.5)
        assert await ann.ask(room, bot, "again") == "Heard again"
    assert len(provider.turns) == 3


async def test_a_stranger_is_ignored_and_a_newcomer_can_pair(
    synapse, bot, ann, connected, provider, monkeypatch
):
    monkeypatch.setattr("lucy.channels.chats.matrix.invitations.TRIAL_GRACE", 0.5)
    async with synapse.phone("new") as new, synapse.phone("eve") as eve, connected() as lucy:
        theirs, eves, party = await new.open(bot), await eve.open(bot), await eve.open(bot, new.id)
        await eve.say(eves, "Anyone there?")
        assert await ann.ask(await ann.open(bot), bot, "mine") == "Heard mine"
        await eve.sync()
        assert not eve.has_joined(eves, bot)

        code = (await lucy.call("pair.code", role="guest"))["code"]
        await eve.until(lambda: eve.has_joined(eves, bot))
        assert "paired" in await new.ask(theirs, bot, code)
        assert await new.ask(theirs, bot, "guest") == "Heard guest"
        assert "mine" not in provider.turns[-1].text

        await eve.until(lambda: bot not in eve.client.rooms[eves].users)
        assert not eve.heard(eves, bot) and not eve.has_joined(party, bot)
        assert await new.ask(theirs, bot, "still") == "Heard still"
    assert len(provider.turns) == 3


async def test_a_third_person_makes_a_room_a_group(synapse, bot, ann, connected, provider):
    async with synapse.phone("bob") as bob, connected() as lucy:
        room = await ann.chat_with(bot)
        provider.script(Reply("The safe is behind the mirror.", hang=True))
        await ann.say(room, "Where is my safe?")
        await until(lambda: provider.turns)
        await ann.client.room_invite(room, bob.id)
        async with lucy.connect() as terminal:
            await terminal.call("subscribe")
            provider.release()
            assert "mirror" in (await terminal.event("message"))["text"]

        await bob.join(room)
        await ann.say(room, "chatter")
        await ann.mention(room, bot, f"{bot}: hello")
        assert await bob.hears(room, bot) == ["Heard hello"]
        answer = {"m.in_reply_to": {"event_id": bob.heard(room, bot)[0].event_id}}
        assert await bob.ask(room, bot, "and me", **{"m.relates_to": answer}) == "Heard and me"
        seen = provider.turns[-1].text
        assert bob.id in seen and "safe" not in seen and "chatter" not in seen

        group = await ann.chat_with(bot, bob.id, encrypted=False)
        await bob.join(group)
        await bob.mention(group, bot, "invited by the owner")
        assert await bob.hears(group, bot) == ["Heard invited by the owner"]


async def test_reactions_approve_and_stop_under_a_rate_limit(
    synapse, bot, ann, connected, provider, add_tools, home
):
    rung = []

    @tool
    async def ring() -> str:
        """Ring the bell."""
        rung.append(True)
        return "Rung."

    add_tools(ring)
    with home.config.open("a") as config:
        config.write('[[permissions]]\ntool = "ring"\naction = "ask"\n')
    synapse.slow_down(bot, 2)
    async with connected():
        room = await ann.chat_with(bot)
        provider.script(call("ring"))
        await ann.say(room, "Ring it.")

        def offers():
            return [event for _, event in ann.events.values() if hasattr(event, "reacts_to")]

        await ann.until(lambda: len(offers()) == 2)
        assert [one.key for one in offers()] == ["👍", "👎"] and not rung
        await ann.react(room, offers()[0].reacts_to, "👍🏽")
        await ann.until(lambda: rung)

        provider.default = lambda request: Reply("OK.", hang="Think" in request.last)
        slow = await ann.say(room, "Think hard.")
        await until(lambda: "Think" in provider.turns[-1].last)
        await ann.react(room, slow, "🛑")
        await ann.until(lambda: "Stopped." in [event.body for event in ann.heard(room, bot)])


@pytest.mark.parametrize("encrypted", [True, False])
async def test_files_go_both_ways(synapse, bot, ann, home, encrypted):
    taken, photo = [], os.urandom(50_000)

    async def take(received):
        taken.append(received)

    host = SimpleNamespace(take=take, role=lambda _: "owner", is_pairing=lambda: False)
    settings = MatrixSettings(**synapse.entry(bot))
    async with connect(settings, home.chat("matrix")) as chat, anyio.create_task_group() as tasks:
        tasks.start_soon(chat.listen, host)
        room = await ann.chat_with(bot, encrypted=encrypted)
        await ann.attach(room, "Who is this?", photo, "m.image", filename="cat.png")
        await until(lambda: taken)
        [file] = taken[0].files
        assert (taken[0].text, file.name, await file.fetch()) == ("Who is this?", "cat.png", photo)

        files = Upload("dog.png", "image/png", photo), Upload("big.txt", "text/plain", photo * 21)
        about = {"thread": None, "follows": None, "is_answer": True, "is_owners": True}
        text = Formatted.literal("Here.")
        await chat.send(Post(id="1", room=room, person=ann.id, text=text, files=files, **about))
        said = await ann.hears(room, bot, 3)
        assert said[:2] == ["Here.", "dog.png"] and "refused big.txt" in said[2]
        content = ann.heard(room, bot)[1].source["content"]
        assert content["msgtype"] == "m.image" and ("file" in content) == encrypted
        assert await ann.download(content) == photo
        tasks.cancel_scope.cancel()


def sealed_with(key, name, secret):
    """As the specification's secret storage has it. Returns the recovery key too."""
    cipher_key, mac_key = HKDF(key, 32, bytes(32), SHA256, 2, name.encode())
    data = AES.new(cipher_key, AES.MODE_CTR, nonce=b"", initial_value=7).encrypt(secret)
    parts = {
        "iv": (7).to_bytes(16),
        "ciphertext": data,
        "mac": hmac.digest(mac_key, data, "sha256"),
    }
    number, letters = int.from_bytes(b"\x8b\x01" + key + b"\0"), ""
    while number:
        number, digit = divmod(number, 58)
        letters = signing._BASE58[digit] + letters
    return {name: base64.b64encode(value).decode() for name, value in parts.items()}, letters


async def test_a_token_and_a_recovery_key_and_what_the_doctor_says(
    synapse, bot, ann, connected, home
):
    async def doctor(**keys):
        try:
            return await check(MatrixSettings(**synapse.entry(bot) | keys), home)
        except LucyError as error:
            return str(error)

    assert await doctor() == bot and not home.chat("matrix").exists()
    assert "Check `user` and `password`" in await doctor(password="wrong")
    assert "Get a new one" in await doctor(password=None, token="wrong")
    assert "belongs to" in await doctor(password=None, token=ann.client.access_token)

    token, seed = synapse.sign_in(bot), os.urandom(32)
    assert len(synapse.call("GET", "devices", token)["devices"]) == 1  # the doctor left none
    master, signer = signing.SigningKey(os.urandom(32)), signing.SigningKey(seed)
    identity = {
        "master_key": master.described(bot, "master"),
        "self_signing_key": master.signed(bot, signer.described(bot, "self_signing")),
    }
    synapse.call("POST", "keys/device_signing/upload", token, **identity)
    sealed, recovery_key = sealed_with(os.urandom(32), signing.SECRET, base64.b64encode(seed))
    synapse.call("PUT", f"user/{bot}/account_data/{signing.SECRET}", token, encrypted={"k": sealed})
    assert "made elsewhere" in await doctor()
    assert "does not open" in await doctor(recovery_key="EsTc wrong")

    entry = synapse.entry(bot, owners=[ann.id], token=token, recovery_key=recovery_key)
    del entry["password"]
    configure(home, entry)
    async with connected():
        assert await doctor(password=None, token=token) == bot
        assert await ann.ask(await ann.open(bot), bot, "token") == "Heard token"
    assert is_signed(synapse, ann, bot) == [True]

    shutil.rmtree(home.chat("matrix"))
    assert "already has encryption keys" in await doctor(password=None, token=token)
