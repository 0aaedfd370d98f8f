"""Tasks, schedules and spend."""

from datetime import timedelta

import pytest
from playwright.async_api import expect

from lucy.store.sqlite.ledger import Charge
from tests.support.page import MARKUP, audit, click_twice, open_view, tab_to, visit
from tests.support.provider import call

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

PLAN = "- [x] List the trains to Porto\n- [x] Compare the fares\n- [ ] Hold two seats"


def row(page, text):
    return page.locator(".list > li", has_text=text)


async def test_a_task_is_added_followed_answered_cancelled_and_resumed(page, lucy, provider):
    async def states():
        return [one["state"] for one in (await lucy.call("task.list"))["tasks"]]

    await visit(page, lucy, view="tasks")
    await expect(page.locator("main")).to_contain_text("No tasks yet")
    asking = {"notes": PLAN, "state": "blocked", "message": "The 08:39 or the 11:39?"}
    provider.script(call("task_update", id=1, **asking))
    await tab_to(page, page.get_by_label("What should Lucy do?"))
    await page.keyboard.type("Find us a train to Porto for Friday.")
    await click_twice(page, page.get_by_role("button", name="Add task"))
    train = row(page, "Find us a train")
    for shown in ("Needs your answer", "The 08:39 or the 11:39?", "2 of 3 done", "of 500 steps"):
        await expect(train).to_contain_text(shown)
    await expect(page.get_by_role("link", name="Tasks")).to_have_text("Tasks1")
    label, step = [await train.locator(one).first.bounding_box() for one in (".label", ".inset li")]
    assert step["x"] >= label["x"]
    await lucy.settle()

    provider.script(call("task_update", id=2, notes=MARKUP, wait_until="in 2 hours"))
    await lucy.call("task.add", text=f"Watch the price of {MARKUP}")
    watch = row(page, "Watch the price")
    await expect(watch).to_contain_text("Goes on")
    await lucy.settle()
    tasks = (await lucy.agent()).store.tasks
    (checked := tasks.get(2)).check = "test -s prices.csv"
    tasks.save(checked)
    await expect(watch).to_contain_text("test -s prices.csv passes")
    assert await page.locator("main :is(img, b)").count() == 0
    await audit(page, "tasks")

    await click_twice(page, watch.get_by_role("button", name="Cancel"))
    await expect(watch.locator(".badge")).to_have_text("Cancelled")
    assert await states() == ["cancelled", "blocked"]
    provider.script(call("task_update", id=1, state="done", message="Two seats are held."))
    await tab_to(page, train.get_by_label("Your answer"))
    await page.keyboard.type("The early one.\n")
    await expect(train).to_contain_text("Two seats are held.")
    assert "The early one." in provider.turns[-1].text
    await lucy.settle()
    await watch.get_by_role("button", name="Resume").click()
    await expect(watch.get_by_role("button", name="Cancel")).to_be_visible()
    assert await states() == ["open", "done"]


async def test_a_question_can_be_answered_after_talk_of_other_things(page, lucy, provider):
    asking = {"id": 1, "state": "blocked", "message": "Which day would you like to leave?"}
    provider.script(call("task_update", **asking))
    await lucy.call("task.add", text="Plan a weekend in Lisbon.")
    await lucy.settle()
    provider.script("It is sunny.", call("task_update", **asking))
    await lucy.send("How is the weather?")
    await lucy.settle()
    assert (await lucy.call("task.list"))["tasks"][0]["waits_for"] == "resume"
    await visit(page, lucy, view="tasks")
    await expect(row(page, "Lisbon").locator(".badge")).to_have_text("Waits for you")
    provider.script(call("task_update", id=1, state="done", message="It is planned."))
    await page.get_by_label("Your answer").fill("On Friday.")
    await page.keyboard.press("Enter")
    await expect(row(page, "Lisbon")).to_contain_text("It is planned.")
    assert "On Friday." in provider.turns[-1].text


async def test_a_schedule_is_read_back_and_is_added_and_cancelled_once(new_page, lucy, clock):
    async def scheduled():
        return [one["text"] for one in (await lucy.call("schedule.list"))["schedules"]]

    page = await new_page(timezone_id="Asia/Tokyo")
    await visit(page, lucy, view="schedules")
    await expect(page.locator("main")).to_contain_text("Nothing is scheduled")
    for when, text in (("in 1 hour", "Take the bread out."), ("in 2 hours", MARKUP)):
        await lucy.call("schedule.add", when=when, text=text)
    await expect(page.locator(".list .text")).to_have_text(["Take the bread out.", MARKUP])

    await page.get_by_label("What").fill("Ask me what matters today.")
    await page.get_by_label("When").fill("whenever")
    await page.keyboard.press("Enter")
    await expect(page.locator("form").get_by_role("alert")).to_contain_text("whenever")
    await expect(page.locator("#reading")).to_be_hidden()
    await page.keyboard.type("!")
    await expect(page.locator("form").get_by_role("alert")).to_have_count(0)
    await page.reload()
    await page.get_by_label("When").fill("every weekday at 8:30")
    await expect(page.locator("#reading")).to_contain_text("every weekday at 08:30")
    await expect(page.locator("#reading")).to_contain_text("Asia/Tokyo")
    await audit(page, "schedules")
    await click_twice(page, page.get_by_role("button", name="Add"))
    await expect(row(page, "what matters").locator("time")).to_contain_text("08:30")

    await click_twice(page, row(page, "bread").get_by_role("button", name="Cancel"))
    await expect(row(page, "bread")).to_contain_text("Cancelled")
    assert await scheduled() == [MARKUP, "Ask me what matters today."]
    await lucy.call("schedule.cancel", id=2)
    await expect(row(page, "bold")).to_have_count(0)
    await page.get_by_label("What").click()
    await page.keyboard.type("Bins.")
    await page.keyboard.press("Tab")
    await page.keyboard.type("in 3 hours\n")
    await expect(page.get_by_label("What")).to_be_focused()


async def test_spend_shows_the_cap_and_follows_the_ledger(page, start, clock):
    async with start(budget__usd_per_day=2, budget__agent_tokens_per_day=900_000) as lucy:

        def spend(days_ago, purpose, usd, agent="main", model="claude-sonnet-4-5"):
            day = (clock() - timedelta(days=days_ago)).astimezone().date().isoformat()
            charge = Charge(calls=int(usd * 60) + 1, prompt=int(usd * 310_000), usd=usd)
            lucy.daemon.ledger.add(day, agent, purpose, model, charge)

        await visit(page, lucy)
        view = await open_view(page, "Spend")
        await expect(view).to_contain_text("No model has been called")
        await expect(view).to_contain_text("$0.00 of $2.00")
        for day in range(1, 14):
            spend(day, "turn", 0.2 + day * 7 % 5 / 8)
            spend(day, "task", day % 4 / 6, agent="work")
            spend(day, "heartbeat", 0.05, model="claude-haiku-4-5")
            spend(day, "facts", 0.04 + day % 3 / 20, model="claude-haiku-4-5")
        spend(0, "turn", 1.7)
        await expect(view).to_contain_text("Background work waits$1.70 of $2.00")
        await expect(view).to_contain_text("527,000 of 900,000 tokens")
        await expect(view.get_by_role("img", name="$1.70, 527,000 tokens")).to_be_visible()
        await expect(view.get_by_role("row", name="claude-haiku")).to_contain_text("$1.82")
        await audit(page, "spend")
