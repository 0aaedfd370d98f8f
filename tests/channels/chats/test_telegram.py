"""Telegram, against the strict stand-in. Set TELEGRAM_API_JSON to check against the API too."""

import pytest

from lucy.channels.chats.chat import Button, Post, RejectedError, UnreachableError, Upload, check
from lucy.channels.chats.markdown import render
from lucy.channels.chats.telegram import connect
from lucy.errors import LucyError
from lucy.settings.schema import check_settings
from lucy.tool_api import tool
from tests.support.daemon import until
from tests.support.provider import call
from tests.support.telegram import BOT, Refusal, Telegram

pytestmark = pytest.mark.anyio
NAME = f"@{BOT['username']}"


@pytest.fixture
def telegram(home, monkeypatch):
    monkeypatch.setattr("lucy.channels.connecting.LONGEST_PAUSE", 0.25)
    with Telegram() as telegram:
        home.create()
        home.config.write_text(telegram.entry(owners=["1"], guests=["2"]))
        yield telegram
        assert not telegram.violations


def entry(telegram, **keys):
    keys = {"service": "telegram", "token": telegram.token, "api_base": telegram.url} | keys
    return check_settings({"chats": [keys]}).chats[0]


async def ask(telegram, sender, text=None, **more):
    sent = telegram.sent[more.get("group") or sender]
    before = len(sent)
    telegram.write(sender, text, **more)
    await until(lambda: len(sent) > before, patience=60)
    return sent[before]


async def test_a_conversation_with_styles_buttons_and_a_group(
    telegram, start, provider, home, add_tools
):
    @tool
    def pay() -> str:
        """Pay a bill."""
        return "Paid."

    add_tools(pay)
    home.config.write_text(home.config.read_text() + '[[permissions]]\ntool="pay"\naction="ask"\n')
    async with start() as lucy:
        provider.script("😀 **Hi** <i>@ann</i>")
        said = await ask(telegram, 1, "Hello.")
        assert (said["text"], said["link_preview_options"]) == (
            "😀 Hi <i>@ann</i>",
            {"is_disabled": True},
        )
        assert [tuple(one.values()) for one in said["entities"]] == [("bold", 3, 2), ("code", 9, 4)]
        assert telegram.called("sendChatAction")
        [status] = (await lucy.call("status"))["chats"]
        assert (status["account"], status["problem"]) == (NAME, None)

        provider.script(call("pay"), "It is paid.")
        question = await ask(telegram, 1, "Pay.")
        telegram.press(66, question, "Deny")
        telegram.press(1, question, "Allow")
        await until(lambda: "It is paid." in telegram.texts(1))
        await until(lambda: telegram.called("editMessageReplyMarkup"))
        assert len(telegram.called("answerCallbackQuery")) == 1
        assert [one["scope"]["chat_id"] for one in telegram.called("setMyCommands")] == [1]

        turns = len(provider.turns)
        telegram.write(1, "Hello, edited.", kind="edited_message")
        telegram.push(checked=False, message={"chat": "unreadable"})
        telegram.write(66, "/start")
        telegram.add_to(-6, by=66)
        telegram.write(66, f"{NAME} hello", group=-6)
        telegram.add_to(-5, by=1)
        chatter = telegram.write(67, "Lunch is at noon.", group=-5)
        telegram.write(66, f"{NAME}_two hello", group=-5)
        topic = {"message_thread_id": 900, "is_topic_message": True}
        said = await ask(
            telegram, 66, f"{NAME}, when?", group=-5, reply_to_message=chatter, **topic
        )
        assert said["message_thread_id"] == 900 and "reply_parameters" in said
        assert provider.turns[-1].last.endswith(
            "when?\n\nIn reply to Person 67:\n> Lunch is at noon."
        )
        await ask(telegram, 67, "Thanks.", group=-5, reply_to_message=said["message"])
        assert (await ask(telegram, 1, f"/stop{NAME}", group=-5))["text"] == "Nothing is running."
        origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Eve"}
        await ask(telegram, 1, "/stop", forward_origin=origin)
        assert provider.turns[-1].last.endswith("Forwarded from Eve:\n> /stop")
        assert len(provider.turns) == turns + 3 and not telegram.sent[66] + telegram.sent[-6]


async def test_limits_outages_and_the_backlog(telegram, start, provider):
    async with start(window=32000) as lucy:
        lines = [f"**Line {n}** of `{n}` " + "😀" * 20 for n in range(110)]
        telegram.per_second = 2
        telegram.blocked.add(2)
        telegram.write(2, "I have blocked you.")
        await until(lambda: telegram.called("sendMessage"))
        provider.script("\n".join(lines))
        telegram.write(1, "Count.")
        await until(lambda: "Line 109" in "".join(telegram.texts(1)))
        assert "\n".join(telegram.texts(1)) == render("\n".join(lines)).plain
        assert len(telegram.sent[1]) > 2
        telegram.per_second = None

        telegram.stop()
        status = lucy.daemon.chats["telegram"]
        await until(lambda: "Cannot reach" in (status.problem or ""))
        telegram.start()
        await ask(telegram, 1, "Back?")
        await until(lambda: not telegram.updates)
    telegram.renumber(7)
    first = telegram.write(1, "While you were down.")
    telegram.push(message=first)
    before = len(provider.turns), len(telegram.sent[1])
    async with start() as lucy:
        await until(lambda: not telegram.updates and len(telegram.sent[1]) > before[1])
        await lucy.settle()
    assert len(provider.turns) == before[0] + 1


@pytest.mark.slow
async def test_files_come_in(telegram, start, provider):
    async with start() as lucy:
        note = telegram.file(b"The boiler code is 4417.", file_name="boiler.txt")
        await ask(telegram, 1, document=note, caption="Keep this.")
        assert "Keep this." in provider.turns[-1].text
        small, large = (telegram.file(data, width=1, height=1) for data in (b"s", b"large"))
        await ask(telegram, 1, photo=[small, large])
        # Real sound would have Whisper downloaded.
        await ask(telegram, 1, voice=telegram.file(b"no sound", duration=1))
        await ask(telegram, 1, document=telegram.file(b"x") | {"file_size": 30 << 20})
        await ask(telegram, 1, document=telegram.file(b""))
        assert len(telegram.called("getFile")) == 4
        store = (await lucy.agent()).store
        names = store.database.all("SELECT name FROM file ORDER BY id")
        assert names[:3] == ["boiler.txt", "photo.jpg", "voice.ogg"]


async def test_the_agent_sends_a_file(telegram, start, provider):
    async with start() as lucy:
        ((await lucy.agent()).deps.workspace / "list.txt").write_text("Eggs.")
        provider.script(call("send_file", path="list.txt"), "There it is.")
        telegram.write(1, "Send me the list.")
        await until(lambda: "There it is." in telegram.texts(1), patience=60)
        assert [one["document"] for one in telegram.sent[1] if "document" in one] == [
            ("list.txt", b"Eggs.")
        ]


async def test_files_go_out_once_each_and_refusals_are_told_apart(telegram, tmp_path):
    def post(id, **more):
        about = {"room": "1", "person": "1", "thread": None, "follows": None, "is_answer": False}
        return Post(id=id, is_owners=True, text=render("**Here.**"), **about | more)

    files = (
        Upload("a.png", "image/png", b"\x89PNG\r\n\0"),
        Upload("ü.txt", "text/plain", b"text"),
        Upload("b.png", "image/png", b"x" * (11 << 20)),
        Upload("c.ogg", "audio/ogg", b"OggS"),
    )
    async with connect(entry(telegram), tmp_path) as chat:
        telegram.refusals["sendDocument"].append(Refusal(502, "Bad Gateway"))
        with pytest.raises(LucyError, match="502"):
            await chat.send(post("1", files=files))
        await chat.send(post("1", files=files))
        kinds = [
            next(iter(one.keys() & {"text", "photo", "voice", "document"}))
            for one in telegram.sent[1]
        ]
        assert kinds == ["text", "photo", "document", "document", "voice"]
        assert telegram.sent[1][2]["document"] == ("ü.txt", b"text")

        for reason in ("can't parse entities", "message thread not found"):
            telegram.refusals["sendMessage"].append(Refusal(400, f"Bad Request: {reason}"))
            await chat.send(post(reason, thread="7", buttons=(Button("Allow", "👍", "/" * 65),)))
        assert telegram.texts(1) == ["Here."] * 3
        for reason, kind in (("chat not found", UnreachableError), ("no rights", RejectedError)):
            telegram.refusals["sendMessage"].append(Refusal(400, f"Bad Request: {reason}"))
            with pytest.raises(kind) as raised:
                await chat.send(post(reason))
            assert raised.type is kind


async def test_a_server_may_lack_the_rarer_methods(telegram, home, tmp_path):
    for method in ("getWebhookInfo", "sendPhoto", "sendDocument"):
        telegram.refusals[method].append(Refusal(404, "Not Found"))
    assert await check(entry(telegram), home) == NAME
    about = {"room": "1", "person": "1", "thread": None, "follows": None, "is_answer": False}
    files = (Upload("a.png", "image/png", b"\x89PNG"),)
    async with connect(entry(telegram), tmp_path) as chat:
        with pytest.raises(RejectedError):  # or it would hold up its room for good
            await chat.send(Post(id="1", is_owners=True, text=render("Hi"), files=files, **about))
    assert telegram.texts(1) == ["Hi"]


async def test_the_doctor_says_what_to_fix_and_never_the_token(telegram, home, tmp_path):
    (file := tmp_path / "token").write_text(telegram.token + "\n")
    assert await check(entry(telegram, token=None, token_file=str(file)), home) == NAME
    assert not telegram.called("getUpdates")
    telegram.webhook = "https://elsewhere.test"
    for keys, advice in (
        ({}, "webhook"),
        ({"token": "4242:stand-in-wrong"}, "does not know the token"),
        ({"token": "stand-in /x"}, "looks like"),
        ({"token_file": str(tmp_path / "missing")}, "Cannot read"),
        ({"api_base": f"{telegram.url}/bot"}, "api_base"),
    ):
        with pytest.raises(LucyError, match=advice) as raised:
            await check(entry(telegram, **keys), home)
        assert "stand-in" not in str(raised.value)


@pytest.mark.parametrize(
    ("raw", "advice"),
    [
        ({"chats": [{"service": "icq"}]}, "one of"),
        ({"chats": [{"token": None}]}, "needs a token"),
        ({"chats": [{"tokn": "x"}]}, r"Did you mean chats\.token"),
        ({"chats": [{"owners": ["@me"]}]}, "numbers"),
        ({"chats": [{"owners": [1], "guests": ["1"]}]}, "both"),
        ({"chats": [{"template": "main"}]}, "cannot be a template"),
        ({"chats": [{}, {}]}, "two are called"),
        (
            {
                "chats": [{}],
                "queues": [{"url": "redis://x", "source": "a", "agent_prefix": "tele"}],
            },
            "agent_prefix",
        ),
    ],
)
def test_a_bad_entry_is_explained(raw, advice):
    chats = [{"service": "telegram", "token": "1:x"} | keys for keys in raw["chats"]]
    with pytest.raises(LucyError, match=advice):
        check_settings(raw | {"chats": chats})
