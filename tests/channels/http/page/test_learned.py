"""Skills and lessons."""

import pytest
from playwright.async_api import expect

from lucy.memory.cause import Cause
from lucy.store.rows import Episode, Lesson
from tests.support.page import MARKUP, audit, click_twice, tab_to, visit

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

CODE = 'def total(path):\n    """Adds up a column."""\n    return sum(read_file(path).split())'


def row(page, text):
    return page.locator(".list > li", has=page.get_by_role("heading", name=text))


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


async def open_tab(page, name):
    await page.get_by_role("navigation", name="States").get_by_role("link", name=name).click()


async def test_a_skill_is_retired_once_and_returns_as_it_was(page, lucy):
    await visit(page, lucy, view="skills")
    await expect(page.locator("main")).to_contain_text("No skills yet")
    memory, name = (await lucy.agent()).memory, "file-an-invoice"
    steps = "1. Read the invoice with `read_file`.\n2. Add a line to `ledger.csv`."
    learned = Lesson(kind="workflow", title=name, applies="Filing an invoice.", text=steps)
    memory.lessons.add(learned, [])
    memory.skills.sync()
    memory.skills.save(memory.skills.draft_file(name, "vat.md", "23%"), Cause("agent", "improved"))
    memory.skills.sync()
    waiting = {"state": "proposed", "reason": "learning.approval is set"}
    memory.lessons.add(Lesson(kind="code", title="total", text=CODE, **waiting), [])
    await expect(row(page, name)).to_contain_text("On trial")
    await expect(row(page, "total")).to_contain_text("read_file(path)")

    await button(row(page, name), "Pin").click()
    await expect(button(row(page, name), "Unpin")).to_be_enabled()
    before = await lucy.call("skills.show", name=name)
    await click_twice(page, button(row(page, name), "Retire"))
    await expect(row(page, name).locator(".outcome")).to_have_text("Retired")
    assert (await lucy.call("lessons.show", id=learned.id))["state"] == "retired"
    await open_tab(page, "Retired")
    await click_twice(page, button(row(page, name), "Approve"))
    await expect(row(page, name).locator(".outcome")).to_have_text("Approved")
    assert await lucy.call("skills.show", name=name) == before
    assert (len(before["versions"]), before["files"], before["pinned"]) == (2, ["vat.md"], True)

    await open_tab(page, "In use")
    (folder := lucy.home.path / "skills" / "tea").mkdir(parents=True)
    (folder / "SKILL.md").write_text(f"---\nname: tea\ndescription: '{MARKUP}'\n---\n{MARKUP}")
    await expect(row(page, "tea")).to_contain_text(MARKUP)
    await audit(page, "skills")
    await button(row(page, "tea"), "View").click()
    await expect(page.get_by_role("dialog").locator(".markdown")).to_have_text(MARKUP)
    assert await page.locator("main :is(img, b)").count() == 0
    await page.keyboard.press("Escape")
    await tab_to(page, button(row(page, name), "View"), "Shift+Tab")
    await page.keyboard.press("Enter")
    await expect(dialog := page.get_by_role("dialog")).to_contain_text("vat.md")
    await button(dialog, "Version 1").click()
    await expect(dialog).not_to_contain_text("vat.md")
    await audit(page, "skill")
    await button(dialog, "Go back to version 1").click()
    await expect(button(dialog, "Version 3")).to_have_attribute("aria-pressed", "true")


async def test_a_proposed_lesson_among_500_is_reached_at_once(page, lucy, clock):
    agent = await lucy.agent()
    task = Episode(time=clock(), source="owner", task=f"Send {MARKUP}", stage="studied")
    rule = {"kind": "guideline", "title": "", "text": "Give times in the 24-hour clock."}
    doubt = {"state": "proposed", "reason": "it may come from an untrusted source"}
    advice = {"applies": "Saving a file.", "text": "Read it back before you say that it is saved."}
    with agent.store.transaction():
        agent.memory.lessons.add(Lesson(**rule, **doubt), agent.memory.lessons.add_episodes([task]))
        agent.memory.lessons.add(Lesson(kind="rule", title=MARKUP, text=f"No {MARKUP}"), [])
        for number in range(498):
            agent.memory.lessons.add(Lesson(kind="insight", title=f"Check {number}", **advice), [])
    await visit(page, lucy, view="lessons")
    rows, proposed = page.locator(".list > li"), row(page, "Guideline")
    await expect(rows).to_have_count(1)
    await proposed.get_by_text("Where it comes from").click()
    await expect(proposed.locator("blockquote")).to_contain_text(MARKUP)
    await audit(page, "lessons")
    await tab_to(page, button(proposed, "Approve"))
    await page.keyboard.press("Enter")
    await page.keyboard.press("Enter")
    await expect(proposed.locator(".outcome")).to_have_text("Approved")

    await open_tab(page, "All")
    await expect(rows).to_have_count(25)
    await button(page, "Show more").click()
    await expect(rows).to_have_count(50)
    await page.get_by_label("Kind").select_option("rule")
    await expect(rows.locator(".text")).to_have_text([MARKUP, f"No {MARKUP}"])
    await page.get_by_label("Words").fill("24-HOUR times")
    await expect(page.locator("main")).to_contain_text("Nothing matched")
    await page.get_by_label("Kind").select_option("")
    await expect(rows).to_have_count(1)

    await button(rows, "Edit").click()
    await page.get_by_label("Text").fill("word " * 50)
    await button(page, "Save").click()
    await expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("at most 40")
    await page.get_by_label("Text").fill("Give all times in the 24-hour clock.")
    await button(page, "Save").click()
    await expect(rows).to_contain_text("Edited by you")
    await button(rows, "Pin").click()
    await expect(button(rows, "Unpin")).to_be_enabled()
    await click_twice(page, button(rows, "Retire"))
    await expect(rows.locator(".badge")).to_have_text(["Pinned", "Retired"])
    assert (await lucy.call("lessons.show", id=1))["state"] == "retired"
