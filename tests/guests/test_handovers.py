"""A guest's agent hands over, the owner is told, and answers into the conversation."""

import pytest

from lucy.agent.outbox import Outbox
from lucy.store.sqlite.handovers import HandoverRows
from tests.guests.test_templates import files_holding
from tests.support.daemon import RpcError, until
from tests.support.provider import Fail, call

pytestmark = pytest.mark.anyio

WORDS = "My zebrawood lid is broken.\nGet me a person."


async def hand_over(lucy, provider, agent="anna", words=WORDS):
    provider.script(call("hand_over", reason="Wants a new zebrawood lid."), "I've passed this on.")
    assert await lucy.send(words, agent=agent) == ["I've passed this on."]


async def told(lucy, agent="anna"):
    """What waits for the owner in main, once all has been passed on."""
    await lucy.call("status", agent=agent)
    await until(lambda: not lucy.daemon.handovers._telling)
    async with lucy.daemon.agent("main") as main:
        return [message.text for message in main.store.outbox.waiting()]


async def listed(lucy):
    return (await lucy.call("handovers.list"))["handovers"]


@pytest.mark.parametrize("max_open", [1, 8])
async def test_the_owner_is_told_sees_what_was_said_since_and_answers(
    start, provider, open_shop, max_open
):
    async with start(agents__max_open=max_open, background__facts=True) as lucy:
        await open_shop(lucy, "anna", "bo")
        await hand_over(lucy, provider)
        (notice,) = await told(lucy)
        assert "> Wants a new zebrawood lid." in notice and "> Get me a person." in notice
        assert "lucy handovers reply anna/1" in notice

        assert await lucy.send("It is the blue one.", agent="anna") == ["OK."]
        await lucy.call("handovers.reply", agent="anna", text="  One is *on its way*.\n")
        (one,) = await listed(lucy)
        assert (one["agent"], one["state"]) == ("anna", "answered")
        assert [(said["from"], said["text"]) for said in one["messages"]] == [
            ("guest", WORDS),
            ("agent", "I've passed this on."),
            ("guest", "It is the blue one."),
            ("agent", "OK."),
            ("owner", "  One is *on its way*.\n"),
        ]
        async with lucy.connect() as wire:
            await wire.call("subscribe", agent="anna")
            assert (await wire.event("message"))["text"] == "  One is *on its way*.\n"
        await lucy.send("What did they say?", agent="anna")
        assert "user directly:]\n  One is *on its way*." in provider.turns[-1].text

        await lucy.call("handovers.close", agent="anna")
        assert await listed(lucy) == [] and not (await lucy.call("status"))["handovers"]
        with pytest.raises(RpcError, match="no open hand-over"):
            await lucy.call("handovers.reply", agent="anna", text="More.")


async def test_mains_model_never_reads_the_strangers_words(lucy, provider, open_shop):
    await open_shop(lucy, "anna")
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        await hand_over(lucy, provider)
        assert "zebrawood" in (await wire.event("message"))["text"]
    provider.requests.clear()
    looks = [call("conversation_search", query="lid"), call("conversation_search")]
    provider.script([*looks, call("retrieve_message", id=1)], "Nothing.")
    await lucy.send("Is a lid broken?")
    assert not any("zebrawood" in request.text for request in provider.requests)
    assert (await lucy.status())["unread"] == 0


async def test_the_owner_is_told_once_and_again_only_after_answering(lucy, provider, open_shop):
    await open_shop(lucy, "anna")
    for _ in range(3):
        await hand_over(lucy, provider)
    assert "told already" in provider.turns[-1].last and len(await told(lucy)) == 1
    await lucy.call("handovers.reply", agent="anna", id=1, text="Which lid?")
    for _ in range(2):
        await hand_over(lucy, provider, words="The blue one.")
    _, second = await told(lucy)
    assert "> The blue one." in second and len(await listed(lucy)) == 1


async def test_a_claim_to_have_told_the_owner_is_sent_back(lucy, provider, open_shop):
    await open_shop(lucy, "anna")
    claim = "I've forwarded your request to our team."
    provider.script(claim, call("hand_over", reason="Erasure."), claim)
    assert await lucy.send("Delete my data.", agent="anna") == [claim]
    assert len(await told(lucy)) == 1


@pytest.mark.parametrize("stopped_at", [(Outbox, "pass_on"), (HandoverRows, "mark_told")])
async def test_a_stop_at_either_commit_neither_loses_nor_doubles_the_notice(
    start, provider, open_shop, monkeypatch, stopped_at
):
    reached = []

    def fail(*_):
        reached.append(True)
        raise OSError("stopped")

    with monkeypatch.context() as patch:
        patch.setattr(*stopped_at, fail)
        async with start() as lucy:
            await open_shop(lucy, "anna")
            await hand_over(lucy, provider)
            await until(lambda: reached)
    async with start() as lucy:
        pool = lucy.daemon.pool
        await until(lambda: pool.timers.check() or pool.has("anna"))  # with nobody asking for it
        assert len(await told(lucy)) == 1


async def test_a_message_that_waits_for_the_model_is_listed_too(lucy, provider, open_shop):
    await open_shop(lucy, "anna")
    await hand_over(lucy, provider)
    provider.outage = Fail(401)
    for text in ("Hello?", "Anyone?"):
        with pytest.raises(RpcError):
            await lucy.send(text, agent="anna")
    assert [one["text"] for one in (await listed(lucy))[0]["messages"][2:]] == ["Hello?", "Anyone?"]


async def test_listing_opens_only_the_agents_that_have_handed_over(start, provider, open_shop):
    async with start() as lucy:
        await open_shop(lucy, "anna", "bo", "cy")
        for guest in ("cy", "anna"):
            await hand_over(lucy, provider, guest)
            await told(lucy, guest)
    async with start() as lucy:
        found = await lucy.call("handovers.list", limit=1)
        assert ([one["agent"] for one in found["handovers"]], found["more"]) == (["cy"], 1)
        assert not lucy.daemon.pool.has("bo")


@pytest.mark.parametrize("how", ["text", "id", "delete"])
async def test_forgetting_or_deleting_reaches_the_notice_in_main(
    start, provider, open_shop, home, how
):
    async with start(agents__max_open=1) as lucy:
        await open_shop(lucy, "anna")
        await hand_over(lucy, provider)
        await lucy.call("handovers.reply", agent="anna", text="Zebrawood is sold out. Try oak.")
        await hand_over(lucy, provider, words="So zebrawood it is.")
        await told(lucy)
        if how == "delete":
            await lucy.call("agents.delete", agent="anna")
            assert (await listed(lucy), await told(lucy, "main")) == ([], [])
        elif how == "text":
            assert not (await lucy.call("forget", agent="anna", text="zebrawood", erase=True))[
                "traces"
            ]
            assert "anna/1" in (await told(lucy))[-1] and len(await listed(lucy)) == 1
        else:
            for item in (await lucy.call("conversation", agent="anna"))["items"]:
                if item["role"] == "user":
                    await lucy.call("forget", agent="anna", id=item["id"], erase=True)
    assert not files_holding(home.path, "ebrawood")
