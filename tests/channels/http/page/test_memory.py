"""The Memory view and search."""

import pytest
from playwright.async_api import expect

from tests.support.daemon import until
from tests.support.facts import tell
from tests.support.page import MARKUP, audit, click_twice, open_view, tab_to, visit

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

BOILER = """# Boiler
## Pressure
The gauge should read between 1 and 1.5 bar when it is cold. If it falls below that, open the
blue filling tap until the needle is back in the green.
## Service
Have it serviced every March. Our engineer is Rui Costa, on 912 555 014.
"""
_DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    const drop = new DragEvent("drop", { dataTransfer, bubbles: true });
    document.querySelector("h1").dispatchEvent(drop);
}"""


def row(page, text):
    return page.locator(".rows > li", has_text=text).last


async def press(page, target):
    await tab_to(page, target)
    await page.keyboard.press("Enter")


async def test_facts_are_traced_corrected_retired_and_forgotten(page, lucy, provider):
    [lisbon] = await tell(lucy, "I live in Lisbon, near the river.", ("user", "home", "Lisbon"))
    await tell(
        lucy, "We finally moved to Braga last week!", ("user", "home", "Braga"), replacing=lisbon
    )
    provider.script("Congratulations on the move. How is the new place?")
    await lucy.send("The boxes are everywhere.")
    job = [("user", "job", "nurse"), ("user", "employer", "Hospital de Braga")]
    await tell(lucy, "I start as a nurse at Hospital de Braga on Monday.", *job)
    sister = [("sister", "name", "Ana"), ("sister", "home", "Porto")]
    await tell(lucy, "My sister Ana lives in Porto, and wants to visit in June.", *sister)
    await tell(lucy, f"My tag is {MARKUP}", ("website", "tag", MARKUP))
    await visit(page, lucy, view="memory")
    subjects = page.locator(".subjects h2")
    await expect(subjects).to_have_text(["You3 facts", "Sister2 facts", "Website1 fact"])
    await expect(row(page, "Tag:")).to_contain_text(MARKUP)
    await press(page, row(page, "We finally moved").get_by_role("button", name="History"))
    await expect(page.locator("del")).to_have_text("Your home: Lisbon")
    await audit(page, "memory-facts")

    await page.get_by_role("button", name="We finally moved").click()
    dialog = page.get_by_role("dialog")
    await expect(dialog.locator(".found mark")).to_have_text("Braga")
    await expect(dialog).to_contain_text("The boxes are everywhere.")
    await audit(page, "memory-source")
    await dialog.get_by_role("link", name="in the chat").click()
    await expect(page.get_by_role("log")).to_contain_text("We finally moved")
    await page.go_back()

    await press(page, row(page, "Home: Porto").get_by_role("button", name="Correct"))
    await expect(dialog.get_by_role("textbox")).to_be_focused()
    await page.keyboard.type("Faro\n")
    await expect(row(page, "Home: Faro")).to_contain_text("Corrected by you")
    await click_twice(page, row(page, "Employer:").get_by_role("button", name="Retire"))
    await expect(row(page, "Employer:")).to_contain_text("Retired")
    await expect(subjects.first).to_have_text("You2 facts")
    await page.get_by_label("Show retired").check()
    await page.get_by_role("searchbox").fill("HOSPITAL")
    await expect(page.locator(".item mark").first).to_have_text("Hospital")
    await page.get_by_role("button", name="Bring back").click()
    await expect(row(page, "Employer:")).to_contain_text("Brought back")
    await page.get_by_label("Show retired").uncheck()
    await expect(subjects).to_have_text(["You1 fact"])

    await lucy.call("memory.set", block="human", text="Is tall.\nWorks at Hospital de Braga.")
    await row(page, "Employer:").get_by_role("button", name="Forget").click()
    going = dialog.get_by_label("What will be erased").locator(".text")
    said = "I start as a nurse at Hospital de Braga on Monday."
    await expect(going).to_have_text([said, "Your job: nurse", "Your employer: Hospital de Braga"])
    await dialog.get_by_label("Every sentence").check()
    await expect(going.nth(3)).to_have_text("Works at Hospital de Braga.")
    await audit(page, "memory-forget")
    assert said in await lucy.search("nurse")
    await dialog.get_by_role("button", name="Erase for good").click()
    await expect(page.locator("#toasts")).to_contain_text("No trace")
    await expect(subjects.first).to_have_text("You1 fact")
    assert "Hospital" not in await page.content()
    assert await page.locator("main img, main b").count() == 0


async def test_files_are_dropped_or_picked_and_each_says_how_it_went(page, lucy):
    await visit(page, lucy, view="memory")
    await page.evaluate(_DROP, ["boiler.md", BOILER])
    jobs = page.get_by_role("list", name="Imports").get_by_role("listitem")
    await expect(jobs.first).to_contain_text("Added 2 passages.")
    talk = "\n".join(f'{{"speaker": "Ana", "text": "Line {n}."}}' for n in range(150))
    files = {"talk.jsonl": talk, "old.doc": "?", "boiler.md": "Bleed the radiators."}
    async with page.expect_file_chooser() as chooser:
        await press(page, page.get_by_role("button", name="Import files"))
    await (await chooser.value).set_files(
        [{"name": n, "mimeType": "text/plain", "buffer": t.encode()} for n, t in files.items()]
    )
    await expect(jobs).to_contain_text(["Added 150 messages", "Save it as .docx", "different"])
    await row(page, "boiler.md").get_by_role("button", name="Read").click()
    await expect(row(page, "Rui Costa")).to_be_visible()
    await audit(page, "memory-documents")
    await page.get_by_role("button", name="Keep both").click()
    await expect(jobs.last).to_contain_text("Added 1 passage as boiler (2).md.")

    await row(page, "Rui Costa").get_by_role("button", name="Correct").click()
    await page.get_by_role("dialog").get_by_role("textbox").fill("Our engineer is Eva.")
    await page.get_by_role("button", name="Save").click()
    await row(page, "boiler (2).md").get_by_role("button", name="Retire").click()
    await expect(row(page, "boiler (2).md")).to_contain_text("Retired")
    assert "Our engineer is Eva." in await lucy.search("engineer")
    assert "radiators" not in str(await lucy.search("radiators"))
    await row(page, "talk.jsonl").get_by_role("button", name="Forget").click()
    await expect(page.get_by_label("What will be erased").get_by_role("listitem")).to_have_count(
        150
    )
    await page.get_by_role("button", name="Erase for good").click()
    await expect(page.locator(".imported h2")).to_have_text(["boiler.md"])


async def test_a_file_that_can_be_read_in_several_ways_is_asked_about(page, lucy):
    files = {
        "bank.csv": "Datum;Empfänger\r\n01.12.2026;Bäckerei Müller\r\n".encode("cp1252"),
        "письмо.txt": "Встреча в среду.".encode("cp1251"),
        "WhatsApp Chat with Ana.txt": b"03/04/2024, 10:15 - Ana: The key is under the mat.\n",
        "photo.jpg": b"\xff\xd8\xff\xe0\x00\x10JFIF",
    }
    await visit(page, lucy, view="memory")
    await page.locator("input[type=file]").first.set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
    )
    bank, letter, chat, photo = (page.locator(".job", has_text=name) for name in files)
    await expect(photo).to_contain_text("Send a photo or a recording in the chat")
    await expect(bank).to_contain_text("Bäckerei Müller")
    await letter.get_by_role("combobox").select_option(label="Cyrillic")
    await expect(letter).to_contain_text("Встреча в среду.")
    await audit(page, "memory-questions")
    for job, button in ((bank, "Import it"), (letter, "Import it"), (chat, "Day first")):
        await press(page, job.get_by_role("button", name=button))
        await expect(job).to_contain_text("Added 1")
    assert "Bäckerei Müller" in str(await lucy.search("Bäckerei"))
    assert "Встреча в среду." in str(await lucy.search("Встреча"))
    [key] = (await lucy.call("search", query="key under the mat", limit=1))["hits"]
    assert key["time"].startswith("2024-04-0")


async def test_a_person_is_searched_for_by_both_names_and_corrected_there(page, lucy):
    await tell(lucy, "My sister is Ana.", ("sister", "name", "Ana"))
    await tell(lucy, "Ana is allergic to shellfish.", ("ana", "allergy", "shellfish"))
    await visit(page, lucy, view="memory")
    sister = page.locator(".subjects > li", has_text="My sister is")
    await sister.get_by_role("link", name="All about Ana").click()
    await expect(page.get_by_role("searchbox")).to_have_value("sister Ana")
    allergy = page.locator(".hits > li", has_text="allergy:")
    await allergy.get_by_role("button", name="Correct").click()
    await expect(page.get_by_role("dialog").get_by_role("textbox")).to_be_focused()
    await page.keyboard.type("peanuts\n")
    await expect(allergy.locator(".text")).to_have_text("Ana's allergy: peanuts")


async def test_notes_and_digests_are_paged_and_corrected(page, url, start, clock):
    async with start(background__tidy=True) as lucy:
        await lucy.send("We unpacked the kitchen today, and Ana rang about June.")
        clock.advance(days=2)
        await lucy.settle()
        for n in range(24):
            await lucy.call("memory.add", text=f"Box {n} is in the attic.")
        await visit(page, lucy, view="memory", tab="notes")
        await page.get_by_label("A new note").fill("The wifi password is heron-47.")
        await page.reload()
        await click_twice(page, page.get_by_role("button", name="Add note"))
        await expect(page.locator(".item").first).to_contain_text("heron-47")
        await audit(page, "memory-notes")
        await page.get_by_role("button", name="Show more").click()
        await expect(page.locator(".item")).to_have_count(25)

        await page.get_by_role("link", name="Digests").click()
        await expect(page.locator(".item").first).to_contain_text("You: We unpacked the kitchen")
        await audit(page, "memory-digests")
        await page.get_by_role("button", name="Correct").first.click()
        await page.get_by_role("dialog").get_by_role("textbox").fill("A quiet day.")
        await page.get_by_role("button", name="Save").click()
        await expect(row(page, "A quiet day.")).to_be_visible()
        await page.get_by_role("button", name="Forget something").click()
        await page.keyboard.type("heron-47\n")
        await press(page, page.get_by_role("button", name="Erase for good"))
        await until(lambda: lucy.daemon.last_erasure)
        assert "heron" not in str(await lucy.search("wifi password"))


async def test_hits_are_marked_open_whole_and_give_true_reasons(page, lucy):
    long = f"{'We talked about the garden. ' * 60}The parcel {MARKUP} is late. The end."
    said = ["Any news?", long, "I will chase it.", *(f"Parcel {n} came." for n in range(24))]
    items = [
        {"fingerprint": str(n), "text": text, "thread": "t", "speaker": ("Ana", "Rui")[n % 2]}
        for n, text in enumerate(said)
    ]
    await lucy.call("import", items=items)
    await lucy.call("memory.add", text="The boiler was serviced in March by Rui Costa.")
    await visit(page, lucy, view="search")
    box, hits = page.get_by_role("searchbox"), page.locator(".hits > li")

    async def search(query):
        await box.fill(query)
        await box.press("Enter")

    await expect(box).to_be_focused()
    await search("boiler service")
    await expect(hits.first.locator("mark")).to_have_text(["boiler", "serviced"])
    await hits.first.get_by_role("button", name="Score").click()
    await expect(hits.first.locator(".reasons")).to_contain_text("It has “boiler” and “serviced”.")
    await expect(hits.first.locator("dl")).to_contain_text("keywords")
    for untrue in ("around", "said it", "nearby", "passage", "speaker", "role"):
        await expect(hits.first).not_to_contain_text(untrue)
    await search("zebra quantum")
    await expect(page.locator("main").get_by_role("status")).to_contain_text("Nothing matched")
    await expect(hits).to_have_count(5)
    await expect(hits.first).to_contain_text("loosely related")
    await audit(page, "search-nothing")

    await search("late parcel")
    await expect(hits).to_have_count(20)
    await audit(page, "search")
    await page.get_by_role("button", name="Show more").click()
    await expect(hits.locator(".text", has=page.locator("mark"))).to_have_count(25)
    late = hits.filter(has_text=MARKUP)
    await expect(late.locator("mark")).to_have_text(["parcel", "late"])
    await late.get_by_role("button", name="See in context").click()
    around = page.locator(".around .text")
    await expect(around).to_have_text(said[:5])
    await expect(page.locator(".found mark").first).to_be_in_viewport()
    await audit(page, "search-open")
    await page.get_by_role("button", name="Show later").click()
    await expect(around).to_have_count(25)
    await page.keyboard.press("Escape")
    assert await page.locator("main img, main b").count() == 0
    await open_view(page, "Core memory")
    await open_view(page, "Search")
    await expect(box).to_have_value("late parcel")
    assert "parcel" not in page.url + await page.evaluate("JSON.stringify(sessionStorage)")
