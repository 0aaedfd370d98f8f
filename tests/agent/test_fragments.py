"""The owner's messages that pile up behind a turn are read together."""

import json
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import pytest

from lucy.agent.guided.reminders import with_corrected_time
from lucy.agent.schedules.when import find_when, read_when
from tests.support.daemon import until
from tests.support.provider import Fail, Reply, call

pytestmark = pytest.mark.anyio

FRAGMENTS = ("book it for Friday", "sorry, Saturday")


@asynccontextmanager
async def piled_up(lucy, provider, *texts, **params):
    """Each text is sent while an earlier turn hangs, which ends when the block does."""
    agent = await lucy.agent()
    async with lucy.connect() as wire:
        await wire.write("send", text="Hello.")
        await until(lambda: provider.turns)
        for number, text in enumerate(texts, 2):
            await wire.write("send", text=text, id=text[:20], **params)
            await until(lambda number=number: agent.count("pending") == number)
        provider.release()
        responses = [await wire.response() for _ in range(len(texts) + 1)]
        yield [one.get("result", one) for one in sorted(responses, key=lambda one: one["id"])][1:]


async def test_a_correction_is_read_with_what_it_corrects_and_both_get_the_one_reply(
    lucy, provider
):
    provider.script(Reply("Hi.", hang=True), call("conversation_search", query="x"), "Saturday.")
    async with piled_up(lucy, provider, *FRAGMENTS) as (first, second):
        assert first == {"replies": ["Saturday."]}
        assert second == {"replies": ["Saturday."], "read_with": FRAGMENTS[0]}
    assert [turn.text.count("\n".join(FRAGMENTS)) for turn in provider.turns] == [0, 1, 1]
    assert await lucy.send(FRAGMENTS[1], id=FRAGMENTS[1]) == ["Saturday."]
    items = (await lucy.call("conversation"))["items"]
    said = [(one["text"], one["turn"]) for one in items if one["role"] == "user"]
    assert said[1:] == [(text, text) for text in FRAGMENTS]
    status = await lucy.status()
    assert (status["pending"], status["undelivered"], len(provider.turns)) == (0, 0, 3)


async def test_a_message_sent_alone_has_a_turn_of_its_own(lucy, provider):
    provider.script(Reply("Hi.", hang=True), "One.", "Two.")
    async with piled_up(lucy, provider, *FRAGMENTS, alone=True) as results:
        assert results == [{"replies": ["One."]}, {"replies": ["Two."]}]


@pytest.mark.parametrize("failure", [Fail(400), Reply(refusal="No.")])
@pytest.mark.parametrize("order", [("good", "poison"), ("poison", "good")])
async def test_a_fragment_that_always_fails_does_not_take_the_other_with_it(
    lucy, provider, order, failure
):
    provider.script(Reply("Hi.", hang=True))
    provider.default = lambda request: failure if "poison" in request.last else "Fine."
    async with piled_up(lucy, provider, *order) as results:
        assert results[order.index("good")] == {"replies": ["Fine."]}
        assert "Fine." not in json.dumps(results[order.index("poison")])


async def test_a_long_paste_among_them_waits_for_a_turn_of_its_own(lucy, provider):
    provider.script(Reply("Hi.", hang=True), "One.", "Two.")
    async with piled_up(lucy, provider, "short", "word " * 5000) as results:
        assert results == [{"replies": ["One."]}, {"replies": ["Two."]}]


async def test_forgetting_a_fragment_takes_the_reply_that_repeated_it(lucy, provider):
    provider.script(Reply("Hi.", hang=True), "Noted, your code is kumquat.")
    async with piled_up(lucy, provider, "about the safe", "my code is kumquat"):
        pass
    assert (await lucy.call("forget", text="kumquat", erase=True))["traces"] == []
    assert "about the safe" in await lucy.search("safe")


async def test_forgetting_a_fragment_leaves_what_the_others_asked_for(lucy, provider):
    provider.script(
        Reply("Hi.", hang=True), call("schedule", when="in 1h", text="Call Mum"), "Set."
    )
    async with piled_up(lucy, provider, "kumquat", "Remind me to call Mum"):
        pass
    assert (await lucy.call("forget", text="kumquat", erase=True))["traces"] == []
    assert len((await lucy.call("schedule.list"))["schedules"]) == 1


async def test_a_small_model_gets_a_correction_with_it_but_a_second_request_apart(start, provider):
    provider.script(Reply("Hi.", hang=True))
    provider.aside = Reply("Hi.")
    async with start(model__tool_mode="guided") as lucy:
        agent, texts = await lucy.agent(), (*FRAGMENTS, "where does Ana live?")
        async with agent.paused(), lucy.connect() as wire:
            for number, text in enumerate(texts, 1):
                await wire.write("send", text=text, id=text)
                await until(lambda number=number: agent.count("pending") == number)
        provider.release()
        await until(lambda: provider.release() or not agent.count("pending"))
        assert [bool(agent.store.inbox.find(text).read_with) for text in texts] == [0, 1, 0]


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("Remind me on Friday at 5pm to call Ana\nsorry, Saturday", "saturday at 5pm"),
        ("remind me tomorrow at 5pm to call Ana\nno wait, 6pm", "tomorrow at 6pm"),
        ("remind me in 10 minutes to call Ana\nmake that in 20 minutes", "in 20 minutes"),
        ("remind me tmrw to call Ana\nactually Monday at 8am", "monday at 8am"),
        (
            "remind me Friday at 5pm to call Ana\nI got the day wrong, it should be Thursday",
            "thursday at 5pm",
        ),
        ("remind me Friday at 5pm to call Ana\nSunday, not Friday", "sunday at 5pm"),
        ("remind me on Friday to call Ana\noops, 6pm", "friday at 6pm"),
        ("remind me at 5pm to call Ana\n*tomorrow", "tomorrow at 5pm"),
    ],
)
def test_a_corrected_time_takes_the_place_of_the_wrong_one(said, meant):
    now = datetime(2030, 3, 5, 12, tzinfo=UTC)
    corrected = with_corrected_time(said, now)
    assert "call ana" in corrected.lower()
    assert read_when(find_when(corrected, now), None, now) == read_when(meant, None, now)
