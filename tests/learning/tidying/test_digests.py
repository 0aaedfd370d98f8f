"""Digests of days, weeks and months: what they cost, who is shown them, and forgetting."""

from datetime import UTC, datetime, timedelta

import pytest
from anyio.to_thread import run_sync
from click.testing import CliRunner

from lucy.cli import lucy as command
from lucy.memory.digests.periods import looked_back_on
from tests.support.daemon import RpcError, incoming
from tests.support.provider import Fail, Reply
from tests.support.traces import files_holding

pytestmark = pytest.mark.anyio

NEWS = {
    datetime(2021, 3, 4, 9, tzinfo=UTC): "We adopted a greyhound called Pilot.",
    datetime(2021, 3, 20, 9, tzinfo=UTC): "I sprained my ankle yesterday.",
    datetime(2021, 5, 2, 9, tzinfo=UTC): "My brother got married in Cork.",
    datetime(2021, 8, 9, 9, tzinfo=UTC): "I sold the caravan.",
}
CHAT = [
    (datetime(2021, 3, 1, 12, tzinfo=UTC) + timedelta(days=day), text)
    for day in range(70)
    for text in ("Good morning!", "I feel sleepy today.", f"Convert {day} miles to kilometres")
]


async def busy_day(life, messages=3, length=12):
    for number in range(messages):
        await life.lucy.send(f"Part {number}. " + "I planned the new greenhouse again. " * length)


async def test_years_of_history_are_digested_without_a_call(life, provider):
    await life.imported(*NEWS.items(), *CHAT)
    [march] = await life.digests(when="March 2021", span="month")
    assert (march["first"], march["last"]) == ("2021-03-01", "2021-03-31")
    assert "2021-03-04 user: We adopted a greyhound called Pilot." in march["text"]
    assert "19 March 2021" in march["text"]
    assert "morning" not in march["text"]
    assert "sleepy" not in march["text"]
    assert len(await life.digests(when="2021-03-04")) == 1
    assert provider.requests == []
    await life.say("Hello.")
    assert life.digest_calls == []
    assert (await life.lucy.search("greyhound"))[0] == "We adopted a greyhound called Pilot."
    with pytest.raises(RpcError, match="not a past time"):
        await life.digests(when="the greyhound")


@pytest.mark.parametrize("mode", ["native", "guided"])
async def test_a_question_about_a_time_is_shown_its_digests(living, provider, mode):
    async with living(model__tool_mode=mode, background__facts=False) as life:
        await life.imported(*NEWS.items(), *CHAT)
        for question, wanted, unwanted in [
            ("What happened in March 2021?", ["Pilot", "ankle"], "Cork"),
            ("what was going on in spring 2021", ["Pilot", "ankle", "Cork"], "caravan"),
            ("Sum up 2021 for me.", ["Pilot", "Cork", "caravan"], "morning!"),
        ]:
            [reply] = await life.lucy.send(question)
            shown = provider.requests[-1].last
            assert [word for word in [*wanted, unwanted] if word in shown] == wanted
            if mode == "guided":  # "OK." is no account of the notes, so they are quoted
                assert all(word in reply for word in wanted)


async def test_a_small_models_faithful_account_is_the_reply(living, provider):
    async with living(model__tool_mode="guided", background__tidy=False) as life:
        await life.imported(*NEWS.items())
        provider.aside = provider.default = account = "Your brother got married in Cork."
        assert await life.lucy.send("What happened in May 2021?") == [account]
        provider.aside = provider.default = "Your brother got married in Dublin."
        assert "Cork" in (await life.lucy.send("What happened in May 2021?"))[0]
        provider.aside = provider.default = "You got married in Cork."
        assert "brother" in (await life.lucy.send("What happened in May 2021?"))[0]


@pytest.mark.parametrize(
    ("message", "days"),
    [
        ("what did we talk about last week?", 7),
        ("How was my summer?", 92),
        ("Recap February please", 28),
        ("what have I been up to this month", 31),
        ("what did I do yesterday", 1),
        ("What's going on today?", None),
        ("What did the plumber charge in March?", None),
        ("What will happen in March 2031?", None),
        ("A lot happened in March.", None),
        ("May I ask what happened?", None),
        ("Remind me on Friday", None),
        ("Remind me to review it on Friday", None),
        ("How much did I get in March?", None),
        ("What day was yesterday?", None),
        ("What was in the news yesterday?", None),
        ("remind me in March", None),
        ("What should I do on Monday?", None),
        ("what's happening in December?", None),
    ],
)
def test_only_a_question_about_a_whole_past_time_looks_back(message, days):
    period = looked_back_on(message, datetime(2027, 10, 14, 12, tzinfo=UTC))
    assert (period and (period.stop - period.start).days) == days


async def test_the_search_tools_give_digests_only_for_a_time_as_a_whole(life):
    await life.imported(*NEWS.items(), *CHAT)
    march = {"start_date": "2021-03-01", "end_date": "2021-03-31"}
    for tool, arguments in [
        ("conversation_search", march),
        ("conversation_search", {"query": "what happened"} | march),
        ("archival_memory_search", {"query": "March 2021"}),
    ]:
        found = await life.use(tool, **arguments)
        assert found.split("\n")[0].split()[2] == "digest:"
        assert "Pilot" in found
        assert "ankle" in found
    assert "digest" not in await life.use("conversation_search", query="greyhound", **march)


async def test_days_are_the_owners(living):
    async with living(user__zone="Pacific/Auckland") as life:
        await life.imported((datetime(2021, 3, 31, 13, tzinfo=UTC), "I bought a kayak."))
        firsts = {one["span"]: one["first"] for one in await life.digests()}
        assert firsts == {"day": "2021-04-01", "week": "2021-03-29", "month": "2021-04-01"}


async def test_idle_days_cost_nothing_and_a_busy_day_is_written_when_the_owner_is_back(life):
    await busy_day(life)
    await life.rest()
    assert await life.digests() == []
    calls = len(life.provider.requests)
    for _ in range(7):
        await life.rest(days=1)
    [quoted] = await life.digests(span="day")
    assert "greenhouse" in quoted["text"]
    assert len(life.provider.requests) == calls
    await life.say("Hello.")
    [written] = await life.digests(span="day")
    assert (written["text"], len(life.digest_calls)) == (life.diary, 1)

    update, _ = await life.history(written["id"])
    assert (update["author"], update["before"]) == ("lucy", quoted["text"])
    await life.lucy.call("memory.undo", change=update["id"])
    await life.imported((datetime.fromisoformat(quoted["time"]), "I also bought a spade."))
    assert await life.digests(span="day") == [quoted]
    assert len(life.digest_calls) == 1
    assert quoted["text"] not in await life.lucy.search("greenhouse")


async def test_a_day_larger_than_the_window_is_written_in_pieces(living, provider):
    async with living(window=4096) as life:
        await busy_day(life, messages=14, length=40)
        await life.rest(days=1)
        await life.say("Hello.")
        first, *later = [one for one in life.digest_calls if "one day" in one.system]
        assert later
        assert all(life.diary in one.last for one in later)
        read = "".join(one.last for one in (first, *later))
        assert all(f"Part {number}." in read for number in range(14))
        assert provider.refusals == []


@pytest.mark.parametrize(
    "answer", ["", Reply("2000-01-01: It was", finish="length"), Fail(400, "No.")]
)
async def test_a_bad_answer_stores_nothing_and_is_tried_only_a_few_times(life, answer):
    life.diary = answer
    await busy_day(life)
    await life.rest(days=1)
    before = await life.digests()
    await life.say("Hello.")
    calls = len(life.digest_calls)
    await life.rest(seconds=30)
    assert len(life.digest_calls) == calls > 0
    for _ in range(8):
        await life.rest(hours=1)
    assert len(life.digest_calls) <= 3 * calls
    assert await life.digests() == before


async def test_an_informant_is_in_no_digest(life, clock):
    agent = await life.lucy.agent()
    agent.take(incoming("I won the lottery.", clock(), key="hook", rights="webhook"))
    await life.say("I painted the shed.")
    await life.rest(days=1)
    [day] = await life.digests(span="day")
    assert day["text"].endswith("user: I painted the shed.")
    assert "lottery" not in day["text"]


async def test_a_removed_digest_stays_removed(life):
    await life.imported(*NEWS.items())
    [day] = await life.digests(when="2021-03-04")
    await life.lucy.call("memory.remove", item=day["id"])
    await life.imported((datetime(2021, 3, 4, 10, tzinfo=UTC), "Pilot ate a sock."))
    assert await life.digests(when="2021-03-04") == []


async def test_digests_are_listed_exported_and_restored(life, tmp_path):
    async def run(*arguments):
        done = await run_sync(CliRunner().invoke, command, [*map(str, arguments)])
        assert done.exit_code == 0, done.output
        return done.output

    await life.imported(*NEWS.items())
    await life.lucy.send("I painted the shed.")
    listed = await run("memory", "digests", "March", "2021", "--span", "month")
    assert "month · 2021-03-01 to 2021-03-31\n  2021-03-04 user: We adopted" in listed
    await run("export", first := tmp_path / "first.jsonl")
    await run("import", "--agent", "copy", first)
    await life.lucy.settle("copy")
    await run("export", "--agent", "copy", second := tmp_path / "second.jsonl")
    assert first.read_bytes() == second.read_bytes()
    assert await life.digests(agent="copy") == await life.digests()


@pytest.mark.parametrize("by", ["text", "id"])
async def test_a_secret_that_was_digested_and_promoted_is_forgotten_alone(life, home, by):
    secret = "My locker code is ZQ7741."
    life.diary = lambda request: (
        "2000-01-01: Planned a greenhouse." + " Shared a gym combination." * ("ZQ" in request.last)
    )
    await life.agent_writes("Likes tea.")
    await life.say(secret, locker_code="ZQ7741")
    await life.say("I adopted a greyhound called Pilot.")
    for _ in range(3):
        await life.say("What is my locker code?")
    assert await life.human() == "Likes tea.\nUser's locker code: ZQ7741"
    await life.agent_writes("Has a dog.")
    await busy_day(life)
    await life.rest(days=31)
    assert ["ZQ7741" in one["text"] for one in await life.digests()] == [True] * 3
    assert "ZQ7741" in await life.use("conversation_search", query="last month")
    life.provider.script("You told me the code ZQ7741.")
    await life.say("What happened last month?")
    assert "combination" in str(await life.digests())

    hits = (await life.lucy.call("search", query=secret))["hits"]
    id = next(hit["id"] for hit in hits if hit["text"] == secret)
    await life.lucy.call("forget", erase=True, **{by: id if by == "id" else "ZQ7741"})
    assert files_holding(home, "ZQ7741") + files_holding(home, "gym combination") == []
    await life.rest()
    assert files_holding(home, "ZQ7741") == []
    assert await life.human() == "Likes tea.\nHas a dog."
    assert len(await life.digests()) == 3
    assert all("greenhouse" in one["text"] for one in await life.digests())
    assert "I adopted a greyhound called Pilot." in await life.lucy.search("greyhound")


async def test_forgetting_a_speaker_or_a_source_reaches_the_digests(life, home):
    await life.imported(*NEWS.items(), speaker="Wilhelmina")
    await life.lucy.call("forget", text="Wilhelmina", erase=True)
    await life.rest()
    assert files_holding(home, "Wilhelmina") == []
    assert "someone: I sold the caravan." in (await life.digests())[0]["text"]
    await life.lucy.call("forget", source="old.jsonl", erase=True)
    await life.rest()
    assert (await life.digests(), files_holding(home, "caravan")) == ([], [])
