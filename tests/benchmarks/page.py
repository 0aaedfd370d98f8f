"""The time to open the page, for an agent with a long history against an empty one.

python -m tests.benchmarks.page
"""

import os
import shutil
import statistics
import sys

from playwright.sync_api import sync_playwright

from lucy.home import Home
from tests.benchmarks import harness
from tests.support.history import fill_conversation

MESSAGES, FACTS = 100_000, 10_000
ROUNDS = 9
BAR = 2
# What is opened, and what shows that it is ready: in the long agent, and in the empty one.
OPENINGS = {
    "Chat": (("view=chat", ".message"), ("view=chat", ".thread .empty")),
    "Chat, at a message in the middle": (
        (f"view=chat&message={MESSAGES // 2}", ".marked"),
        ("view=chat", ".thread .empty"),
    ),
    "Memory": (("view=memory", ".subjects .item"), ("view=memory", "#memory .empty")),
}
NO_CHORES = {f"LUCY_BACKGROUND__{chore}": "false" for chore in ("FACTS", "LEARNING", "TIDY")}
# From the start of the navigation until the frame that holds the element has been painted.
STOPWATCH = """window.opened = new Promise((done) => {
    const wanted = new URLSearchParams(location.hash.slice(1)).get("until");
    const watching = new MutationObserver(() => {
        if (!wanted || !document.querySelector(wanted)) return;
        watching.disconnect();
        requestAnimationFrame(() => setTimeout(() => done(performance.now())));
    });
    watching.observe(document, { childList: true, subtree: true });
})"""


def milliseconds(page, client, agent, address, ready):
    page.goto("about:blank")
    page.goto(f"{client.call('http.open')['page']}&agent={agent}&{address}&until={ready}")
    return page.evaluate("window.opened")


def main():
    with harness.scratch_home() as home, sync_playwright() as playwright:
        fill_conversation(Home(home).agent("long"), MESSAGES, FACTS)
        fill_conversation(Home(home).agent("empty"), 0)
        with harness.serving(home, **harness.NO_MODEL, **NO_CHORES) as client:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1360, "height": 860})
            page.add_init_script(STOPWATCH)
            ratios = []
            for name, both in OPENINGS.items():
                ways = [("long", *both[0]), ("empty", *both[1])]
                rounds = [
                    [milliseconds(page, client, *way) for way in ways] for _ in range(ROUNDS + 1)
                ]
                long, empty = map(statistics.median, zip(*rounds[1:], strict=True))
                ratios.append(long / empty)
                print(f"{name}: {long:.0f} ms against {empty:.0f} ms, ratio {ratios[-1]:.2f}")
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    if max(ratios) > BAR:
        sys.exit(f"A ratio is above {BAR}.")


if __name__ == "__main__":
    main()
