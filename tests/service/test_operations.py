import pytest

from lucy import tool
from tests.support.daemon import RpcError, until
from tests.support.provider import Fail, call

pytestmark = pytest.mark.anyio


async def test_an_agent_keeps_its_own_persona_and_model_through_a_restart(start, provider):
    async with start() as lucy:
        await lucy.call("agents.create", agent="tutor", persona="You teach.", model="openai/other")
        with pytest.raises(RpcError, match="already"):
            await lucy.call("agents.create", agent="Tutor")
    async with start() as lucy:
        await lucy.send("Hello.", agent="tutor")
        await lucy.send("Hello.")
    tutor, main = provider.turns
    assert (tutor.body["model"], main.body["model"]) == ("other", "stand-in")
    assert "You teach." in tutor.system
    assert "You teach." not in main.system


async def test_a_deleted_agent_is_gone_and_its_name_starts_afresh(lucy, home):
    await lucy.send("I keep bees.", agent="old")
    await lucy.call("agents.delete", agent="old")
    assert not home.agent("old").exists()
    assert (await lucy.call("agents.list"))["agents"] == ["main"]
    await lucy.send("Hello.", agent="old")
    assert "I keep bees." not in await lucy.search("bees", agent="old")


async def test_a_parked_message_is_listed_then_retried_or_dropped(lucy, provider):
    provider.default = Fail(400, "Not that.")
    for text in ("First poison.", "Second poison."):
        with pytest.raises(RpcError, match="parked"):
            await lucy.send(text)
    first, second = (await lucy.call("inbox.list"))["events"]
    assert (first["state"], first["text"]) == ("parked", "First poison.")
    assert "Not that." in first["error"]

    provider.default = "Fine now."
    await lucy.call("inbox.drop", id=second["id"])
    await lucy.call("inbox.retry", id=first["id"])
    await lucy.settle()
    assert provider.turns[-1].last.endswith("First poison.")
    assert (await lucy.call("inbox.list"))["events"] == []
    assert (await lucy.status())["undelivered"] == 1


async def test_a_retried_turn_is_not_shown_a_later_message_that_was_interrupted(lucy, provider):
    provider.default = Fail(400, "Not that.")
    with pytest.raises(RpcError, match="parked"):
        await lucy.send("The first question.")
    provider.default = Fail(401)
    with pytest.raises(RpcError, match="kept"):
        await lucy.send("The later question.")
    provider.default, before = "Fine now.", len(provider.turns)
    await lucy.call("inbox.retry", id=(await lucy.call("inbox.list"))["events"][0]["id"])
    await lucy.settle()
    retried, resumed = provider.turns[before:]
    assert "The later question." not in str(retried.body)
    assert resumed.last.endswith("The later question.")


async def test_a_reminder_reaches_the_notify_command_as_text_and_only_once(
    start, provider, clock, tmp_path
):
    heard, words = tmp_path / "heard", "Bread! $(touch pwned) `id`"
    command = f'(printf "$LUCY_AGENT: "; cat; echo) >> {heard}'
    async with start(notify__command=command) as lucy:
        await lucy.send("A reply that its sender takes is not passed on.")
        provider.script(words)
        await lucy.call("schedule.add", when="in 1m", text="Bread.")
        clock.advance(minutes=1)
        await lucy.settle()
        outbox = (await lucy.agent()).deps.store.outbox
        await until(lambda: not outbox.unnotified())
    async with start() as lucy:
        await lucy.settle()
        assert (await lucy.status())["undelivered"] == 1
    assert heard.read_text() == f"main: {words}\n"


async def test_a_retried_turn_knows_what_it_did_before_it_was_parked(start, provider, add_tools):
    paid = []

    @tool
    def pay() -> str:
        """Pay the bill."""
        paid.append(1)
        return "Paid by quince."

    add_tools(pay)
    provider.script(call("pay"))
    provider.default = Fail(400)
    async with start() as lucy:
        with pytest.raises(RpcError, match="parked"):
            await lucy.send("Pay it.", id="bill")
        provider.default = "OK."
        await lucy.send("Something else.")
        assert not provider.turns[-1].results
        await lucy.call("inbox.retry", id=1)
        await lucy.send("Pay it.", id="bill")
    assert provider.turns[-1].last == "Paid by quince."
    assert len(paid) == 1
    assert not provider.refusals


async def test_a_retry_that_cuts_in_on_a_stalled_turn_leaves_it_its_own_question(lucy, provider):
    provider.script(*[Fail(400)] * 3, Fail(401))
    provider.default = lambda request: request.last.splitlines()[-1]
    for word in ("first", "second"):
        with pytest.raises(RpcError):
            await lucy.send(word, id=word)
    await lucy.call("inbox.retry", id=1)
    assert await lucy.send("second", id="second") == ["second"]
    assert await lucy.send("first", id="first") == ["first"]
