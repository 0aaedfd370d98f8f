"""The main path in Firefox. Playwright drives only its own build, so this speaks WebDriver."""

import subprocess
from contextlib import suppress

import anyio
import httpx
import pytest

from tests.support.needs import free_port, program
from tests.support.page import PATIENCE, remember
from tests.support.provider import Reply, call

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

ENTER = "\ue007"


class Firefox:
    def __init__(self, driver, session):
        self._driver = driver
        self._session = f"/session/{session}"

    async def do(self, command, **params):
        answer = await self._driver.post(f"{self._session}/{command}", json=params)
        assert answer.is_success, answer.text
        return answer.json()["value"]

    async def find(self, xpath):
        """Waits for it."""
        [id] = (await self.do("element", using="xpath", value=xpath)).values()
        return f"element/{id}"

    async def click(self, label):
        await self.do(f"{await self.find(f'(//button | //a)[normalize-space()={label!r}]')}/click")

    async def type(self, xpath, text):
        await self.do(f"{await self.find(xpath)}/value", text=text)


@pytest.fixture
async def firefox():
    port, options = free_port(), {"binary": program("firefox-esr"), "args": ["-headless"]}
    wanted = {"moz:firefoxOptions": options, "timeouts": {"implicit": PATIENCE}}
    command = [program("geckodriver"), "--port", str(port), "--websocket-port", "0"]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            async with httpx.AsyncClient(base_url=url, timeout=120, trust_env=False) as driver:
                started, asked = None, {"capabilities": {"alwaysMatch": wanted}}
                while not started and process.poll() is None:
                    await anyio.sleep(0.1)
                    with suppress(httpx.ConnectError):
                        started = await driver.post("/session", json=asked)
                assert started and started.is_success, started and started.text
                yield Firefox(driver, session := started.json()["value"]["sessionId"])
                await driver.delete(f"/session/{session}")
        finally:
            process.terminate()


async def test_chat_approve_stop_and_search(paid, firefox, lucy, provider):
    await remember(lucy, "My sister Ana lives in Porto.")
    await firefox.do("window/rect", width=1360, height=860)
    await firefox.do("url", url=(await lucy.call("http.open"))["page"])
    provider.script(call("pay", to="Ana"), "## Paid\n\n- **Ana** has it")
    await firefox.type("//textarea", f"Pay my sister.{ENTER}")
    await firefox.click("Allow")
    await firefox.find("//*[@role='log']//li/strong[.='Ana']")
    assert paid == ["Ana"]

    provider.script(Reply("Once upon a time.", piece=10, hang_after="Once"))
    await firefox.type("//textarea", f"A story.{ENTER}")
    await firefox.find("//article[@aria-busy][contains(., 'Once upon')]")
    await firefox.click("Stop")
    await firefox.find(stopped := "//article[contains(., 'Once upon')][contains(., 'Stopped')]")
    await firefox.do("refresh")
    await firefox.find(stopped)

    await firefox.click("Search")
    await firefox.type("//input[@type='search']", f"Porto{ENTER}")
    await firefox.find("//mark[.='Porto']")
