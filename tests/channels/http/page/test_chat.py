"""Talking on the page: sending, stopping, failing and restarting."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.async_api import expect

from tests.support.daemon import until
from tests.support.page import audit, remember, say, texts, visit
from tests.support.provider import Fail, Reply, call

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def test_a_reply_streams_with_its_context_and_what_was_recalled(page, lucy, provider):
    await remember(lucy, "My sister Ana lives in Porto.")
    await visit(page, lucy)
    await expect(page.get_by_text("Say anything")).to_be_visible()
    provider.script(Reply("She lives in Porto, by the river.", pause=600))
    await page.keyboard.type("Where does Ana live?\n")
    await expect(page.locator("#legend li", has_text="this turn")).to_have_text(re.compile("[1-9]"))
    await expect(page.locator("#happenings")).to_contain_text("Recalled 1 memory")
    await until(lambda: provider.turns)
    provider.release()
    await page.locator("summary", has_text="Recalled 1 memory").click()
    await expect(page.locator("blockquote")).to_contain_text("My sister Ana lives in Porto.")
    both = ["Where does Ana live?", "She lives in Porto, by the river."]
    await expect(texts(page)).to_have_text(both)
    tokens = (await lucy.call("context"))["tokens"]
    await expect(page.locator("#total strong")).to_have_text(f"{tokens:,}")
    outbox = (await lucy.agent()).store.outbox
    await until(lambda: not outbox.waiting())


async def test_evictions_and_heartbeats_show_as_they_happen(page, url, start, provider, clock):
    async with start(window=3000, heartbeat__every="1h", memory__auto_recall=False) as lucy:
        await visit(page, lucy)
        while not provider.asides:
            await lucy.send("So many words. " * 60)
        await expect(page.locator("#happenings")).to_contain_text("out of the context")
        await expect(page.locator("#bar [data-section=summary]")).to_be_visible()
        provider.script(call("send_message", message="Time for tea."))
        clock.advance(hours=1)
        await lucy.settle()
        await expect(page.locator("#happenings")).to_contain_text("Heartbeat")
        await expect(texts(page).last).to_have_text("Time for tea.")


async def test_stop_after_a_reload_keeps_the_partial_reply(page, lucy, provider):
    await visit(page, lucy)
    provider.script(Reply("Once upon a time there was a long story.", piece=10, hang_after="Once"))
    await say(page, "Tell me a story.")
    await expect(page.locator(".draft")).to_contain_text("Once upon")
    await page.reload()
    await expect(page.locator(".draft")).to_contain_text("Once upon")
    await page.get_by_role("button", name="Stop").click()
    await expect(page.locator(".message", has_text="Stopped")).to_contain_text("Once upon")
    await expect(texts(page)).to_have_text(["Tell me a story.", "Once upon"])
    await expect(page.get_by_role("button", name="Stop")).to_have_count(0)


async def test_stop_with_the_model_down_means_that_it_never_runs(page, lucy, provider, clock):
    await visit(page, lucy)
    provider.outage = Fail(401)
    await say(page, "Order a piano.")
    await expect(page.locator(".stall")).to_contain_text("Not answered yet")
    await expect(page.locator("#state")).to_have_attribute("data-mood", "bad")
    await page.get_by_role("button", name="Stop").click()
    await expect(page.locator(".message", has_text="Stopped")).to_contain_text("Order a piano.")
    provider.outage, asked = None, len(provider.turns)
    clock.advance(days=2)
    await lucy.settle()
    assert len(provider.turns) == asked


async def test_six_messages_behind_a_slow_turn_are_stored_and_stop_spares_them(
    new_page, lucy, provider
):
    await visit(page := await new_page(), lucy)
    provider.script(Reply(hang=True))
    await say(page, "Slow.")
    await until(lambda: provider.turns)
    six = [f"Message {number}." for number in range(6)]
    for text in six:
        await say(page, text)
    await expect(page.locator(".message[data-state=waiting] .text")).to_have_text(six)
    await page.close()
    assert (await lucy.status())["pending"] == 7

    await visit(page := await new_page(), lucy)
    await page.locator(".message", has_text=six[2]).get_by_role("button", name="Cancel").click()
    await expect(page.locator(".message", has_text="Stopped")).to_contain_text(six.pop(2))
    await audit(page, "waiting")
    await page.get_by_role("button", name="Stop").click()
    await expect(texts(page)).to_have_text(["Slow.", "Message 2.", *six, "OK."])
    await expect(page.locator(".message", has_text="Stopped")).to_have_count(2)
    assert provider.turns[-1].last.endswith("\n".join(six))


async def test_a_restart_with_no_fixed_port_sends_each_message_once(page, start, provider):
    box = page.get_by_label("Message", exact=True)
    async with start() as lucy:
        await visit(page, lucy)
        provider.script(Reply("Once upon a time there was a story.", piece=10, hang_after="Once"))
        await say(page, "Before.")
        await expect(page.locator(".draft")).to_contain_text("Once upon")
    await expect(page.locator("#banner")).to_contain_text("run lucy web")
    await expect(page.locator(".draft")).to_contain_text("Cut off")
    await say(page, "Meanwhile.")
    await expect(page.locator("[data-state=offline]")).to_contain_text("Not sent yet")
    async with start() as lucy:
        await lucy.settle()
        link = (await lucy.call("http.open"))["page"]
        await expect(page.locator("#gate")).to_contain_text("Lucy has restarted")
        await (await page.context.new_page()).goto(link)  # as `lucy web` does
        await expect(texts(page)).to_have_text(["Before.", "OK.", "Meanwhile.", "OK."])
        await expect(page.locator("#banner")).to_be_empty()
        await expect(box).to_have_value("")
        assert (await lucy.status())["messages"] == 4


async def test_a_reply_that_a_restart_cut_off_is_not_shown_as_the_next_try(
    page, url, start, provider
):
    cut_off = Reply("Once upon a time there was a story.", piece=10, hang_after="Once")
    provider.script(cut_off, Reply(hang=True))
    async with start() as lucy:
        await visit(page, lucy)
        await say(page, "Tell me a story.")
        await expect(page.locator(".draft")).to_contain_text("Once upon")
    async with start():
        await expect(page.locator(".draft")).to_have_text("Lucy is answering")


async def test_a_parked_message_is_marked_with_its_reason_and_retried(page, lucy, provider, clock):
    await visit(page, lucy)
    provider.default = Fail(500, "The disk is on fire.")
    await say(page, "Hello?")
    await until(lambda: provider.turns)
    while not (await lucy.status())["parked"]:
        clock.advance(minutes=10)
        await lucy.settle()
    reason = (await lucy.call("inbox.list"))["events"][0]["error"]
    await expect(page.locator(".failure")).to_contain_text(f"Not answered. {reason}")
    await expect(page.locator("#state")).to_have_attribute("data-mood", "bad")
    await audit(page, "parked")
    provider.default = "Here I am."
    provider.script("Line.\n\n" * 60)
    await say(page, "Count.")
    await page.get_by_role("button", name="1 message failed").click()
    await expect(page.locator(".failure")).to_be_in_viewport()
    await expect(page.get_by_role("button", name="1 message failed")).to_have_count(0)
    await page.get_by_role("button", name="Retry").click()
    await expect(texts(page).last).to_have_text("Here I am.")
    await expect(texts(page).filter(has_text="Hello?")).to_have_count(1)
    await expect(page.locator(".failure")).to_have_count(0)
    await expect(page.locator("#state")).to_have_text("Ready")


async def test_a_time_in_chat_is_in_the_browsers_zone(new_page, url, start, provider):
    page = await new_page(timezone_id="Asia/Tokyo")
    async with start(user__zone="America/Denver") as lucy:
        await visit(page, lucy)
        provider.script(call("schedule", when="tomorrow at 9am", text="Call Ana."))
        await say(page, "Remind me tomorrow at 9.")
        await expect(page.locator(".call")).to_have_attribute("data-state", "done")
        [schedule] = (await lucy.call("schedule.list"))["schedules"]
    due = datetime.fromisoformat(schedule["due"]).astimezone(ZoneInfo("Asia/Tokyo"))
    assert (due.day, due.hour, schedule["zone"]) == (3, 9, "Asia/Tokyo")
    assert "21:00 JST" in provider.turns[0].last
