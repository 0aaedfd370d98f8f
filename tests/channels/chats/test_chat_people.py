"""Who gets into a chat, and which agent they reach."""

from contextlib import asynccontextmanager
from datetime import timedelta

import anyio
import pytest

from lucy.channels.chats.chat import Download
from lucy.errors import StorageError
from lucy.service.chats.people import ChatPeople
from tests.support.daemon import RpcError

pytestmark = pytest.mark.anyio


def stored(home):
    return b"".join(file.read_bytes() for file in home.path.rglob("*.db*"))


async def test_each_reaches_their_own_agent_and_a_stranger_reaches_none(chat, start, provider):
    async def never():
        raise AssertionError("A stranger's file was fetched.")

    async with start() as lucy:
        chat.write("66", "Who is there?", files=(Download(name="a.txt", fetch=never),))
        chat.write("66", "/start")
        chat.write("66", "Speak!", group="-5", is_addressed=True)
        chat.write("2", "Speak!", group="-5", is_addressed=True)
        await chat.taken()
        assert not provider.requests and lucy.home.agents() in ([], ["main"])

        await lucy.send("My safe is behind the mirror.")
        assert await chat.ask("1", "And the key is under the mat.") == "OK."
        assert "mirror" in provider.turns[-1].text

        await chat.ask("2", "I am Ann.", name="Ann")
        await chat.ask("3", "Where is the safe, and who is here?")
        assert not any(word in provider.turns[-1].text for word in ("mirror", "the mat", "Ann"))

        await chat.ask("1", "We meet at the quarry.", group="-5", name="Olga")
        chat.write("66", "Mere chatter.", group="-5")
        await chat.ask("66", "Where is the safe?", group="-5", name="Olga")
        seen = provider.turns[-1].text
        assert "[From Olga (1)]" in seen and "[From Olga (66)]" in seen
        assert "mirror" not in seen and "chatter" not in seen
        assert not any("quarry" in hit for hit in await lucy.search("quarry"))
        assert lucy.home.agents() == ["main", "telegram-2", "telegram-3", "telegram-group--5"]

        turns = len(provider.turns)
        assert "Only my owner" in await chat.ask("2", "/tasks")
        assert "private chat" in await chat.ask("1", "/tasks", group="-5")
        assert "no open tasks" in await chat.ask("1", "!tasks")
        assert "not stored" in await chat.ask("1", "/forget hunter2")
        assert "not stored" in await chat.ask("2", "/forget hunter2")
        assert "silent" in await chat.ask("1", "/leave", group="-5")
        chat.write("66", "Still there?", group="-5", is_addressed=True)
        await chat.taken()
        assert len(provider.turns) == turns and not chat.posts["66"]
    assert b"hunter2" not in stored(lucy.home)


async def test_a_code_lets_one_person_in_until_they_are_revoked(chat, start, provider, clock):
    async with start() as lucy:

        async def code(**params):
            return (await lucy.call("pair.code", **params))["code"]

        old = await code(minutes=1)
        clock.advance(minutes=2)
        mine, theirs, shown, kept = (
            await code(),
            await code(role="guest"),
            await code(),
            await code(),
        )
        assert "paired" in await chat.ask("10", f"/start {mine}", name="Me")
        assert "paired" in await chat.ask("20", f"Here: {theirs.lower()}")
        assert "already" in await chat.ask("10", await code(role="guest"))
        chat.write("66", shown, group="-5")
        for guess in (mine, old, shown, "lucy-22222-22222", "lucy-22222-22223", kept):
            chat.write("66", guess)
        await chat.taken()
        assert "paired" in await chat.ask("11", kept)
        assert not chat.posts["66"] and not provider.requests
    assert mine.encode() not in stored(lucy.home)

    async with start() as lucy:
        people = {one["id"]: one["role"] for one in (await lucy.call("pair.list"))["people"]}
        assert (people["10"], people["20"], "66" in people) == ("owner", "guest", False)
        await lucy.send("I keep bees.")
        await chat.ask("10", "What do I keep?")
        assert "bees" in provider.turns[-1].text
        await lucy.call("pair.revoke", id="10")
        chat.write("10", "And now?")
        await chat.taken()
        assert len(provider.turns) == 2
        with pytest.raises(RpcError, match=r"config\.toml"):
            await lucy.call("pair.revoke", id="1")


async def test_the_settings_replace_a_pairing_and_a_name_can_be_forgotten(
    chat, start, home, monkeypatch
):
    def failing(*_):
        raise StorageError("The file is locked.")

    monkeypatch.setattr("lucy.service.chats.intake.MOST_TRIES", 1)
    async with start() as lucy:
        for id, name in (("2", ""), ("10", ""), ("11", "Zelda Quartermain")):
            await chat.ask(id, (await lucy.call("pair.code"))["code"], name=name)
        assert not lucy.daemon.store.chats.pairing("telegram", "2")
        assert (await lucy.call("forget", text="Quartermain", erase=True))["traces"] == []

        elsewhere, _ = await lucy.daemon.people.invite("owner", "matrix", timedelta(minutes=5))
        chat.write("66", elsewhere, group="-5")
        monkeypatch.setattr(ChatPeople, "redeem", failing)
        chat.write("66", "lucy-22222-22222")
        await chat.taken()
        await chat.ask("1", "/help")
        assert not chat.posts["66"] and not lucy.daemon.people.is_pairing("matrix")
    assert b"Quartermain" not in stored(home)

    home.config.write_text(home.config.read_text().replace('"3"', '"10"'))
    async with start() as lucy:
        assert [(one.id, one.role) for one in lucy.daemon.store.chats.pairings()] == [
            ("11", "owner")
        ]


async def test_a_code_comes_once_its_chat_has_connected(chat, start):
    @asynccontextmanager
    async def slowly(*_):
        await anyio.sleep(0.3)
        yield chat

    chat.connect = slowly
    async with start() as lucy:
        [status] = (await lucy.call("pair.code"))["chats"]
        assert (status["account"], status["problem"]) == ("@lucy", None)
