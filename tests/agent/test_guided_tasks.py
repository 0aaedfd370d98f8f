"""In a small model's task, the daemon reads, compares and waits."""

from datetime import datetime, timedelta

import pytest

from lucy.agent.guided.standing_orders import applying
from tests.agent.test_guided_turns import chosen, offered
from tests.agent.test_heartbeats import idle
from tests.agent.test_tasks import add, put, task, told
from tests.support.site import Site

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def guided(configure):
    configure(model__tool_mode="guided")


@pytest.fixture
def site(configure):
    with Site() as site:
        configure(web__read=True, web__allow=site.host)
        yield site


def finish(message):
    return chosen("send_message", message=message)


async def test_it_is_shown_the_files_and_cannot_finish_before_it_has_written(lucy, provider, home):
    await lucy.status()
    put(home, "My list.txt", "eggs, soap")
    provider.script(chosen("write_file", path="food.txt", content="eggs"), finish("One is food."))
    await add(lucy, "Copy the food in My list.txt to food.txt.")
    first, second = provider.turns
    assert "eggs, soap" in first.last and offered(first) == {"write_file"}
    assert "send_message" in offered(second)
    assert (await told(lucy))[0].endswith("is done.\nOne is food.")


async def test_every_new_file_is_handed_over_by_itself(lucy, provider, home, clock):
    await lucy.status()
    (home.agent("main") / "workspace" / "inbox").mkdir(parents=True)
    await add(lucy, "Whenever a file lands in inbox, tell me what it says.")
    names = [f"letter {number:02}" for number in range(35)]
    for name in names:
        put(home, f"inbox/{name}.txt", name.upper())
    provider.default = lambda request: finish(request.last.split("\n")[-1])
    await idle(lucy, clock, seconds=30)
    assert len(provider.turns) == 35
    said = "".join(await told(lucy))
    assert all(name.upper() in said for name in names)
    assert (await task(lucy))["waits_for"] == "folder"


async def test_a_page_that_stays_the_same_costs_no_call_and_no_room(site, lucy, provider, clock):
    filler = "".join(f"<p>Paragraph {n} goes on for quite a few words.</p>" for n in range(300))
    url = site.serve("/", f"{filler}<p>Sold out.</p>")
    provider.default = chosen("not_yet")
    await add(lucy, f"Check {url} every 10 minutes, and tell me when tickets are on sale.")
    store = (await lucy.agent()).store
    before, asked = store.records.counts(), len(provider.turns)
    await idle(lucy, clock, minutes=30)
    assert (len(provider.turns), len(site.requests)) == (asked, 4)
    assert store.records.counts() == before
    site.serve("/", f"{filler}<p>On sale.</p>")
    provider.script(finish("They are on sale."))
    await idle(lucy, clock, minutes=10)
    assert "On sale." in provider.turns[-1].last and "Paragraph" not in provider.turns[-1].text
    assert (await task(lucy))["state"] == "done"


async def test_a_page_that_stops_working_is_reported_once(site, lucy, provider, clock):
    provider.default = chosen("not_yet")
    await add(lucy, f"Watch {site.serve('/', '<p>Up.</p>')} for changes.")
    site.serve("/", "Gone", status=404)
    await idle(lucy, clock, hours=3)
    (report,) = await told(lucy)
    assert "404" in report and (await task(lucy))["state"] == "open"


@pytest.mark.meaning
async def test_a_task_is_set_asked_about_and_called_off_in_chat(lucy, provider, home):
    await lucy.status()
    (home.agent("main") / "workspace" / "faxes").mkdir(parents=True)
    (reply,) = await lucy.send("Please keep watch over the faxes folder and shout if one arrives")
    await lucy.settle()
    assert "task" in reply and (await task(lucy))["folder"] == "faxes"
    assert "watches a folder" in (await lucy.send("how's that task going?"))[0]
    await lucy.send("Did you stop the task?")
    assert await lucy.send("You can stop watching the faxes now.") == ["Task 1 is cancelled."]
    assert not provider.turns


async def test_a_reminder_with_a_condition_may_find_no_news(site, lucy, provider, clock):
    text = f"Tell me only if {site.serve('/', '<p>No snow.</p>')} says that it will snow."
    await lucy.call("schedule.add", when="every 1h", text=text)
    provider.script(chosen("no_news"), finish("Snow is coming."))
    await idle(lucy, clock, hours=2)
    assert "No snow." in provider.turns[0].last and await told(lucy) == ["Snow is coming."]


async def test_a_heartbeat_is_shown_the_standing_orders(start, provider, clock):
    provider.default = finish("Stretch your legs.")
    async with start(heartbeat__every="15m") as lucy:
        await lucy.call("memory.set", block="standing_orders", text="Tell me to stretch.")
        await idle(lucy, clock, hours=3)
        assert "Tell me to stretch." in provider.turns[0].last
        assert await told(lucy) == ["Stretch your legs."]


@pytest.mark.parametrize(
    "text",
    [
        "Look into budget.csv and tell me the total.",
        "Read the log in budget.csv, add it up and tell me. Don't change it.",
        "Summarise budget.csv",
    ],
)
async def test_a_task_that_only_asks_can_change_nothing(lucy, provider, home, text):
    await lucy.status()
    put(home, "budget.csv", "3,4")
    provider.script(finish("Seven."))
    await add(lucy, text)
    assert offered(provider.turns[0]) == {"send_message"}


@pytest.mark.parametrize(
    ("text", "after"), [("Put milk in list.txt", "milk\n"), ("Fix the typo in list.txt", "")]
)
async def test_text_that_it_has_not_seen_is_never_overwritten(lucy, provider, home, text, after):
    await lucy.status()
    put(home, "list.txt", before := "eggs and hamm\n" * 3000)
    milk = chosen("write_file", path="list.txt", content="milk")
    provider.script(milk, finish("Done."))
    await add(lucy, text)
    assert (home.agent("main") / "workspace" / "list.txt").read_text() == before + after
    assert (await task(lucy))["state"] == ("done" if after else "failed")


async def test_a_missing_folder_is_named_and_a_granted_one_is_watched(
    start, provider, tmp_path, clock
):
    scans = tmp_path / "Scans"
    async with start(workspace__folders=str(scans)) as lucy:
        await add(lucy, "When a file lands in my Scans folder, tell me what it says.")
        assert "no folder Scans" in (await told(lucy))[0]
        scans.mkdir()
        await lucy.call("task.resume", id=1)
        await lucy.settle()
        await lucy.call("task.resume", id=1)  # with no new file
        await idle(lucy, clock, seconds=10)
        assert (await task(lucy))["folder"] == str(scans) and not provider.turns


@pytest.mark.meaning
async def test_a_question_about_a_page_is_answered_and_starts_no_task(site, lucy, provider):
    provider.aside = "It says hello."
    url = site.serve("/", "<p>Hello.</p>")
    assert await lucy.send(f"what does {url} say?") == ["It says hello."]
    assert not (await lucy.call("task.list"))["tasks"]


@pytest.mark.parametrize(
    ("order", "applies"),
    [
        ("If I have been quiet for two days, ask about the thesis.", True),
        ("If you haven't heard from me in a week, check on me.", False),
        ("On Sundays, tell me to water the plants.", False),
        ("On weekday evenings, tell me to stretch.", True),
        ("Every morning, say hello.", False),
        ("Cheer me up, except on Sundays.", True),
    ],
)
def test_the_daemon_judges_the_conditions_that_it_can(order, applies):
    tuesday_evening = datetime(2026, 12, 29, 19).astimezone()
    assert bool(applying(order, tuesday_evening, timedelta(days=3))) == applies
