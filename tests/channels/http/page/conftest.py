"""The web page in Chromium. A file's tests share one browser, and each gets a fresh profile.

Mark each file `pytestmark = [pytest.mark.anyio, pytest.mark.slow]`, ask for `page` before `lucy`,
and take `visit` and the rest from `tests.support.page`.
"""

import pytest
from playwright.async_api import async_playwright, expect

from lucy import tool
from tests.support.needs import program
from tests.support.page import DESKTOP, PATIENCE

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
async def browser(anyio_backend):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program("chromium"))
        yield browser
        await browser.close()


@pytest.fixture
async def new_page(browser):
    """`await new_page(timezone_id=…)`. The test fails if a script does, if the content policy is
    broken, or if anything is asked of another address than the page's own."""
    contexts, faults = [], []

    async def new_page(**options):
        options = {"reduced_motion": "reduce", "viewport": DESKTOP, "locale": "en-GB"} | options
        contexts.append(context := await browser.new_context(**options))
        context.set_default_timeout(PATIENCE)
        page, origins = await context.new_page(), set()

        def asked(request):
            origin = "/".join(request.url.removeprefix("blob:").split("/")[:3])
            if request.is_navigation_request() and origin.startswith("http://127.0.0.1:"):
                origins.add(origin)
            if origin not in origins:
                faults.append(request.url)

        page.on("request", asked)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        return page

    yield new_page
    for context in contexts:
        await context.close()
    assert not faults


@pytest.fixture
async def page(new_page):
    return await new_page()


@pytest.fixture
def paid(add_tools, home):
    """Whom the tool `pay`, which needs approval, has paid. Ask for it before `lucy`."""
    paid = []

    @tool
    def pay(to: str) -> str:
        """Pay a bill."""
        if to == "nobody":
            raise ValueError("There is no such account.")
        paid.append(to)
        return f"Paid {to}."

    add_tools(pay)
    home.create()
    home.config.write_text('[[permissions]]\ntool = "pay"\naction = "ask"')
    return paid
