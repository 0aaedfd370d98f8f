"""The pieces that every view is made of."""

import pytest
from playwright.async_api import expect

from tests.support.page import MARKUP, audit, click_twice, visit
from tests.support.provider import Reply

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

SCHEDULES = """async () => {
    const { html, render, useState } = await import("/page/html.js");
    const { call } = await import("/page/api.js");
    const { useCall } = await import("/page/load.js");
    const { Action, Dialog, Field, Form, List, Page } = await import("/page/ui/index.js");
    function Schedules() {
        const { data } = useCall("schedule.list");
        const [open, setOpen] = useState(false);
        const add = ({ text }) => call("schedule.add", { when: "in 3 days", text });
        return html`<${Page} title="Parts">
            <${Form} class="inline" label="Add" done="Added" run=${add}>
                <${Field} label="What"><input name="text" required /><//>
            <//>
            <button onClick=${() => setOpen(true)}>Ask</button>
            ${open && html`<${Dialog} title="Sure?" onClose=${() => setOpen(false)}>
                <${Action} run=${() => call("schedule.cancel", { id: 99 })}>Fail<//>
            <//>`}
            <${List} items=${data?.schedules}>${({ id, text }) => html`<p>${text}</p>
                <${Action} done="Cancelled"
                    run=${() => call("schedule.cancel", { id })}>Cancel<//>`}
            <//>
        <//>`;
    }
    document.querySelector("#chat").hidden = true;
    const root = document.querySelector("main").appendChild(document.createElement("div"));
    render(html`<${Schedules} />`, root);
}"""

MARKDOWN = f"""## Plan

1. **Pack** the `a < b` tent &amp; pegs
2. See [the map](https://example.org/map) or [this](javascript:alert(1))
   - [x] ~~rain~~

| Day | km |
|---|--:|
| Friday | 12 |

![view](https://example.org/view.png)

```sh
echo "<b>" &amp;
```

{MARKUP}"""


async def test_an_action_runs_once_and_its_row_stays_with_the_outcome(page, lucy):
    async def scheduled():
        return [one["text"] for one in (await lucy.call("schedule.list"))["schedules"]]

    for days, text in enumerate(("one", "two"), 1):
        await lucy.call("schedule.add", when=f"in {days} days", text=text)
    await visit(page, lucy)
    await page.evaluate(SCHEDULES)
    rows = page.locator(".list > li")
    await click_twice(page, rows.first.get_by_role("button"))
    await expect(rows).to_have_text(["oneCancelled", "twoCancel"])
    await page.get_by_label("What", exact=True).fill("three")
    await click_twice(page, page.get_by_role("button", name="Add"))
    await expect(rows).to_have_text(["oneCancelled", "twoCancel", "threeCancel"])
    assert await scheduled() == ["two", "three"]

    await page.get_by_role("button", name="Ask").press("Enter")
    await page.get_by_role("button", name="Fail").click()
    await expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("99")
    await audit(page, "parts")
    await page.keyboard.press("Escape")
    await expect(page.get_by_role("button", name="Ask")).to_be_focused()


async def test_markdown_is_drawn_and_markup_stays_text(new_page, lucy, provider):
    page = await new_page(permissions=["clipboard-read", "clipboard-write"])
    provider.script(Reply(MARKDOWN), "> " * 3000 + "deep")
    await lucy.send(MARKUP)
    await lucy.send("Again.")
    await visit(page, lucy)
    reply = page.locator(".markdown").first
    await expect(reply.get_by_role("heading")).to_have_text("Plan")
    await expect(reply.locator("ol > li").first).to_have_text("Pack the a < b tent & pegs")
    await expect(reply.locator("ol ul li")).to_have_text("☑ rain")
    await expect(reply.get_by_role("cell")).to_have_text(["Friday", "12"])
    await expect(reply.get_by_role("link")).to_have_text(["the map", "Image: view"])
    await expect(reply).to_contain_text(MARKUP)
    await expect(page.locator(".markdown").last).to_contain_text("deep")
    await audit(page, "markdown")
    await reply.get_by_role("button", name="Copy").click()
    await expect(reply.get_by_role("button", name="Copied")).to_be_visible()
    assert await page.evaluate("navigator.clipboard.readText()") == 'echo "<b>" &amp;'
    assert await page.locator(".message :is(img, b)").count() == 0
    with pytest.raises(Exception, match="TrustedHTML"):
        await page.evaluate("document.body.innerHTML = '<b>'")
