"""The wall clock jumps, as after a laptop's sleep or a wrong answer from a time server."""

from datetime import datetime, timedelta

import pytest

from tests.support.daemon import RpcError, until
from tests.support.provider import Fail

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def watchful(monkeypatch):
    monkeypatch.setattr("lucy.service.timers.CHECK_EVERY", 0.02)


async def dues(lucy, **params):
    schedules = (await lucy.call("schedule.list", **params))["schedules"]
    return {one["text"]: datetime.fromisoformat(one["due"]) for one in schedules}


async def test_a_reminder_that_fell_due_during_a_sleep_fires(lucy, provider, clock):
    await lucy.call("schedule.add", when="in 1 hour", text="Bread.")
    await lucy.settle()
    clock.advance(hours=2)
    await until(lambda: provider.turns)
    assert "Bread." in provider.turns[0].last


async def test_what_repeats_is_worked_out_again_when_the_clock_comes_back(start, provider, clock):
    async with start(heartbeat__every="30d") as lucy:
        for when in ("every day at 8:30", "every 5 hours", "every other day at 9"):
            await lucy.call("schedule.add", when=when, text=when, zone="UTC")
        await lucy.call("schedule.add", when="every day at 7 from 1 June", text="June", zone="UTC")
        before, agent = await dues(lucy), await lucy.agent()
        clock.advance(days=29)
        await until(lambda: len(provider.turns) == 3)
        await lucy.call("schedule.add", when="0 22 * * *", text="Set meanwhile", zone="UTC")
        await lucy.settle()
        clock.advance(days=-29)
        await until(lambda: agent.priorities.next_beat() == clock.now + timedelta(days=30))
        assert await dues(lucy) == before | {"Set meanwhile": clock.now.replace(hour=22)}
        clock.now = before["every day at 8:30"]
        await until(lambda: sum("at 8:30" in turn.last for turn in provider.turns) == 2)


async def test_a_clock_that_came_back_while_the_daemon_was_down_is_noticed(start, provider, clock):
    clock.advance(days=30)
    async with start() as lucy:
        await lucy.call("schedule.add", when="every 1h", text="Stretch.", agent="ann")
        await lucy.settle("ann")
    clock.advance(days=-30)
    async with start() as lucy:
        await until(lambda: "ann" in [agent.name for agent in lucy.daemon.pool.agents()])
        await lucy.settle("ann")
        assert await dues(lucy, agent="ann") == {"Stretch.": clock.now + timedelta(hours=1)}


async def test_a_wait_that_began_while_the_clock_was_ahead_ends(lucy, provider, clock):
    clock.advance(days=30)
    provider.script(Fail(429, headers={"Retry-After": "60"}))
    with pytest.raises(RpcError, match="is kept"):
        await lucy.send("Hello.")
    clock.advance(days=-30)
    await until(lambda: len(provider.turns) == 2)


async def test_a_reminder_does_not_wait_out_a_long_back_off(lucy, provider, clock):
    await lucy.call("schedule.add", when="in 1 hour", text="Bread.")
    provider.outage = Fail(401)
    for _ in range(6):
        with pytest.raises(RpcError, match="is kept"):
            await lucy.send("Hello.", id="a")
    assert (await lucy.agent()).stall.until > clock.now + timedelta(hours=4)
    provider.outage = None
    clock.advance(hours=1)
    await until(lambda: "Bread." in provider.turns[-1].last)
