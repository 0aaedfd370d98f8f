"""Editing core blocks, while the agent and the command line do too."""

import pytest
from playwright.async_api import expect

from tests.support.daemon import until
from tests.support.page import MARKUP, audit, hide, tab_to, visit
from tests.support.provider import call

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def human(lucy):
    return (await lucy.call("memory.blocks"))["blocks"][1]["text"]


async def opened(page, lucy, text):
    await lucy.call("memory.set", block="human", text=text)
    await visit(page, lucy, view="core")
    await expect(box := page.get_by_role("textbox", name="human")).to_have_value(text)
    return box, page.get_by_role("region", name="The block human")


async def press(page, button):
    await expect(button).to_be_enabled()
    await tab_to(page, button)
    await page.keyboard.press("Enter")


async def test_typing_is_undisturbed_and_both_sides_are_kept(page, lucy, provider):
    box, card = await opened(page, lucy, "Is called Marta.\nLives in Lisbon.")
    await tab_to(page, box)
    await page.keyboard.press("Control+Home")
    await page.keyboard.press("End")
    await lucy.call("memory.set", block="human", text="Is 41.\nIs called Marta.\nLives in Lisbon.")
    await expect(box).to_have_value("Is 41.\nIs called Marta.\nLives in Lisbon.")
    await page.keyboard.type(" Keeps")
    provider.script(call("core_memory_append", name="persona", content="I am brief."), "OK.")
    await lucy.send("Be brief.")
    await expect(page.get_by_role("textbox", name="persona")).to_have_value(
        (await lucy.call("memory.blocks"))["blocks"][0]["text"]
    )
    await page.keyboard.type(" be")
    move = call("core_memory_replace", name="human", old_content="Lisbon", new_content="Braga")
    provider.script(move, "OK.")
    await lucy.send("I moved to Braga.")
    await expect(card.get_by_role("status")).to_contain_text("Lives in Braga.")
    await page.keyboard.type("es.")
    await expect(box).to_have_value("Is 41.\nIs called Marta. Keeps bees.\nLives in Lisbon.")
    await audit(page, "core")
    await press(page, card.get_by_role("button", name="Save"))
    await expect(box).to_have_value(both := "Is 41.\nIs called Marta. Keeps bees.\nLives in Braga.")
    assert await human(lucy) == both

    await press(page, card.locator("summary"))
    await expect(card.locator("ins").first).to_have_text("Is called Marta. Keeps bees.")
    await audit(page, "core-history")
    await press(page, card.get_by_role("button", name="Undo").first)
    await expect(box).to_have_value("Is 41.\nIs called Marta.\nLives in Braga.")


async def test_a_conflict_shows_both_sides_and_loses_neither(page, lucy):
    box, card = await opened(page, lucy, f"Likes tea.\n{MARKUP}\nHas a cat.")
    await box.fill(f"Likes green tea.\n{MARKUP}\nHas two cats.")
    await lucy.call("memory.set", block="human", text=f"Likes coffee.\n{MARKUP}\nHas a dog.\nRuns.")
    await card.get_by_role("button", name="Save").click()
    dialog = page.get_by_role("dialog")
    sides = ["Likes green tea.", "Likes coffee.", "Has two cats.", "Has a dog.\nRuns."]
    await expect(dialog.locator(".side .text")).to_have_text(sides)
    await audit(page, "core-conflict")
    await dialog.get_by_label("Keep mine").first.check()
    await dialog.get_by_role("button", name="Save").click()
    await expect(box).to_have_value(
        saved := f"Likes green tea.\n{MARKUP}\nHas a dog.\nRuns.\nHas two cats."
    )
    assert await human(lucy) == saved
    assert await page.locator("main img, main b").count() == 0


async def test_a_change_from_the_command_line_shows_and_save_works(page, lucy):
    box, card = await opened(page, lucy, "Likes tea.")
    await lucy.call("memory.set", block="human", text="Likes coffee.")
    await expect(box).to_have_value("Likes coffee.")
    await box.fill(long := "Far too long. " * 3000)
    await card.get_by_role("button", name="Save").click()
    await expect(card.get_by_role("alert")).to_contain_text("tokens")
    await expect(box).to_have_value(long)
    await box.fill("Likes black coffee.")
    await card.get_by_role("button", name="Save").click()
    await expect(card).to_contain_text("Saved")
    assert await human(lucy) == "Likes black coffee."
    await page.get_by_role("button", name="New block").click()
    await page.keyboard.type("rules\n")
    await expect(page.get_by_role("textbox", name="rules")).to_be_visible()


async def test_an_unsaved_edit_loses_only_what_is_forgotten(page, new_page, url, start):
    lines = ["Likes tea.", "Lives on Elm Street.", "Owns Quillon.", "Fears Zolpraxin.", "Rows."]

    async def holds(page, *lines):
        await expect(page.get_by_role("textbox", name="human")).to_have_value("\n".join(lines))
        stored = await page.evaluate("JSON.stringify([sessionStorage, localStorage])")
        assert not any(word in stored for word in ("Elm", "Quillon", "Zolpraxin"))

    async with start() as lucy:
        box, _ = await opened(page, lucy, lines[0])
        await box.press("Control+End")
        await page.keyboard.type("\n".join(["", *lines[1:]]))
        await page.reload()
        await holds(page, *lines)
        await lucy.call("memory.add", text="The shed is green.")
        await lucy.call("forget", text="shed", erase=True)
        await holds(page, *lines)
        await lucy.call("forget", text="Elm Street", erase=True)
        await holds(page, lines[0], *lines[2:])
        await hide(page, True)
        await until(lambda: not lucy.daemon.subscribers.of_messages("main"))
        await lucy.call("forget", text="Quillon", erase=True)
    async with start() as lucy:
        await hide(page, False)
        await holds(page, lines[0], *lines[3:])
        await page.close()
        assert (await lucy.call("forget", text="Zolpraxin", erase=True))["traces"] == []
        await visit(page := await new_page(), lucy, view="core")
        await holds(page, "Likes tea.", "Rows.")
        assert await human(lucy) == "Likes tea."
        await page.get_by_role("button", name="Discard").click()
        await page.reload()
        await holds(page, "Likes tea.")
