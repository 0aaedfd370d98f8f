"""Where a message reaches the owner, and that nobody's trouble holds up anybody else."""

import pytest

from lucy.channels.chats.chat import Download, TryLaterError, UnreachableError
from lucy.errors import StorageError
from lucy.service.chats.commands import notice_with_sign
from lucy.settings.chats.matrix import MatrixSettings
from lucy.store.sqlite.outbox import OutboxRows
from lucy.tool_api import tool
from tests.support.daemon import until
from tests.support.provider import Fail, Reply, call

pytestmark = pytest.mark.anyio


@pytest.fixture
def ring(provider, clock):
    async def ring(lucy, words, agent="main", **wait):
        provider.script(words)
        clock.advance(**wait or {"minutes": 5})
        await lucy.settle(agent)

    return ring


async def set_in_chat(chat, provider, sender="1", **where):
    provider.script(call("schedule", when="in 5 minutes", text="Ring."), "Set.")
    assert await chat.ask(sender, "Remind me.", **where) == "Set."


@pytest.mark.slow
async def test_a_reminder_follows_the_owner_but_never_into_a_group(
    chat, start, provider, ring, monkeypatch, tmp_path
):
    monkeypatch.setattr("lucy.service.delivery.GRACE", 0.3)
    async with start(notify__command=f"cat >> {tmp_path / 'notified'}") as lucy:
        await set_in_chat(chat, provider)
        await chat.ask("9", "From my other phone.")
        await ring(lucy, "Where it was set.")
        assert (await chat.next_in("1", 1)).text.plain == "Where it was set."

        await lucy.send("At the desk.")
        await lucy.call("schedule.add", when="in 5 minutes", text="Ring.")
        await chat.ask("1", "On the road.")
        await chat.ask("1", "With friends.", group="-5")
        await chat.ask("2", "A guest speaks last.")
        await ring(lucy, "Where I last spoke.")
        assert (await chat.next_in("1", 3)).text.plain == "Where I last spoke."

        await set_in_chat(chat, provider)
        await lucy.send("Back at the desk.")
        async with lucy.connect() as terminal:
            await terminal.call("subscribe")
            await ring(lucy, "In both.")
            assert (await terminal.event("message"))["text"] == "In both."
            await lucy.call("schedule.add", when="in 5 minutes", text="Ring.")
            await ring(lucy, "At the open terminal.")
            assert (await terminal.event("message", 2))["text"] == "At the open terminal."
            outbox = (await lucy.agent()).store.outbox
            await until(lambda: not outbox.waiting())
        async with lucy.connect() as asleep:
            await asleep.call("subscribe", acknowledge=True)
            await lucy.call("schedule.add", when="in 5 minutes", text="Ring.")
            await ring(lucy, "Nobody took it.")
            await chat.next_in("1", 6)
        await lucy.call("agents.create", agent="work")
        await lucy.call("schedule.add", when="in 5 minutes", text="Ring.", agent="work")

    async with start() as lucy:
        await ring(lucy, "No terminal.", "work")
        await chat.next_in("1", 7)
    assert chat.texts("1")[5:] == ["In both.", "Nobody took it.", "[work] No terminal."]
    assert [len(chat.posts[room]) for room in ("9", "-5", "2")] == [1, 1, 1]
    assert not (tmp_path / "notified").exists()


async def test_news_for_a_chat_that_is_down_is_copied_to_the_terminal_and_the_notifier(
    chat, start, provider, ring, monkeypatch, tmp_path
):
    monkeypatch.setattr("lucy.service.delivery.GRACE", 0.01)
    monkeypatch.setattr("lucy.service.delivery.CHAT_GRACE", 0.05)
    monkeypatch.setattr("lucy.service.chats.outlet.FIRST_PAUSE", 0.05)
    monkeypatch.setattr("lucy.service.chats.outlet.LONGEST_PAUSE", 0.05)
    heard = tmp_path / "heard"
    heard.touch()
    async with start(notify__command=f"cat >> {heard}") as lucy:
        await lucy.call("schedule.add", when="in 10 minutes", text="Ring.")
        await set_in_chat(chat, provider)
        chat.errors = dict.fromkeys("12", ConnectionError())
        chat.write("2", "A guest's answer is not copied.")
        await chat.taken()
        await lucy.settle("telegram-2")
        await ring(lucy, "Set there.")
        await ring(lucy, "Sent on.")
        await until(lambda: heard.read_text() == "Set there.Sent on.")
        async with lucy.connect() as terminal:
            await terminal.call("subscribe")
            assert (await terminal.event("message", 2))["text"] == "Sent on."
        chat.errors = {}
        await chat.next_in("1", 2)
    assert chat.texts("1") == ["Set.", "Set there.", "Sent on."]
    assert heard.read_text() == "Set there.Sent on."


async def test_quiet_hours_hold_a_late_reminder_and_a_hand_over(chat, start, provider, ring, clock):
    async with start(heartbeat__quiet="22:00-07:00", user__zone="UTC") as lucy:
        await set_in_chat(chat, provider)
        await ring(lucy, "Late.", hours=11)
        provider.script(call("hand_over", reason="A broken lid."), "Passed on.")
        assert await chat.ask("2", "A person, please.") == "Passed on."
        outbox = (await lucy.agent()).store.outbox
        await until(lambda: not lucy.daemon.handovers._telling)
        assert outbox.has_held() and chat.texts("1") == ["Set."]
        clock.advance(hours=8)
        await lucy.settle()
        assert "/reply telegram-2/1" in (await chat.next_in("1", 2)).text.plain
        assert chat.texts("1")[1] == "Late."
        await chat.ask("1", "/reply telegram-2/1 A new one is coming.")
        assert (await chat.next_in("2", 1)).text.plain == "A new one is coming."


async def test_the_owner_allows_and_stops_in_place(chat, start, provider, ring, home, add_tools):
    paid = []

    @tool
    def pay(to: str) -> str:
        """Pay a bill."""
        paid.append(to)
        return "Paid."

    add_tools(pay)
    home.config.write_text(home.config.read_text() + '[[permissions]]\ntool="pay"\naction="ask"\n')
    async with start() as lucy:
        provider.script(call("pay", to="*Ann* [x](y)"), "It is paid.")
        assert '"*Ann* [x](y)"' in await chat.ask("1", "Pay Ann.")
        allow, deny = (button.command for button in chat.posts["1"][0].buttons)
        await chat.ask("2", allow)
        assert "Say which" in await chat.ask("1", "/allow") and not paid
        chat.write("1", allow)
        await until(lambda: "It is paid." in chat.texts("1"))
        assert "No call" in await chat.ask("1", deny) and len(paid) == 1

        await lucy.call("schedule.add", when="in 5 minutes", text="Pay Bob.")
        before = len(chat.posts["1"])
        await ring(lucy, call("pay", to="Bob"))
        provider.script("Bob is paid.")
        chat.write("1", (await chat.next_in("1", before)).buttons[0].command)
        await until(lambda: "Bob is paid." in chat.texts("1"))

        provider.script(Reply(hang=True))
        turns, chat.typed = len(provider.turns), []
        chat.write("1", "Think hard.")
        await until(lambda: len(provider.turns) > turns and ("1", True) in chat.typed)
        assert await chat.ask("1", "/stop") == "Stopped."
        await until(lambda: chat.typed[-1] == ("1", False))
        await chat.taken()
        chat.messages.append(chat.messages[-1])  # it comes again, and must not stop the next turn
        provider.script(Fail(401))
        assert "Your message is kept" in await chat.ask("1", "Hello?")
        assert "Nothing is running." not in chat.texts("1")


async def test_one_recipient_or_message_holds_up_no_other(chat, start, provider, monkeypatch):
    async def broken():
        raise ConnectionError

    monkeypatch.setattr("lucy.channels.connecting.LONGEST_PAUSE", 0.01)
    monkeypatch.setattr("lucy.channels.connecting.FIRST_PAUSE", 0.01)
    async with start() as lucy:
        chat.errors = {"2": ConnectionError("at /bot1:x/send"), "1": TryLaterError(600)}
        chat.write("2", "First.")
        chat.write("1", "Slow.")
        await until(lambda: len(provider.turns) == 2)
        await until(lambda: "***" in (lucy.daemon.chats["telegram"].sending_problem or ""))
        assert await chat.ask("9", "The same agent, another room.") == "OK."
        assert "blank" in await chat.ask("3", " ")
        assert await chat.ask("3", "Half a sign: \ud83d") == "OK."
        await chat.ask("3", "Look.", files=(Download(name="a.txt", fetch=broken),))
        chat.messages.append(chat.messages[0])
        del chat.errors["2"]
        await chat.next_in("2", 0)
        await chat.taken()
        assert sum("First." in turn.last for turn in provider.turns) == 1

        marks, mark = [], OutboxRows.mark_delivered

        def full_once(self, ids):
            marks.append(ids)
            if len(marks) == 1:
                raise StorageError("The disk is full.")
            mark(self, ids)

        monkeypatch.setattr(OutboxRows, "mark_delivered", full_once)
        provider.script("One.", "Two.")
        await chat.ask("2", "Count.")
        await chat.ask("2", "Go on.")
        assert chat.texts("2") == ["OK.", "One.", "Two."]

    chat.errors = {"1": UnreachableError("Blocked.")}
    async with start() as lucy:  # what 1 was owed goes to the owner's other chat
        assert (await chat.next_in("9", 1)).text.plain == "OK."
        chat.errors["9"] = UnreachableError("Blocked.")
        provider.script("For the terminal.")
        chat.write("9", "Goodbye.")
        async with lucy.connect() as terminal:
            await terminal.call("subscribe")
            assert (await terminal.event("message"))["text"] == "For the terminal."


async def test_a_guest_reads_the_template_and_gets_nothing_once_shut_out(
    chat, start, provider, home, ring
):
    home.config.write_text(home.config.read_text() + 'template = "shop"\n')
    async with start() as lucy:
        await lucy.call("agents.create", agent="shop", persona="You sell copper pots.")
        await chat.ask("20", (await lucy.call("pair.code", role="guest"))["code"])
        await set_in_chat(chat, provider, "20")
        assert "copper pots" in provider.turns[-1].system
        await ring(lucy, "Their own.", "telegram-20")
        assert (await chat.next_in("20", 2)).text.plain == "Their own."
        await set_in_chat(chat, provider, "20")
        await lucy.call("pair.revoke", id="20")
        await ring(lucy, "Too late.", "telegram-20")
        outbox = (await lucy.agent("telegram-20")).store.outbox
        await until(lambda: not outbox.channels())
        assert "Too late." not in chat.texts("20") and not outbox.waiting()


def test_advice_names_commands_as_they_are_typed_and_a_quoted_call_stays_as_it_is():
    asked = 'May I run run_command {"command": "rm /stop"}?\n'
    advice = "Answer with /allow 1 or /deny 1, or `/reply help/1 TEXT`."
    spelled = "Answer with !allow 1 or !deny 1, or `!reply help/1 TEXT`."
    assert notice_with_sign(asked + advice, MatrixSettings.command_sign) == asked + spelled
    assert notice_with_sign("It is in /tasks now.", "!") == "It is in /tasks now."
