"""Reading on the page: calls, files, news, and a long history."""

import io
from pathlib import Path

import pytest
from PIL import Image
from playwright.async_api import expect

from tests.support.daemon import until
from tests.support.history import fill_conversation
from tests.support.page import (
    MARKUP,
    PHONE,
    audit,
    click_twice,
    open_view,
    say,
    tab_to,
    texts,
    visit,
)
from tests.support.provider import Reply, call

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

IMPORTED = ("a one", "b other", "a two")
GIVE_FILE = """(element, [type, name]) => {
    const data = new DataTransfer();
    data.items.add(new File([`Words of ${name}.`], name, { type: "text/plain" }));
    element.dispatchEvent(type === "drop"
        ? new DragEvent(type, { dataTransfer: data, bubbles: true })
        : new ClipboardEvent(type, { clipboardData: data, bubbles: true }));
}"""


async def test_each_call_shows_its_state_and_two_clicks_allow_one(paid, page, lucy, provider):
    payees = ("Ana", f"{MARKUP}\u202e", "nobody")
    provider.script([call("pay", to=to) for to in payees])
    await lucy.send("Pay them.")
    await visit(page, lucy)
    calls = page.locator(".call")
    await expect(page.locator(".call[data-state=waiting]")).to_have_count(3)
    await expect(calls.nth(1)).to_contain_text(MARKUP + r"\u{202e}")
    await audit(page, "asking")
    await click_twice(page, calls.first.get_by_role("button", name="Allow"))
    await expect(calls.first).to_contain_text("Paid Ana.")
    await lucy.settle()
    assert (paid, (await lucy.status())["approvals"]) == (["Ana"], 2)

    await tab_to(page, calls.nth(1).get_by_role("button", name="Deny"))
    await page.keyboard.press("Enter")
    await until(lambda: "refused your call" in provider.turns[-1].last)
    assert "<b>bold</b>" in provider.turns[-1].last
    await say(page, "/allow 3")
    await expect(calls.last).to_contain_text("There is no such account.")
    await say(page, "/deny 3")
    await expect(page.locator("#composer").get_by_role("alert")).to_contain_text("No call 3")

    await page.reload()
    await expect(calls.locator(".state")).to_have_text(["Done", "Denied", "Failed"])
    await calls.first.locator("summary").click()
    await expect(calls.first.locator(".result")).to_have_text("Paid Ana.")
    await audit(page, "calls")


async def test_by_keyboard_alone_in_a_long_conversation(paid, new_page, lucy, provider):
    page = await new_page(permissions=["clipboard-read", "clipboard-write"])
    long = "\n\n".join(f"**Line** {number}." for number in range(60))
    provider.script(call("pay", to="Ana"), long)
    await lucy.send("Pay her.")
    await lucy.send("Count.")
    await visit(page, lucy)
    box, last = page.get_by_label("Message", exact=True), page.get_by_text("Line 59.")
    await expect(page.get_by_role("button", name="1 call waits for you")).to_be_visible()
    await expect(last).to_be_in_viewport()
    await page.keyboard.press("PageUp")
    await expect(page.get_by_role("button", name="Latest")).to_be_visible()
    await expect(last).not_to_be_in_viewport()
    await page.keyboard.press("PageDown")
    await expect(last).to_be_in_viewport()

    await tab_to(page, page.get_by_role("button", name="Copy the reply").last, "Shift+Tab")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("button", name="Copied")).to_be_focused()
    await page.keyboard.press("Control+v")
    await expect(box).to_have_value(long)

    await box.fill("")
    await tab_to(page, page.get_by_role("button", name="Back to the navigation"))
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("link", name="Chat")).to_be_focused()
    await page.keyboard.type("Thank you")
    await expect(box).to_have_value("Thank you")


async def test_files_are_picked_dropped_pasted_shown_and_saved(page, url, start, provider):
    Image.linear_gradient("L").resize((320, 200)).save(photo := io.BytesIO(), "PNG")
    async with start(model__vision=True) as lucy:
        await visit(page, lucy)
        async with page.expect_file_chooser() as choosing:
            await page.get_by_role("button", name="Attach files").click()
        picked = {"name": "dusk.png", "mimeType": "image/png", "buffer": photo.getvalue()}
        await (await choosing.value).set_files(picked)
        await page.locator("#talk").evaluate(GIVE_FILE, ["drop", "dropped.txt"])
        for name in ("pasted.txt", "unwanted.txt"):
            await page.get_by_label("Message", exact=True).evaluate(GIVE_FILE, ["paste", name])
        await page.get_by_role("button", name="Remove unwanted.txt").click()
        for view in ("Tasks", "Chat"):
            await expect((await open_view(page, view)).locator("h1")).to_have_text(view)
        provider.script(
            call("write_file", path="answer.html", content="<b>Hi</b>"),
            call("send_file", path="answer.html"),
        )
        await say(page, "Look at these.")
        log = page.get_by_role("log")
        await expect(log.locator(".file span")).to_have_text(
            ["dropped.txt", "pasted.txt", "answer.html"]
        )
        await expect(log.get_by_alt_text("dusk.png")).to_have_js_property("naturalWidth", 320)
        assert provider.turns[0].pictures and "Words of pasted.txt" in provider.turns[0].text
        await audit(page, "files")
        async with page.expect_download() as saving:
            await log.get_by_role("button", name="answer.html").last.click()
        assert Path(await (await saving.value).path()).read_text() == "<b>Hi</b>"

        for number in range(21):
            await page.locator("#talk").evaluate(GIVE_FILE, ["drop", f"{number}.txt"])
        await say(page, "Too many.")
        await page.locator("[data-state=refused]").get_by_role("button", name="Edit").click()
        await expect(page.get_by_label("Message", exact=True)).to_have_value("Too many.")
        await expect(page.locator("#composer .file")).to_have_count(21)


async def test_a_fast_reply_is_followed_and_news_gets_a_sign(new_page, url, start, provider, clock):
    page = await new_page(viewport=PHONE)
    async with start(window=32000) as lucy:
        await lucy.call("agents.create", agent="work")
        await visit(page, lucy)
        lines = "\n\n".join(f"Line {number}." for number in range(300))
        provider.script(Reply(lines, piece=120, pause=0.02))
        await say(page, "Count.")
        await expect(page.get_by_role("log").get_by_text("Line 299.")).to_be_in_viewport()
        outbox = (await lucy.agent()).store.outbox
        await until(lambda: not outbox.waiting())

        await page.mouse.move(180, 300)
        await page.mouse.wheel(0, -2000)
        await expect(page.get_by_role("button", name="Latest")).to_be_visible()
        provider.default = "Time for tea."
        for agent in ("main", "work"):
            await lucy.call("schedule.add", agent=agent, when="in 1 hour", text="Tea.")
        clock.advance(hours=1)
        for agent in ("main", "work"):
            await lucy.settle(agent)
        await expect(page).to_have_title("(2) Lucy")
        assert outbox.waiting()
        await page.get_by_role("button", name="1 new message").click()
        await expect(page.get_by_text("Time for tea.")).to_be_in_viewport()
        await until(lambda: not outbox.waiting())

        await page.get_by_role("button", name="Menu, 1 waiting").click()
        await page.get_by_role("navigation", name="Other agents").get_by_role("link").click()
        await expect(page.locator(".divider.new + .message")).to_contain_text("Time for tea.")
        await expect(page).to_have_title("Lucy · work")


async def test_a_message_opens_in_a_conversation_of_100_000(page, url, start, home):
    home.create()
    fill_conversation(home.agent("main"), 100_000)
    async with start() as lucy:
        await visit(page, lucy, message=40_001)
        await expect(page.locator(".marked")).to_contain_text("Message 40001 ")
        await expect(page.locator(".marked")).to_be_in_viewport()
        first = page.locator(f"[data-item='{40_001 - 25}']")
        await page.get_by_role("button", name="Show earlier").click()
        await expect(texts(page).first).to_contain_text(f"Message {40_001 - 75} ")
        await expect(first).to_be_in_viewport()
        await page.get_by_role("button", name="Show later").click()
        await expect(texts(page).last).to_contain_text(f"Message {40_001 - 75 + 249} ")
        await page.get_by_role("button", name="Latest").click()
        await expect(page.get_by_text("Message 100000 ")).to_be_in_viewport()

        said = [{"text": t, "fingerprint": t, "thread": t[0], "speaker": "Bo"} for t in IMPORTED]
        await lucy.call("import", items=said)
        await visit(page, lucy, message=100_003)
        await expect(texts(page)).to_have_text(["a one", "a two"])
        await visit(page, lucy, message=999_999)
        await expect(page.locator(".thread")).to_contain_text("There is no message #999999")
