"""Guests, hand-overs, pairing and agents."""

import pytest
from playwright.async_api import expect

from tests.channels.chats.conftest import chat  # noqa: F401
from tests.support.daemon import until
from tests.support.page import MARKUP, audit, click_twice, open_view, tab_to, visit
from tests.support.provider import call

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def test_a_guest_is_paired_answered_and_shut_out(chat, page, lucy, provider):  # noqa: F811
    await visit(page, lucy, view="people")
    await page.get_by_role("link", name="Let someone in").click()
    await expect(page.get_by_label("For a guest")).to_be_checked()
    await tab_to(page, page.get_by_role("button", name="Make a code"))
    await page.keyboard.press("Enter")
    await expect(page.locator(".invitation")).to_contain_text("@lucy on Telegram")
    await chat.ask("77", await page.locator(".invitation code").inner_text(), name="Ana Reis")
    paired = page.locator(".list > li", has_text="Ana Reis")
    await expect(paired).to_contain_text("Guest")
    await audit(page, "pairing")

    await page.get_by_role("link", name="Guests").click()
    await chat.ask("2", "Are you open on Sunday?")
    provider.script(call("hand_over", reason="Wants a new lid."), "I have passed this on.")
    await chat.ask("77", f"My pan's lid is broken. {MARKUP}", name="Ana Reis")
    card = page.locator(".handovers li")
    for shown in ("Ana Reis", "Wants a new lid.", MARKUP, "I have passed this on."):
        await expect(card).to_contain_text(shown)
    await card.get_by_label("Reply to Ana Reis").fill("A new one is on its way.")
    await chat.ask("77", "It is the blue one.", name="Ana Reis")
    await expect(card).to_contain_text("It is the blue one.")
    await audit(page, "people")
    people = page.get_by_role("navigation", name="Views").get_by_role("link", name="People")
    await expect(people).to_have_text("People1")
    await click_twice(page, card.get_by_role("button", name="Send"))
    await expect(card).to_contain_text("Answered")
    await expect(people).to_have_text("People")
    await until(lambda: "A new one is on its way." in chat.texts("77"))
    assert chat.texts("77").count("A new one is on its way.") == 1

    await page.locator("a.guest", has_text="Ana Reis").click()
    await expect(page.get_by_role("log")).to_contain_text("A new one is on its way.")
    await chat.ask("77", "Thank you!", name="Ana Reis")
    await expect(page.get_by_role("log")).to_contain_text("Thank you!")
    assert await page.locator("main :is(img, b)").count() == 0
    await audit(page, "guest")
    await page.get_by_role("button", name="Close the hand-over").click()
    await expect(page.locator(".outcome", has_text="Closed")).to_be_visible()
    assert not (await lucy.call("handovers.list"))["handovers"]
    await lucy.call("forget", agent="telegram-77", text="blue one", erase=True)
    await expect(page.locator("main")).not_to_contain_text("blue one")

    await open_view(page, "People")
    await page.get_by_role("link", name="Pairing").click()
    await click_twice(page, paired.get_by_role("button", name="Revoke"))
    await expect(paired).to_contain_text("Revoked")
    assert {one["id"] for one in (await lucy.call("pair.list"))["people"]} == {*"1923"}


async def test_with_no_chat_the_page_says_how_and_agents_come_and_go(page, lucy, clock):
    await visit(page, lucy, view="people")
    await page.get_by_role("link", name="Set up a chat").click()
    await expect(page.locator("main")).to_contain_text('service = "telegram"')
    await audit(page, "no-chat")

    view = await open_view(page, "Agents")
    await view.get_by_label("Name").fill("work")
    await page.reload()
    await click_twice(page, view.get_by_role("button", name="Create"))
    work = view.locator(".list > li", has_text="work")
    await expect(work).to_contain_text("No messages yet")
    await lucy.call("schedule.add", agent="work", when="in 1 hour", text="Stand up.")
    clock.advance(hours=1)
    await lucy.settle("work")
    await expect(work).to_contain_text("1 unread")
    await audit(page, "agents")
    await work.get_by_role("button", name="Delete").click()
    await expect(page.get_by_role("button", name="Delete for good")).to_be_disabled()
    await page.get_by_label("Type its name").fill("work")
    await page.keyboard.press("Enter")
    await expect(work).to_have_count(0)
    assert (await lucy.call("agents.list"))["agents"] == ["main"]
