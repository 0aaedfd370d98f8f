"""The web page, in Chromium."""

import re
from contextlib import suppress

import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import TimeoutError as PlaywrightTimeout
from playwright.async_api import async_playwright, expect

from lucy import tool
from lucy.store.rows import Lesson
from tests.support.daemon import until
from tests.support.needs import program
from tests.support.provider import Fail, Reply, call

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
expect.set_options(timeout=60_000)

TABS = ("Core", "Search", "Lessons", "Skills", "Schedules", "Approvals", "Spend")
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b></textarea>'


@pytest.fixture
async def page(url):
    """Fails the test if a script does, or if anything is asked of another address."""
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program("chromium"))
        page, faults = await browser.new_page(reduced_motion="reduce"), []
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request))
        yield page
        await browser.close()
    assert not faults


async def visit(page, lucy):
    await page.goto(link := (await lucy.call("http.open"))["page"])
    await expect(page.locator("#total")).to_contain_text("tokens")
    return link


async def tab(page, name):
    await page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel", name=name)


async def remember(lucy, *texts):
    await lucy.call("import", items=[{"fingerprint": t, "text": t, "role": "user"} for t in texts])


@pytest.fixture
def paid(add_tools, home):
    paid = []

    @tool
    def pay(to: str) -> str:
        """Pay a bill."""
        paid.append(to)
        return "Paid."

    add_tools(pay)
    home.create()
    home.config.write_text('[[permissions]]\ntool = "pay"\naction = "ask"')
    return paid


async def test_a_reply_streams_and_shows_what_was_recalled_for_it(page, lucy, provider):
    await remember(lucy, "My sister Ana lives in Porto.")
    await visit(page, lucy)
    provider.script(Reply("She lives in Porto, by the river.", pause=600))
    await page.keyboard.type("Where does Ana live?\n")
    await until(lambda: provider.turns)
    await expect(page.locator("#legend li", has_text="this turn")).not_to_have_text("this turn0")
    await expect(page.locator("#happenings")).to_contain_text("Recalled 1 memory")
    provider.release()
    await page.locator("summary", has_text="Recalled 1 memory").click()
    await expect(page.locator("blockquote")).to_contain_text("My sister Ana lives in Porto.")
    both = ["Where does Ana live?", "She lives in Porto, by the river."]
    await expect(page.locator(".message > .text")).to_have_text(both)

    provider.script(Reply("Once upon a time there was a very long story.", pause=2))
    await page.get_by_label("Message", exact=True).fill("Tell me a story.")
    await page.get_by_role("button", name="Send").click()
    await expect(page.locator(".draft")).to_contain_text("Once")
    await page.get_by_role("button", name="Stop").click()
    await page.reload()
    await expect(page.locator(".message > .text")).to_have_text([*both, "Tell me a story."])

    await lucy.call("forget", text="My sister Ana", erase=True)
    reply = (await lucy.call("conversation"))["items"][1]
    assert (await lucy.call("conversation.recalled", id=reply["id"]))["hits"] == []


async def test_evictions_heartbeats_and_reminders_show_as_they_happen(page, start, provider, clock):
    async with start(window=3000, heartbeat__every="1h", memory__auto_recall=False) as lucy:
        await visit(page, lucy)
        while not provider.asides:
            await lucy.send("So many words. " * 60)
        await expect(page.locator("#happenings")).to_contain_text("out of the context")
        await expect(page.locator("#bar .summary")).to_be_visible()
        tokens = (await lucy.call("context"))["tokens"]
        await expect(page.locator("#total strong")).to_have_text(f"{tokens:,}")
        provider.script(call("send_message", message="Time for tea."))
        clock.advance(hours=1)
        await lucy.settle()
        await expect(page.locator("#happenings")).to_contain_text("Heartbeat")
        await expect(page.locator(".message").last).to_contain_text("Time for tea.")
        outbox = (await lucy.agent()).deps.store.outbox
        await until(lambda: not outbox.waiting())


async def test_core_memory_is_edited_and_undone_by_keyboard(page, lucy, provider):
    async def human():
        return (await lucy.call("memory.blocks"))["blocks"][1]["text"]

    async def press_tab_until(target):
        for _ in range(30):
            await page.keyboard.press("Tab")
            if await target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail("The keyboard cannot reach it.")

    await visit(page, lucy)
    box = page.get_by_label("human")
    card = page.locator(".card", has=box)
    await press_tab_until(box)
    await page.keyboard.type("Likes tea.")
    await press_tab_until(card.get_by_role("button", name="Save"))
    await page.keyboard.press("Enter")
    await expect(card).to_contain_text("3 of")
    assert await human() == "Likes tea."
    await press_tab_until(card.locator("summary"))
    await page.keyboard.press("Enter")
    await expect(card.locator("ins")).to_have_text("Likes tea.")
    await press_tab_until(card.get_by_role("button", name="Undo"))
    await page.keyboard.press("Enter")
    await expect(box).to_have_value("")

    await box.fill("Mine.")
    provider.script(call("core_memory_append", name="human", content="The agent's."))
    await lucy.send("Note something.")
    await expect(card).not_to_contain_text("0 of")
    await card.get_by_role("button", name="Save").click()
    await expect(page.get_by_role("alert")).to_contain_text("has changed")
    await expect(box).to_have_value("Mine.")
    assert await human() == "The agent's."
    await card.get_by_role("button", name="Save").click()
    await expect(page.get_by_role("alert")).to_be_empty()
    assert await human() == "Mine."

    await press_tab_until(page.get_by_role("tab", name="Core"))
    await page.keyboard.press("ArrowLeft")
    await expect(page.get_by_role("tabpanel", name="Spend")).to_contain_text("2 calls")


async def test_every_panel_works_and_keeps_stored_text_as_text(paid, page, lucy, provider, clock):
    await remember(lucy, f"The parcel {MARKUP} is late.")
    await lucy.call("memory.set", block="human", text=MARKUP)
    (skill := lucy.home.path / "skills" / "tea").mkdir(parents=True)
    (skill / "SKILL.md").write_text(f"---\nname: tea\ndescription: '{MARKUP}'\n---\n{MARKUP}")
    lesson = Lesson(kind="insight", title=MARKUP, text=MARKUP, state="proposed", time=clock())
    (await lucy.agent()).deps.store.lessons.save(lesson)
    provider.script(Reply(MARKUP, calls=[call("pay", to=f"{MARKUP}\u202e")]))
    await lucy.send(f"Pay for the parcel. {MARKUP}")
    await visit(page, lucy)
    await expect(page.get_by_label("human")).to_have_value(MARKUP)
    await expect(page.get_by_role("tab", name="Approvals")).to_have_text("Approvals1")

    panel = await tab(page, "Search")
    await panel.get_by_role("searchbox").fill("late parcel")
    await page.keyboard.press("Enter")
    await expect(panel.locator(".card").first).to_contain_text(MARKUP)
    await expect(panel.locator(".card").first).to_contain_text(re.compile(r"meaning\+\d"))
    panel = await tab(page, "Lessons")
    await panel.get_by_role("button", name="Approve").click()
    await expect(panel).to_contain_text(f"candidate{MARKUP}")
    panel = await tab(page, "Skills")
    await panel.locator("summary").click()
    await expect(panel.locator("blockquote")).to_have_text(MARKUP)
    panel = await tab(page, "Schedules")
    await panel.get_by_label("When").fill("every day at 8:30")
    await panel.get_by_label("What").fill(MARKUP)
    await page.keyboard.press("Enter")
    await expect(panel.locator(".text")).to_have_text(MARKUP)
    panel = await tab(page, "Approvals")
    await expect(panel).to_contain_text(r"\u{202e}")
    assert await page.locator("main img, main .text b").count() == 0
    await panel.get_by_role("button", name="Allow").click()
    await expect(panel).to_contain_text("No tool call is waiting")
    await page.get_by_label("Message", exact=True).fill("/deny 1")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("No call 1 is waiting")
    assert (paid, await page.title()) == ([f"{MARKUP}\u202e"], "Lucy")
    with pytest.raises(Exception, match="TrustedHTML"):
        await page.evaluate("document.body.innerHTML = '<b>'")

    for scheme, width in (("light", 1280), ("dark", 360)):
        await page.emulate_media(color_scheme=scheme)
        await page.set_viewport_size({"width": width, "height": 740})
        await expect(page.locator("html")).to_have_attribute("data-theme", scheme)
        if width < 400:
            assert await page.evaluate("document.querySelector('#scroll').scrollWidth") <= width
            await page.get_by_role("button", name="Show memory").click()
        for name in TABS:
            await expect((await tab(page, name)).locator(".list > *").first).to_be_visible()
            assert await page.evaluate("document.querySelector('#sidebar').scrollWidth") <= width
            audit = await Axe().run(page)
            assert not audit.violations_count, audit.generate_report()


async def test_a_used_link_asks_for_the_token_and_the_page_outlives_a_restart(page, start, token):
    async with start() as lucy:
        link = await visit(page, lucy)
        assert "ticket" not in page.url
        await page.evaluate("sessionStorage.clear()")
        await page.goto(link)
        await expect(page.get_by_role("alert")).to_contain_text("has been used")
        await page.get_by_label("Token").fill(token)
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("status")).to_contain_text("stand-in")
    await expect(page.get_by_role("status")).to_contain_text("Not connected")
    box = page.get_by_label("Message", exact=True)
    await box.fill("Are you there?")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    await expect(box).to_have_value("Are you there?")
    async with start():
        await page.keyboard.press("Enter")
        await expect(page.locator(".message > .text")).to_have_text(["Are you there?", "OK."])


async def test_waiting_messages_outlive_a_reload_and_forgotten_ones_do_not(page, lucy, provider):
    await visit(page, lucy)
    box, texts = page.get_by_label("Message", exact=True), page.locator(".message > .text")
    provider.outage = Fail(401)
    for text in ("I live on Elm Street.", "Hello?"):
        await box.fill(text)
        await box.press("Enter")
        await expect(page.get_by_role("alert")).to_contain_text("is kept")
    await box.fill("Half a thought")
    await page.reload()
    await expect(texts).to_have_text(["I live on Elm Street.", "Hello?"])
    provider.outage = None
    await lucy.send("Back.")
    await lucy.call("forget", text="Elm Street", erase=True)
    await expect(texts).to_have_text(["Hello?", "Back.", "OK."])
    await expect(box).to_have_value("Half a thought")


async def hide(page, hidden):
    await page.evaluate(
        """value => {
            Object.defineProperty(document, "hidden", { value, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        hidden,
    )


async def forget_behind_a_hidden_tab(page, lucy):
    await remember(lucy, "My sister Ana lives on Elm Street.")
    await visit(page, lucy)
    await lucy.send("Where does Ana live?")
    await page.locator("summary", has_text="Recalled 1 memory").click()
    await expect(page.locator("blockquote")).to_contain_text("Elm Street")
    await hide(page, True)
    await until(lambda: not lucy.daemon.subscribers._by_agent["main"])
    # A refresh that is still under way would see the erasure, and reload before the tab is shown.
    with suppress(PlaywrightTimeout):
        while True:
            await page.wait_for_event("requestfinished", timeout=1500)
    await lucy.call("forget", text="Elm Street", erase=True)


async def test_a_tab_that_was_hidden_drops_what_was_forgotten_meanwhile(page, lucy):
    await forget_behind_a_hidden_tab(page, lucy)
    async with page.expect_event("load"):
        await hide(page, False)
    await expect(page.locator("#log")).to_contain_text("Where does Ana live?")
    assert "Elm Street" not in await page.content()


async def test_a_hidden_tab_drops_what_was_forgotten_before_a_restart(page, start, clock):
    async with start() as lucy:
        await forget_behind_a_hidden_tab(page, lucy)
    clock.advance(minutes=1)
    async with start():
        async with page.expect_event("load"):
            await hide(page, False)
        await expect(page.locator("#log")).to_contain_text("Where does Ana live?")
    assert "Elm Street" not in await page.content()


async def test_the_arrow_keys_pass_over_an_agent_without_opening_it(page, lucy):
    for name in ("shop", "work"):
        await lucy.call("agents.create", agent=name)
    await visit(page, lucy)
    picker = page.get_by_label("Agent")
    await expect(picker.locator("option")).to_have_count(3)
    await picker.press("ArrowDown")
    await expect(page.locator("#agent:open")).to_be_attached()
    assert page.url.endswith("#agent=main")
    async with page.expect_event("load"):
        for key in ("ArrowDown", "ArrowDown", "Enter"):
            await page.keyboard.press(key)
    await expect(picker).to_have_value("work")
