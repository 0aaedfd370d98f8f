"""What a heartbeat is told, and when the agent keeps quiet."""

import json
from datetime import UTC, datetime

import pytest

from lucy.clock import living_in
from lucy.settings.quiet import parse_quiet_hours
from tests.agent.test_heartbeats import idle
from tests.agent.test_tasks import add, task, told, update
from tests.support.daemon import incoming
from tests.support.provider import Reply, call

pytestmark = pytest.mark.anyio


def say(message):
    return call("send_message", message=message)


async def test_a_heartbeat_knows_the_situation(start, provider, clock):
    async with start(heartbeat__every="3h") as lucy:
        await lucy.send("Bye for now.")
        await lucy.call("memory.set", block="standing_orders", text="Nag me about the plants.")
        await lucy.call("schedule.add", when="in 5 hours", text="Call the vet.")
        await lucy.call("schedule.add", when="in 5 days", text="Pay the rent.")
        provider.script(update(state="blocked", message="Which shelf?"))
        await add(lucy)
        provider.script(call("core_memory_append", name="standing_orders", content="Spend."))
        await idle(lucy, clock, hours=3)
    beat = provider.turns[2]
    assert "Nag me about the plants." in beat.system and "standing_orders" in beat.last
    assert all(part in beat.last for part in ("3 hours ago", "Call the vet.", "Which shelf?"))
    assert "rent" not in beat.last and "read-only" in provider.turns[3].last


@pytest.mark.meaning
async def test_five_beats_with_the_same_nudge_deliver_it_once(start, provider, clock):
    nudges = [
        "Don't forget to water the plants!",
        "Don't forget to water the plants!",
        "Just a reminder: your plants need watering.",
        "It's 13:00, time to water your plants.",
        "Have you watered the plants yet? It has been 2 hours.",
    ]
    provider.script(*map(say, nudges), say("Don't forget to drink water!"))
    async with start(heartbeat__every="15m", heartbeat__backoff=False) as lucy:
        await idle(lucy, clock, minutes=90)
        assert await told(lucy) == [nudges[0], "Don't forget to drink water!"]
    assert nudges[0] in provider.turns[-1].last


async def test_what_a_beat_has_just_found_out_is_news_however_alike_it_sounds(
    start, provider, clock
):
    look = call("list_files")
    provider.script(
        *(step for word in ("ran", "ran", "failed") for step in (look, say(f"The backup {word}.")))
    )
    async with start(heartbeat__every="15m", heartbeat__backoff=False) as lucy:
        await idle(lucy, clock, minutes=45)
        assert await told(lucy) == ["The backup ran.", "The backup failed."]


@pytest.mark.parametrize("quiet", ["", "NO_REPLY", "Nothing is new. NO_REPLY.", say("NO_REPLY")])
async def test_a_recurring_check_with_no_news_sends_nothing(lucy, provider, clock, quiet):
    await lucy.call("schedule.add", when="every 1h", text="Tell me only if a file has come.")
    look = Reply("Let me look.", [call("list_files")])
    provider.script(look, quiet, look, "A file has come.")
    await idle(lucy, clock, hours=2)
    assert "NO_REPLY" in provider.turns[0].last
    assert await told(lucy) == ["A file has come."]


async def test_a_silent_check_does_not_bring_the_heartbeats_back(start, provider, clock):
    provider.default = ""
    async with start(heartbeat__every="15m") as lucy:
        await lucy.call("schedule.add", when="every 6h", text="Tell me only if it snows.")
        await idle(lucy, clock, days=3)
    assert sum("Heartbeat" in one.last for one in provider.turns) <= 9


async def test_in_quiet_hours_only_a_reminder_for_that_time_gets_through(start, provider, clock):
    settings = {"heartbeat__quiet": "20:00-07:00", "user__zone": "Asia/Tokyo"}  # it is 21:00 there
    async with start(heartbeat__every="15m", **settings) as lucy:
        await lucy.call("schedule.add", when="at 23:00", text="Pills.")
        await add(lucy)
        provider.script("The door is open.", "Take your pills.")
        (await lucy.agent()).take(incoming("door: open", clock.now, rights="webhook"))
        await idle(lucy, clock, hours=9, minutes=59)
        assert (await told(lucy), len(provider.turns)) == (["Take your pills."], 2)
        provider.script(update(state="done"))
        await idle(lucy, clock, minutes=1)
        assert (await told(lucy))[0] == "The door is open."
        assert (await task(lucy))["state"] == "done" and "Heartbeat" in provider.turns[-1].last


async def test_an_owner_who_writes_in_quiet_hours_is_answered_and_told_the_rest(
    start, provider, clock
):
    async with start(heartbeat__quiet="11:00-13:00", user__zone="UTC") as lucy:
        (await lucy.agent()).take(incoming("door: open", clock.now, rights="webhook"))
        await lucy.settle()
        assert not await told(lucy)
        assert await lucy.send("Anything?") == await told(lucy) == ["OK."]


@pytest.mark.parametrize(
    "written", ["22:00-07:00", "10pm to 7am", "22-7", " 22.00 – 07.00", "10 PM-7 AM"]
)
def test_quiet_hours_end_by_the_local_clock_across_a_clock_change(written):
    with living_in("Europe/Oslo"):
        night = datetime(2027, 3, 27, 22, tzinfo=UTC)
        assert parse_quiet_hours(written).put_off(night, night) == night.replace(day=28, hour=5)


@pytest.mark.parametrize("written", ["22:00", "25:00-07:00", "7-7", "10-7am", "at night"])
def test_quiet_hours_that_are_unclear_are_refused(written):
    with pytest.raises(ValueError, match=r"expected|ends when|am or pm"):
        parse_quiet_hours(written)


async def test_a_reminder_that_is_late_waits_for_the_morning(start, provider, clock):
    async with start(heartbeat__quiet="22:00-07:00", user__zone="UTC") as lucy:
        await lucy.call("schedule.add", when="at 20:00", text="Bins.")
        clock.advance(hours=15)
        await lucy.settle()
        assert not await told(lucy)
        await idle(lucy, clock, hours=4)
        assert await told(lucy) == ["OK."]


async def test_an_idle_week_with_all_background_work_on_asks_once_about_an_event(
    start, provider, clock
):
    def answer(request):
        if request.is_aside:
            plan = {"attribute": "plan", "value": "hip surgery tomorrow", "message": 1}
            return json.dumps([plan | {"subject": "user"}] if "Hip surgery" in request.last else [])
        is_past = (
            "Yesterday: user's plan: hip surgery" in request.last or "days ago:" in request.last
        )
        return say("How did the surgery go?") if is_past else "OK."

    provider.default = provider.aside = answer
    on = {f"background__{work}": True for work in ("facts", "learning", "tidy")}
    async with start(heartbeat__every="15m", **on) as lucy:
        await lucy.send("Hip surgery tomorrow")
        await idle(lucy, clock, days=4)
        assert await told(lucy) == ["How did the surgery go?"]
        before = len(provider.requests)
        await idle(lucy, clock, days=7)
    assert len(provider.requests) - before <= 15
