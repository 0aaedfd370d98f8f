"""What is the same whatever the broker: payloads, agents, and where messages go."""

import json

import pytest

from lucy.errors import LucyError
from lucy.settings.schema import check_settings
from tests.support.daemon import RpcError, until
from tests.support.provider import Fail, call

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.slow,
    pytest.mark.parametrize("queue", ["nats"], indirect=True),
]


async def test_other_json_reaches_the_agent_as_it_is_and_its_id_means_nothing(queue, start):
    order = '{"id": 5, "status":  "paid"}'
    extra = json.dumps({"text": "hi", "id": "x", "from": "Bo"})
    await queue.put(order, order, "[1, 2]", '{"text": 5}', "[" * 5000, extra, "\ufeffBOM")
    async with start():
        answers = await queue.answers(7)
    heard = [text.removeprefix("Heard ") for _, text in answers]
    assert heard[:4] == [order, order, "[1, 2]", '{"text": 5}']
    assert (answers[5][0], heard[5:]) == ("x", [extra, "BOM"])


async def test_a_delivery_chooses_its_agent_only_within_the_granted_prefix(queue, start, provider):
    queue.attach(agent_prefix="shop-")
    outside = ["main", "shopkeeper", "shop-../main", None, ["shop-a"]]
    await queue.put(
        {"text": "My code is tulip.", "id": "1", "agent": "Shop-Ann"},
        *({"text": "Let me in.", "agent": name} for name in outside),
        {"text": "What is my code?", "id": "1", "agent": "shop-bo"},
    )
    async with start() as lucy:
        replies = await queue.replies(2)
        parked = (await lucy.call("inbox.list"))["events"]
        with pytest.raises(RpcError, match="does not grant the agent main"):
            await lucy.call("inbox.retry", id=parked[0]["id"])
        assert (await lucy.call("agents.list"))["agents"] == ["main", "shop-ann", "shop-bo"]
    assert {reply["agent"] for reply in replies} == {"shop-Ann", "shop-bo"}
    assert len(parked) == len(outside)
    assert sum("tulip" in turn.text for turn in provider.turns) == 1
    assert len(provider.turns) == 2


async def test_what_is_meant_for_a_customer_never_falls_to_the_default_agent(queue, start):
    queue.attach(agent="support", agent_prefix="shop-")
    await queue.put(b'{"text": "caf\xe9", "agent": "shop-ann"}', {"Order": 1, "Agent": "shop-bo"})
    async with start() as lucy:
        assert (await queue.replies(1))[0]["agent"] == "shop-bo"
        with pytest.raises(RpcError, match="have it sent again"):
            await lucy.call("inbox.retry", agent="support", id=1)
        assert (await lucy.status(agent="support"))["messages"] == 0


async def test_status_names_the_queue_that_replies_are_stranded_for(queue, start, provider):
    provider.outage = Fail(401)
    await queue.put({"text": "hi", "id": "1"})
    async with start():
        await until(lambda: provider.requests)
    provider.outage = None
    queue.attach(name="renamed")
    async with start() as lucy:
        await lucy.settle()
        assert f'name = "nats:{queue.source}"' in (await lucy.status())["problem"]
    queue.attach()
    async with start():
        assert await queue.answers(1) == [("1", "Heard hi")]


async def test_other_words_under_a_used_id_are_a_message_of_their_own(queue, start):
    await queue.put(*({"text": text, "id": "1"} for text in ("a", "b", "b", "a", "c")))
    async with start():
        assert await queue.answers(3) == [("1", "Heard a"), ("1", "Heard b"), ("1", "Heard c")]


@pytest.mark.parametrize("max_pending", [1, 100])
async def test_a_delivery_after_a_key_failure_is_tried_at_once(queue, start, provider, max_pending):
    queue.attach(max_pending=max_pending)
    provider.outage = Fail(401)
    async with start() as lucy:
        agent = await lucy.agent()
        await queue.put({"text": "one", "id": "1"})
        await until(lambda: agent.stall)
        provider.outage = None
        await queue.put({"text": "two", "id": "2"})
        assert await queue.answers(2) == [("1", "Heard one"), ("2", "Heard two")]


async def test_a_wildcard_over_two_streams_is_refused_rather_than_half_read(queue, start):
    await queue.server.prime("wide.a", None)
    await queue.server.prime("wide.b", None)
    queue.attach(source="wide.*")
    async with start() as lucy:
        assert await queue.problem(lucy, lambda problem: "spans 2 streams" in (problem or ""))


async def test_a_refused_delivery_can_be_retried_once_its_agent_is_granted(queue, start):
    await queue.put({"text": "hello", "id": "1", "agent": "shop-ann"})
    async with start() as lucy:
        inbox = (await lucy.agent()).deps.store.inbox
        await until(lambda: inbox.count("parked"))
    queue.attach(agent_prefix="shop-")
    async with start() as lucy:
        await lucy.call("inbox.retry", id=1)
        assert (await queue.replies(1))[0]["agent"] == "shop-ann"
        assert (await lucy.status())["messages"] == (await lucy.status())["parked"] == 0


async def test_a_delivery_that_fails_three_times_is_parked_and_its_retry_is_answered_on_the_queue(
    queue, start, provider
):
    provider.script(*[Fail(400)] * 3)
    await queue.put({"text": "bad", "id": "1"}, {"text": "good", "id": "2"})
    async with start() as lucy:
        await queue.replies(1)
        await lucy.call("inbox.retry", id=1)
        assert await queue.answers(2) == [("2", "Heard good"), ("1", "Heard bad")]


async def test_unprompted_messages_go_to_the_queue_that_asks_for_them(
    queue, start, provider, clock
):
    queue.attach(unprompted=True)
    provider.script(call("schedule", when="in 10 minutes", text="tea"), "Set.", "Tea time.")
    async with start() as lucy:
        assert await lucy.send("Remind me.") == ["Set."]
        clock.advance(minutes=10)
        await lucy.settle()
        assert await queue.answers(1) == [(None, "Tea time.")]
        assert (await lucy.status())["undelivered"] == 0


async def test_with_no_reply_address_the_owner_hears_the_reply(queue, start):
    queue.attach(reply_to=None)
    async with start() as lucy, lucy.connect() as wire:
        await wire.call("subscribe")
        await queue.put("door open")
        assert (await wire.event("message"))["text"] == "Heard door open"


async def test_at_the_cap_each_sender_is_told_once_and_answered_the_next_day(queue, start, clock):
    async with start(budget__tokens_per_day=2500) as lucy:
        await lucy.send("Use up the budget.")
        await queue.put({"text": "one", "id": "1"})
        await queue.replies(1)
        await queue.put({"text": "two", "id": "2"})
        notices = await queue.replies(2)
        assert [(n["in_reply_to"], n["queued"]) for n in notices] == [("1", True), ("2", True)]
        assert "budget is spent" in notices[0]["text"]
        for count in (3, 4):
            clock.advance(days=1)
            await lucy.settle()
            answers = await queue.answers(count)
    assert answers[2:] == [("1", "Heard one"), ("2", "Heard two")]


async def test_forgetting_reaches_a_parked_delivery_and_an_id(queue, start):
    await queue.put({"text": "kumquat", "agent": "other"}, {"text": "hi", "id": "kumquat-7"})
    async with start() as lucy:
        await queue.replies(1)
        assert (await lucy.call("forget", text="kumquat", erase=True))["traces"] == []


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ({"url": "kafka://me:hunter2@host"}, "one of redis"),
        ({"url": "nats://me:hunter2/x@host"}, "percent-encoded"),
        ({"source": "a.>", "reply_to": "a.out"}, "its own replies"),
        ({"url": "mqtt://h", "source": "$share/g/s/#", "reply_to": "s/out"}, "its own replies"),
        ({"reply_to": "out.*"}, "wildcard"),
        ({"reply_to": None, "unprompted": True}, "need a reply_to"),
        ({"agent": "../x"}, "cannot name an agent"),
        ({"replyto": "x"}, "Did you mean queues.reply_to"),
    ],
)
async def test_a_bad_entry_is_refused_by_name(queue, entry, complaint):
    with pytest.raises(LucyError, match=complaint) as refusal:
        check_settings({"queues": [queue.entry(**entry)]})
    assert "hunter2" not in str(refusal.value)
