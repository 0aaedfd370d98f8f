"""Customers on a queue: their agents' template, and handing over to the owner."""

import pytest

from lucy.agent import handovers
from tests.guests.conftest import PERSONA
from tests.guests.test_handovers import listed, told
from tests.support.daemon import RpcError, until
from tests.support.provider import call

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.slow,
    pytest.mark.parametrize("queue", ["redis"], indirect=True),
]


async def test_a_customer_waits_for_the_template_and_gets_the_owners_answer(
    queue, start, provider, home
):
    queue.attach(agent_prefix="shop-", template="shop")
    provider.script(call("hand_over", reason="Erasure."), "A person will answer.")
    await queue.put({"text": "Delete my data.", "sender": "Anna", "id": "1"})
    notified = home.path / "notified"
    async with start(notify__command=f"cat > {notified}", agents__max_open=1) as lucy:
        await until(lambda: lucy.daemon.home.has_agent("shop-anna"))
        while not (await lucy.status(agent="shop-anna"))["pending"]:
            pass
        assert "does not exist" in (await lucy.status(agent="shop-anna"))["problem"]
        await lucy.call("agents.create", agent="shop", persona=PERSONA)
        await queue.replies(1)
        await until(lambda: notified.exists() and notified.read_text())
        await lucy.call("handovers.reply", agent="shop-anna", text="It is done.")
        answer = (await queue.replies(2))[-1]
        with pytest.raises(RpcError, match="template of the queue"):
            await lucy.call("agents.delete", agent="shop")
    assert PERSONA in provider.turns[0].system and "Lucy" not in provider.turns[0].text
    assert notified.read_text().startswith('shop-anna has handed a conversation with "Anna" over')
    assert (answer["text"], answer["to"], answer["follows_up"]) == ("It is done.", "Anna", "1")


async def test_each_sender_to_one_agent_has_a_hand_over_of_their_own(
    queue, start, provider, monkeypatch
):
    monkeypatch.setattr(handovers, "MOST_ANNOUNCED", 2)
    queue.attach(agent="desk")
    provider.script(*[call("hand_over", reason="Help."), "Passed on."] * 3)
    await queue.put(*({"text": f"I am {name}.", "sender": name} for name in ("ann", "bo", "cy")))
    async with start() as lucy:
        await queue.replies(3)
        assert len(await told(lucy, "desk")) == 2
        assert [one["messages"][0]["text"] for one in await listed(lucy)][1:] == [
            "I am bo.",
            "I am cy.",
        ]
        with pytest.raises(RpcError, match="Say which"):
            await lucy.call("handovers.reply", agent="desk", text="Hello.")
        await lucy.call("handovers.reply", agent="desk", id=2, text="Hello, Bo.")
        assert (await queue.replies(4))[-1]["to"] == "bo"


async def test_an_answer_that_has_no_way_back_is_refused(queue, start, provider):
    queue.attach(agent="desk", reply_to=None)
    provider.script(call("hand_over", reason="Help."), "Passed on.")
    await queue.put("Help.")
    async with start() as lucy:
        await until(lucy.daemon.handovers.agents)
        with pytest.raises(RpcError, match="cannot be reached"):
            await lucy.call("handovers.reply", agent="desk", text="Hello.")
