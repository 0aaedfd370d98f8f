import sqlite3
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from lucy.agent.schedules.when import Rule, next_after, read_when
from lucy.errors import InvalidInputError
from lucy.store import sqlite
from tests.support.daemon import RpcError
from tests.support.provider import Fail, call
from tests.support.traces import files_holding

pytestmark = pytest.mark.anyio

FRIDAY = datetime(2027, 1, 8, 12, tzinfo=UTC)
VANCOUVER = "America/Vancouver"


def runs(text, zone, start, count):
    when, times = read_when(text, zone, start), []
    while len(times) < count:
        times.append(when.due.astimezone(ZoneInfo(zone)))
        when = replace(when, due=next_after(when, when.due))
    return times


@pytest.mark.parametrize(
    ("text", "due", "repeats"),
    [
        ("in ten minutes", "01-08 12:10", None),
        ("In half an hour", "01-08 12:30", None),
        ("in an hour", "01-08 13:00", None),
        ("1h30m", "01-08 13:30", None),
        ("at 5pm", "01-08 17:00", None),
        ("9:15", "01-09 09:15", None),
        ("tomorrow at 12am", "01-09 00:00", None),
        ("on Monday at 9", "01-11 09:00", None),
        ("2027-03-01 09:00", "03-01 09:00", None),
        ("2027-03-01T09:00+02:00", "03-01 07:00", None),
        ("every hour", "01-08 13:00", 3600),
        ("every 2 days", "01-10 12:00", 172800),
        ("every weekday at 8:30", "01-11 08:30", None),
        ("0 9 * * 7", "01-10 09:00", "0 9 * * 7"),
        ("0 9 20 * mon", "01-11 09:00", "0 9 20 * mon"),
        ("@daily", "01-09 00:00", "0 0 * * *"),
    ],
)
def test_times_are_read_as_people_and_crontabs_mean_them(text, due, repeats):
    when = read_when(text, "UTC", FRIDAY)
    assert (f"{when.due:%m-%d %H:%M}", when.every or when.cron) == (due, repeats)


@pytest.mark.parametrize(
    "text",
    ["soon", "01/02/2028", "2020-01-01", "at 25:00", "0 0 30 2 *", "10", "in 5 or 10 minutes"],
)
def test_a_time_that_is_unclear_impossible_or_past_is_refused(text):
    with pytest.raises(InvalidInputError):
        read_when(text, "UTC", FRIDAY)


@pytest.mark.parametrize("zone", [VANCOUVER, "America/New_York"])
@pytest.mark.parametrize("line", ["30 8 * * *", "30 1 * * *", "0 0 * * *"])
def test_a_daily_job_runs_once_a_day_at_local_time_across_both_clock_changes(line, zone):
    times = runs(line, zone, datetime(2025, 1, 1, tzinfo=UTC), 365)
    assert {f"{time.minute} {time.hour} * * *" for time in times} == {line}
    assert [t.date() for t in times] == [times[0].date() + timedelta(n) for n in range(365)]


async def test_a_job_missed_while_down_runs_once_and_is_marked_late(start, provider, clock):
    clock.now = clock.now.replace(hour=8, minute=29)
    async with start() as lucy:
        await lucy.call("schedule.add", when="30 8 * * *", text="Water the ferns.", zone="UTC")
    clock.advance(days=3, minutes=2)
    for _ in range(2):
        async with start() as lucy:
            await lucy.settle()
            (again,) = (await lucy.call("schedule.list"))["schedules"]
    (request,) = provider.turns
    assert "late" in request.last
    assert "Water the ferns." in request.last
    assert datetime.fromisoformat(again["due"]) == clock.now + timedelta(days=1, minutes=-1)


async def test_the_agent_sets_a_reminder_and_its_words_then_reach_the_user(lucy, provider, clock):
    provider.script(call("schedule", when="in 10 minutes", text="Bread!"), "I will.", "The bread!")
    await lucy.send("Remind me in ten minutes.")
    clock.advance(minutes=10)
    await lucy.settle()
    assert "late" not in provider.turns[-1].last
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        message = await wire.event("message")
    assert (message["text"], message["in_reply_to"]) == ("The bread!", None)
    assert (await lucy.call("schedule.list"))["schedules"] == []


async def test_the_agent_lists_and_cancels_but_cannot_spin(lucy, provider):
    added = await lucy.call("schedule.add", when="every 2h", text="Stand up.")
    provider.script(
        call("list_schedules"),
        call("cancel_schedule", id=added["id"]),
        call("schedule", when="every 1s", text="Again."),
        "Done.",
    )
    await lucy.send("Stop nagging.")
    listed, _, refused = provider.turns[-1].results
    assert "Stand up." in listed
    assert "shortest interval" in refused
    assert (await lucy.call("schedule.list"))["schedules"] == []


async def test_forgetting_reaches_schedules(lucy):
    await lucy.call("schedule.add", when="in 2 days", text="Ring Ptolemy.")
    assert (await lucy.call("forget", text="ptolemy", erase=True))["traces"] == []
    assert (await lucy.call("schedule.list"))["schedules"] == []


@pytest.mark.parametrize("behind_a_message", [False, True])
@pytest.mark.parametrize("capped", [False, True])
async def test_a_reminder_arrives_once_while_the_model_is_out_and_runs_afterwards(
    start, provider, clock, capped, behind_a_message
):
    clock.now = clock.now.replace(hour=9)
    provider.outage = None if capped else Fail(401)
    async with start(budget__tokens_per_day=100 if capped else "off") as lucy:
        await lucy.call("schedule.add", when="in 10 minutes", text="Take the pills.")
        if behind_a_message:
            with pytest.raises(RpcError, match="is kept"):
                await lucy.send("Hello.")
        outbox, counts = (await lucy.agent()).deps.store.outbox, []
        for minutes in (9, 1, 1, 60):
            clock.advance(minutes=minutes)
            await lucy.settle()
            counts.append(len(outbox.waiting()))
        assert (counts[0], counts[2:]) == (0, [1, 1])
        assert "Take the pills." in outbox.waiting()[0].text
    provider.outage = None
    async with start(budget__tokens_per_day="off") as lucy:
        await lucy.settle()
        assert "Take the pills." in provider.turns[-1].last
        await lucy.call("forget", text="pills", erase=True)
    assert not files_holding(lucy.home, "pills")


async def test_a_short_outage_delays_a_reminder_without_a_notice(lucy, provider, clock):
    await lucy.call("schedule.add", when="in 10 minutes", text="Bread.")
    provider.script(Fail(429, headers={"Retry-After": "30"}), "The bread!")
    for minutes in (10, 1):
        clock.advance(minutes=minutes)
        await lucy.settle()
    assert [one.text for one in (await lucy.agent()).deps.store.outbox.waiting()] == ["The bread!"]


@pytest.mark.parametrize("stage", ["answered", "fired in an outage", "behind a message"])
async def test_a_reminder_that_fell_due_is_forgotten_with_its_request(lucy, provider, clock, stage):
    provider.script(call("schedule", when="in 10 minutes", text="Collect the warfarin."), "I will.")
    await lucy.send("Remind me about the chemist.")
    provider.script("Time to fetch your warfarin!")
    provider.outage = None if stage == "answered" else Fail(401)
    if stage == "behind a message":
        with pytest.raises(RpcError, match="is kept"):
            await lucy.send("Hello.")
    for minutes in (12, 1):
        clock.advance(minutes=minutes)
        await lucy.settle()
    assert "warfarin" in (await lucy.agent()).deps.store.outbox.waiting()[-1].text
    await lucy.call("forget", text="chemist", erase=True)
    assert not files_holding(lucy.home, "warfarin")


async def test_a_course_ends_on_time_through_restarts_and_missed_runs(start, provider, clock):
    async with start(user__zone="UTC") as lucy:
        added = await lucy.call("schedule.add", when="twice a day for three days", text="Tablets.")
    assert added["repeats"].startswith("every day at 09:00 and 21:00, until ")
    for hours in (9, 12, 36, 12, 12, 12):  # the third and fourth of the six are missed
        clock.advance(hours=hours)
        async with start() as lucy:
            await lucy.settle()
            left = (await lucy.call("schedule.list"))["schedules"]
    assert (len(provider.turns), left) == (4, [])
    assert f"(id {added['id']}, repeats)" in provider.turns[0].last
    assert "for the last time" in provider.turns[-1].last


async def test_the_model_is_told_the_id_of_each_schedule_that_it_sets(start, provider):
    async with start(user__zone="Europe/Oslo") as lucy:
        gone = await lucy.call("schedule.add", when="in 1h", text="Gone.")
        await lucy.call("schedule.cancel", id=gone["id"])
        provider.script(
            call("schedule", when="30 8 * * *", text="Ferns."),
            call("schedule", when="03/04 at 9", text="Rent."),
            call("schedule", when="every other tuesday", text="Bins."),
            call("cancel_schedule", id=gone["id"] + 1),
            "Done.",
        )
        await lucy.send("Set my reminders.")
        (left,) = (await lucy.call("schedule.list"))["schedules"]
    ferns, rent, bins, _ = provider.turns[-1].results
    assert f"id {gone['id'] + 1}. Due every day at 08:30" in ferns
    assert "Europe/Oslo" in ferns
    assert '"3 April" or "4 March"' in rent and "Ask the user" in rent
    assert f"id {left['id']}. Due {left['when']}." in bins


def test_an_interval_that_was_stored_with_a_crontab_line_becomes_a_rule():
    scripts = sorted(Path(sqlite.__file__).with_name("migrations").glob("agent/*.sql"))
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE schedule (every REAL, cron TEXT)")
    database.execute("INSERT INTO schedule VALUES (172800, '30 19 * * *'), (NULL, '0 9 * * *')")
    database.executescript(next(one for one in scripts if "recurrence" in one.name).read_text())
    first, second = database.execute("SELECT every, cron, rule FROM schedule").fetchall()
    database.close()
    assert (*first[:2], Rule.from_json(first[2])) == (None, None, Rule("day", (1170,), 2))
    assert second == (None, "0 9 * * *", None)
