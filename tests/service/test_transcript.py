"""What the daemon tells a display about the conversation, and stopping a turn by name."""

import re
from datetime import timedelta

import pytest

from tests.support.daemon import RpcError, until
from tests.support.provider import Fail, Reply, call

pytestmark = pytest.mark.anyio


async def said(lucy, **params):
    items = (await lucy.call("conversation", **params))["items"]
    return [item["text"] + " (stopped)" * item["stopped"] for item in items]


async def test_cancel_stops_only_the_turn_that_it_names(lucy, provider):
    agent = await lucy.agent()
    provider.script(Reply("Once upon a time.", piece=10, hang_after="Once"), Reply(hang=True))
    assert await lucy.call("send", text="A story.", id="a", wait=False) == {"id": "a"}
    await until(lambda: agent.running and agent.running.draft)
    async with lucy.connect() as late:
        await late.call("subscribe", drafts=True, unprompted=False)
        assert (await late.event("draft"))["text"].strip() == "Once upon"
    for key in "bcd":
        await lucy.call("send", text=f"Then {key}.", id=key, wait=False)
    unfinished = (await lucy.call("conversation"))["unfinished"]
    assert [(one["turn"], one["state"], one["text"]) for one in unfinished[:2]] == [
        ("a", "running", None),
        ("b", "waiting", "Then b."),
    ]
    assert await lucy.call("cancel", id="a") == {"cancelled": True}
    await until(lambda: len(provider.turns) == 2)
    assert await lucy.call("cancel", id="a") == {"cancelled": False}
    assert await lucy.call("cancel", id="c") == {"cancelled": True}  # which the model is reading
    await lucy.settle()
    assert provider.turns[-1].last.endswith("Then b.\nThen d.")
    assert "The owner stopped that turn" in provider.turns[-1].text
    stopped = ["Once upon (stopped)", "Then b.", "Then c. (stopped)"]
    assert await said(lucy) == ["A story.", *stopped, "Then d.", "OK."]

    provider.script(Reply(hang=True))
    async with agent.paused():
        for key in "ef":
            await lucy.call("send", text=f"Then {key}.", id=key, wait=False)
    await until(lambda: provider.turns[-1].last.endswith("Then e.\nThen f."))
    await lucy.call("cancel", id="e")
    await lucy.settle()
    assert await said(lucy, limit=3) == ["Then e. (stopped)", "Then f.", "OK."]

    provider.outage = Fail(401)
    with pytest.raises(RpcError, match="is kept"):
        await lucy.send("Order a piano.")
    assert await lucy.call("cancel") == {"cancelled": True}
    provider.outage = None
    await lucy.send("Hello.")
    assert "piano" not in provider.turns[-1].text
    assert not provider.refusals


async def test_calls_have_states_and_the_conversation_is_paged_both_ways(start, home, provider):
    home.create()
    home.config.write_text('[[permissions]]\ntool = "write_file"\naction = "ask"')
    writes = [call("write_file", path=name, content="x") for name in ("a.txt", "b.txt")]
    provider.script([call("read_file", path="none.txt"), *writes])

    async def states():
        items = (await lucy.call("conversation"))["items"]
        return [item["call"]["state"] for item in items if item["kind"] == "call"]

    async with start() as lucy:
        await lucy.send("Write them.")
        assert await states() == ["failed", "waiting", "waiting"]
        await lucy.call("approvals.allow", id=1)
        await lucy.call("approvals.deny", id=2, wait=False)
        await lucy.settle()
        assert await states() == ["failed", "done", "denied"]
        assert 'refused your call of write_file {"path": "b.txt"' in provider.turns[-1].last

        (await lucy.agent()).deps.outbox.tell_owner("notices/stopped", unless_within=timedelta())
        whole = await lucy.call("conversation")
        ids = [item["id"] for item in whole["items"]]
        assert whole["unread"][-1]["item"] == ids[-1]  # a notice that belongs to no turn
        for asked in ({"around": ids[2]}, {"after": ids[0]}, {"before": ids[4]}):
            page = await lucy.call("conversation", limit=3, **asked)
            assert [item["id"] for item in page["items"]] == ids[1:4]
            assert page["earlier"] and page["later"]
        with pytest.raises(RpcError, match="is no time zone"):
            await lucy.send("Hello.", zone="Mars/Olympus")

        await lucy.call("forget", id=ids[0], erase=True)  # with the turns that went on from it
        await lucy.send("Hello.")
        assert not {"a.txt", "b.txt"} & set(re.findall(r"\w\.txt", provider.turns[-1].text))
        assert not provider.refusals

        provider.script(call("write_file", path="quince.txt", content="x"))
        await lucy.send("Write one more.")
        [asking] = (await lucy.call("conversation"))["asking"]
        provider.outage = Fail(401)
        with pytest.raises(RpcError, match="is kept"):
            await lucy.send("Are you there?")
        await lucy.call("approvals.deny", id=3, wait=False)  # its turn waits behind that one
        assert "quince" in str(await lucy.call("inbox.list"))
        await lucy.call("forget", id=asking, erase=True)
        assert "quince" not in str(await lucy.call("inbox.list"))
