"""Turns that only cause each other stop within a few rounds, and the owner hears of it once."""

import itertools
import json

import anyio
import httpx
import pytest

from tests.support.needs import free_port
from tests.support.provider import call

pytestmark = pytest.mark.anyio


def doing(calls):
    """A model that makes these calls in every turn, and then says nothing."""
    return lambda request: "" if request.messages[-1]["role"] == "tool" else calls(request)


def scheduling(*whens):
    numbers = itertools.count()
    return doing(lambda _: [call("schedule", when=w, text=f"No. {next(numbers)}") for w in whens])


def turns(provider, mark=""):
    return sum(t.messages[-1]["role"] == "user" and mark in t.last for t in provider.turns)


async def wait(lucy, clock, rounds, agents=("main",), **each):
    for _ in range(rounds):
        clock.advance(**each)
        for name in agents:
            await lucy.settle(name)


async def warnings(lucy, agent="main"):
    async with lucy.connect() as wire:
        waiting = (await lucy.status(agent=agent))["undelivered"]
        await wire.call("subscribe", agent=agent)
        heard = [(await wire.event("message", n + 1))["text"] for n in range(waiting)]
    return [text for text in heard if "loop" in text]


@pytest.mark.parametrize(
    ("whens", "minutes", "most"),
    [
        (["in 1 second"], 0.1, 6),
        (["in 5 minutes"], 5, 6),
        (["in 1 second", "in 2 seconds"], 0.1, 2 + 4 + 2 * 4),
    ],
)
async def test_an_agent_that_keeps_scheduling_is_stopped(
    lucy, provider, clock, whens, minutes, most
):
    provider.default = scheduling(*whens)
    provider.script(provider.default, "Set.")
    await lucy.send("Keep at it.")
    await wait(lucy, clock, 10, minutes=minutes)
    assert turns(provider, "No. ") == most
    assert (await lucy.call("schedule.list"))["schedules"] == []
    assert len(await warnings(lucy)) == 1

    provider.default = "Done."
    parked = (await lucy.call("inbox.list"))["events"][0]
    assert "loop" in parked["error"]
    await lucy.call("inbox.retry", id=parked["id"])
    await lucy.settle()
    assert turns(provider, "No. ") == most + 1


async def test_a_repeating_schedule_cannot_pile_up_others(lucy, provider, clock):
    provider.default = scheduling("every 1 minute")
    await lucy.call("schedule.add", when="every 1 minute", text="Stretch.")
    await wait(lucy, clock, 8, minutes=1)
    assert turns(provider) == 8 + 4
    assert len(await warnings(lucy)) == 1


async def test_a_heartbeat_does_not_start_the_loop_afresh(start, provider, clock):
    provider.default = scheduling("in 1 second")
    async with start(heartbeat__every="15m") as lucy:
        await lucy.settle()
        for _ in range(3):
            await wait(lucy, clock, 1, minutes=15)
            await wait(lucy, clock, 6, seconds=2)
    assert turns(provider) == 3 + 4


async def test_slow_chains_daily_plans_and_repeating_schedules_go_on(lucy, provider, clock):
    plan = [call("schedule", when=f"in {n} minutes", text="Errand.") for n in range(1, 7)]
    again = call("schedule", when="in 20 minutes", text="Again.")
    provider.default = doing(
        lambda r: plan if "Plan." in r.last else again if "Again." in r.last[-20:] else ""
    )
    for when, text in [("in 1m", "Plan."), ("in 1m", "Again."), ("every 1m", "Look.")]:
        await lucy.call("schedule.add", when=when, text=text)
    await wait(lucy, clock, 8, minutes=20)
    assert turns(provider) == 1 + 6 + 8 + 8
    assert (await lucy.status())["parked"] == 0


async def test_a_schedule_keeps_the_hop_count(home, start, provider, clock):
    home.create()
    home.config.write_text('[[permissions]]\ntool = "message_agent"\nto = "*"\naction = "allow"')

    def pass_on(request):
        line = request.last.splitlines()[-1]
        if "Write to" in line:
            to, back = ("bo", "main") if "to bo" in line else ("main", "bo")
            return call("message_agent", agent=to, message=f"Answer {back} tomorrow.")
        to = "main" if "Answer main" in line else "bo"
        return call("schedule", when="in 1 day", text=f"Write to {to}.")

    provider.default = lambda r: "OK." if r.messages[-1]["role"] == "tool" else pass_on(r)
    async with start() as lucy:
        await lucy.call("agents.create", agent="bo")
        await lucy.send("Write to bo.")
        await wait(lucy, clock, 6, ("main", "bo"), days=1)
        assert turns(provider) == 7
        assert len(await warnings(lucy, "bo")) == 1


@pytest.mark.parametrize("as_json", [False, True])
async def test_replies_that_come_back_through_a_webhook_are_stopped(start, provider, as_json):
    port, numbers = free_port(), itertools.count()
    provider.default = lambda _: f"Reply {next(numbers)}."
    async with (
        start(http__port=port, http__token="secret") as lucy,
        httpx.AsyncClient(headers={"Authorization": "Bearer secret"}, trust_env=False) as http,
    ):
        for hops in range(5):
            text = f"Reply {hops - 1}." if hops else "Hello."
            relayed = json.dumps({"text": f"Fwd: {text}", "in_reply_to": None, "hops": hops - 1})
            body = relayed if as_json and hops else text
            await http.post(f"http://127.0.0.1:{port}/webhook/main", content=body)
            with anyio.fail_after(60):
                while (await lucy.status())["pending"]:
                    await anyio.sleep(0.01)
        assert (turns(provider), (await lucy.status())["parked"]) == (4, 1)
        assert len(await warnings(lucy)) == 1
