"""Getting in, moving about, and dropping what was forgotten."""

import pytest
from playwright.async_api import expect

from tests.support.daemon import until
from tests.support.page import PHONE, audit, hide, open_view, visit

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def test_a_used_link_asks_for_the_token(page, lucy, token):
    link = await visit(page, lucy)
    assert "ticket" not in page.url
    await page.evaluate("localStorage.clear()")
    await page.goto(link)
    await expect(page.locator("#gate")).to_contain_text("has been used")
    await audit(page, "gate")
    await page.get_by_label("Token").fill(token)
    await page.keyboard.press("Enter")
    await expect(page.locator("#state")).to_have_text("Ready")
    assert await page.evaluate("localStorage.length") == 0


async def test_a_bookmark_opens_until_the_owner_signs_out(page, lucy, token):
    async def open_bookmark():
        await (tab := await page.context.new_page()).goto(page.url)
        await expect(tab.locator("#state")).to_have_text("Ready")
        return tab

    await visit(page, lucy)
    await page.get_by_label("Message", exact=True).fill("Half a thought")
    tab = await open_bookmark()
    await tab.get_by_role("button", name="Sign out").click()
    for one in (page, tab):
        await expect(one.locator("#gate")).to_be_visible()
        assert await one.evaluate("localStorage.length + sessionStorage.length") == 0
    await tab.close()

    await page.get_by_label("Token").fill(token)
    await page.get_by_label("Stay signed in").check()
    await page.get_by_role("button", name="Open").click()
    await expect(page.locator("#state")).to_have_text("Ready")
    await open_bookmark()


async def test_the_title_of_a_hidden_tab_counts_reminders(page, lucy, provider, clock):
    await lucy.call("agents.create", agent="work")
    await page.clock.install()
    await visit(page, lucy)
    await until(lambda: lucy.daemon.subscribers.of_messages("main"))
    await hide(page, True)
    await until(lambda: not lucy.daemon.subscribers.of_messages("main"))
    for agent in ("main", "work"):
        await lucy.call("schedule.add", agent=agent, when="in 1 hour", text="Tea.")
    clock.advance(hours=1)
    for agent in ("main", "work"):
        await lucy.settle(agent)
    await page.clock.fast_forward(20_000)
    await expect(page).to_have_title("(2) Lucy")
    assert (await lucy.agent()).store.outbox.waiting()


async def test_a_hidden_tab_drops_what_was_forgotten_even_before_a_restart(page, url, start, clock):
    async def forget_unseen(lucy, text):
        await expect(page.get_by_role("log")).to_contain_text(text)
        await hide(page, True)
        await until(lambda: not lucy.daemon.subscribers.of_messages("main"))
        await lucy.call("forget", text=text, erase=True)

    async with start() as lucy:
        for text in ("I live on Elm Street.", "My code is quince.", "Hello."):
            await lucy.send(text)
        await visit(page, lucy)
        await page.get_by_label("Message", exact=True).fill("Half a thought")
        await forget_unseen(lucy, "Elm Street")
        await hide(page, False)
        await expect(page.locator("body")).not_to_contain_text("Elm Street")
        await forget_unseen(lucy, "quince")
    clock.advance(minutes=1)
    async with start():
        await hide(page, False)
        await expect(page.locator("body")).not_to_contain_text("quince")
        await expect(page.get_by_role("log")).to_contain_text("Hello.")
        await expect(page.get_by_label("Message", exact=True)).to_have_value("Half a thought")


async def test_the_arrow_keys_pass_over_an_agent_without_opening_it(page, lucy):
    for name in ("shop", "work"):
        await lucy.call("agents.create", agent=name)
    await visit(page, lucy)
    picker = page.get_by_label("Agent", exact=True)
    await expect(picker.locator("option")).to_have_count(3)
    await picker.press("ArrowDown")
    await expect(page.locator("#agent:open")).to_be_attached()
    assert "agent=main" in page.url
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        await page.keyboard.press(key)
    await expect(page).to_have_title("Lucy · work")

    await page.set_viewport_size(PHONE)
    await expect(page.locator("#brand").get_by_text("work")).to_be_visible()
    await open_view(page, "Chat")
    await expect(page.get_by_label("Message", exact=True)).to_be_editable()
    await visit(page, lucy, agent="nobody")
    await expect(page.locator("main")).to_contain_text("There is no agent named nobody")
