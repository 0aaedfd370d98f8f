from datetime import datetime, timedelta

import pytest

from tests.support.daemon import running, until
from tests.support.provider import Fail, Reply, call

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def beating(configure):
    configure(heartbeat__every="15m")


async def idle(lucy, clock, **duration):
    """Let time pass, stopping wherever the agent asked to be woken."""
    agent, end = await lucy.agent(), clock.now + timedelta(**duration)
    while (due := agent.next_wake()) and due <= end:
        clock.now = max(clock.now, due)
        await lucy.settle()
    clock.now = end


async def next_beat(lucy):
    return datetime.fromisoformat((await lucy.status())["next_heartbeat"])


async def test_seven_idle_days_cost_at_most_fifteen_calls(lucy, provider, clock):
    await idle(lucy, clock, days=7)
    assert 7 <= len(provider.requests) <= 15


async def test_with_heartbeats_off_an_idle_day_costs_nothing(start, provider, clock):
    async with start(heartbeat__every="off") as lucy:
        await lucy.send("Good night.")
        await idle(lucy, clock, days=1)
    assert len(provider.requests) == 1


async def test_without_backoff_the_interval_stays_fixed(start, provider, clock):
    async with start(heartbeat__backoff=False) as lucy:
        await idle(lucy, clock, hours=2)
    assert len(provider.requests) == 8


async def test_a_message_resets_the_backoff(lucy, clock):
    await idle(lucy, clock, days=1)
    await lucy.send("I am back.")
    assert await next_beat(lucy) == clock.now + timedelta(minutes=15)


async def test_a_beat_that_only_looks_and_muses_leaves_no_trace(lucy, provider, clock):
    await lucy.send("Hello.")
    before = await lucy.call("context")
    provider.script(call("conversation_search", query="hello"), "Nothing about walruses to do.")
    await idle(lucy, clock, minutes=15)
    assert len(provider.turns) == 3
    assert await lucy.call("context") == before
    status = await lucy.status()
    assert (status["messages"], status["undelivered"]) == (2, 0)
    assert not any("walrus" in text for text in await lucy.search("walruses"))


async def test_on_a_beat_plain_text_is_private_and_send_message_is_heard(lucy, provider, clock):
    provider.script(Reply("They look tired.", [call("send_message", message="Time for tea?")]))
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        await idle(lucy, clock, minutes=15)
        assert (await wire.event("message"))["text"] == "Time for tea?"
        assert "tired" not in str(wire.events)


async def test_an_unprompted_message_waits_for_the_next_listener_alone(start, provider, clock):
    provider.script(call("send_message", message="Time for tea?"))
    async with start() as lucy:
        await idle(lucy, clock, minutes=15)
    async with start() as lucy, lucy.connect() as wire:
        assert (await lucy.status())["undelivered"] == 1
        await wire.call("subscribe")
        assert (await wire.event("message"))["text"] == "Time for tea?"
        assert (await lucy.status())["undelivered"] == 0


async def test_a_pause_mutes_only_the_timer_and_survives_a_restart(start, provider, clock):
    provider.script(call("pause_heartbeats", minutes=600))
    async with start() as lucy:
        await lucy.send("Hush.")
    async with start() as lucy:
        assert await lucy.send("Still listening?") == ["OK."]
        await idle(lucy, clock, minutes=599)
        assert len(provider.turns) == 2
        await idle(lucy, clock, minutes=1)
        assert len(provider.turns) == 3


async def test_a_message_pre_empts_a_beat(lucy, provider, clock):
    await lucy.settle()
    provider.script(Reply(hang=True), "Yes?")
    clock.advance(minutes=15)
    lucy.daemon.pool.wake("main")
    await until(lambda: provider.turns)
    assert await lucy.send("Lucy!") == ["Yes?"]
    assert "Heartbeat" not in provider.turns[-1].last
    assert len(provider.turns[-1].messages) == 2
    assert await next_beat(lucy) == clock.now + timedelta(minutes=15)


async def test_beats_stop_once_the_key_is_refused_and_status_says_why(lucy, provider, clock):
    await idle(lucy, clock, days=12)
    before = len(provider.requests)
    provider.outage = Fail(401)
    await idle(lucy, clock, days=12)
    assert before <= 20
    assert len(provider.requests) == before + 1
    assert "API key" in (await lucy.call("status"))["model"]["problem"]


async def test_beats_in_an_outage_are_skipped_and_do_not_pile_up(lucy, provider, clock):
    provider.outage = Fail(503)
    await idle(lucy, clock, days=2)
    status = await lucy.status()
    assert (status["pending"], status["parked"]) == (0, 0)
    assert len(provider.requests) < 10


async def test_the_real_timer_wakes_an_agent_that_was_closed(home, configure, provider):
    configure(heartbeat__every="200ms", heartbeat__backoff=False, agents__max_open=1)

    def beats_of_ann():
        return sum("I am Ann." in r.text and "Heartbeat" in r.last for r in provider.turns)

    async with running(home) as lucy:
        await lucy.send("I am Ann.", agent="ann")
        await lucy.send("I am Bob.", agent="bob")
        before = beats_of_ann()
        await until(lambda: beats_of_ann() >= before + 2)
        assert len(lucy.daemon.pool.agents()) <= 1
