"""Using the web page as a person does."""

import os
from pathlib import Path
from urllib.parse import urlencode

import anyio
import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

PATIENCE = 45_000
DESKTOP = {"width": 1360, "height": 860}
PHONE = {"width": 375, "height": 740}
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b></textarea>'

_TOO_WIDE = """[document.documentElement, ...document.querySelectorAll(".page, .scroll, dialog")]
    .filter(one => one.scrollWidth > one.clientWidth + 1).map(one => one.className)"""


async def visit(page, lucy, **route):
    """`await visit(page, lucy, view="tasks")` opens a new link, and returns it."""
    link = (await lucy.call("http.open"))["page"]
    await page.goto(f"{link}&{urlencode(route)}" if route else link)
    await expect(page.locator("main h1").first).to_be_attached()
    return link


async def open_view(page, title):
    """By the navigation, which on a phone is behind the menu."""
    if await page.locator("#menu").is_visible():
        await page.locator("#menu").click()
    await page.get_by_role("navigation", name="Views").get_by_role("link", name=title).click()
    return page.locator("main")


async def say(page, text):
    await page.get_by_label("Message", exact=True).fill(text)
    await page.keyboard.press("Enter")


def texts(page):
    """Of the messages in the conversation."""
    return page.locator(".message > :is(.text, .markdown)")


async def remember(lucy, *texts):
    await lucy.call("import", items=[{"fingerprint": t, "text": t, "role": "user"} for t in texts])


async def click_twice(page, button, apart=0.4):
    """On the same spot, whatever is there by then."""
    await button.click(trial=True)
    box = await button.bounding_box()
    spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    await page.mouse.click(*spot)
    await anyio.sleep(apart)
    await page.mouse.click(*spot)


async def tab_to(page, target, key="Tab"):
    await expect(target).to_be_visible()
    for _ in range(80):
        if await target.evaluate("element => element === document.activeElement"):
            return
        await page.keyboard.press(key)
    pytest.fail("The keyboard cannot reach it.")


async def hide(page, hidden):
    await page.evaluate(
        """value => {
            Object.defineProperty(document, "hidden", { value, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        hidden,
    )


async def audit(page, name=None):
    """No serious axe finding and nothing too wide: dark on a phone, and light on a desktop.

    With PAGE_SHOTS set to a folder, it tries all four pairs, and saves pictures under `name`.
    """
    folder = name and os.environ.get("PAGE_SHOTS")
    looks = [("dark", PHONE), ("light", DESKTOP)]
    for scheme, size in [("light", PHONE), ("dark", DESKTOP), *looks] if folder else looks:
        await page.emulate_media(color_scheme=scheme)
        await page.set_viewport_size(size)
        await expect(page.locator("html")).to_have_attribute("data-theme", scheme)
        if folder:
            await page.screenshot(path=Path(folder, f"{name}-{scheme}-{size['width']}.png"))
        assert await page.evaluate(_TOO_WIDE) == []
        found = await Axe().run(page)
        impacts = {violation["impact"] for violation in found.response["violations"]}
        assert not impacts & {"serious", "critical"}, found.generate_report()
