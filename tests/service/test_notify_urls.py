"""notify.urls, through the real Apprise to a server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import apprise
import pytest
from pydantic import SecretStr

from lucy.errors import LucyError
from lucy.service.apprise_child import as_text
from lucy.service.notifier import check_url
from tests.support.daemon import until

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            is_first = all(path != self.path for path, _ in server.posts)
            server.posts.append((self.path, body))
            self.send_response(500 if is_first and self.path == "/flaky" else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.url = [], f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


async def test_each_target_gets_a_reminder_once_though_another_fails(
    start, provider, clock, server, tmp_path, monkeypatch, capfd
):
    monkeypatch.setattr("lucy.service.notifier.PAUSES", (0.01, 0.01))
    urls = f"{server.url}/secret-path,{server.url}/flaky,nonsense://secret-path"
    async with start(notify__urls=urls, notify__command=f"cat >> {tmp_path / 'heard'}") as lucy:
        await lucy.send("A reply that its sender takes is not passed on.")
        provider.script("Bread <now>!")
        await lucy.call("schedule.add", when="in 1m", text="Bread.")
        clock.advance(minutes=1)
        await lucy.settle()
        outbox = (await lucy.agent()).store.outbox
        await until(lambda: not outbox.unnotified())
        assert (await lucy.status())["undelivered"] == 1
    assert sorted(path for path, _ in server.posts) == ["/flaky", "/flaky", "/secret-path"]
    assert {(b["title"], b["message"]) for _, b in server.posts} == {("Lucy", "Bread <now>!")}
    assert (tmp_path / "heard").read_text() == "Bread <now>!"
    assert "secret-path" not in "".join(capfd.readouterr())


async def test_the_doctor_reads_a_url_and_sends_nothing(server):
    await check_url(SecretStr(server.url))
    with pytest.raises(LucyError, match="cannot read"):
        await check_url(SecretStr("nonsense://x"))
    assert not server.posts


async def test_a_guests_words_neither_ping_nor_format():
    def shown(text, url):  # nothing is sent
        return as_text(text, apprise.Apprise.instantiate(url)).replace("\u200b", "^")

    plain, discord = "json://127.0.0.1", f"discord://{'1' * 24}/{'t' * 64}"
    assert shown("@everyone x@here <@12> @**all** [a](b)", plain) == (
        "@^everyone x@^here <@^12> @^**all** [a]^(b)"
    )
    kept = "ann@example.org at https://a.example/@ann/a_b @ 5"
    assert shown(kept, plain) == shown(kept, discord) == kept
    for url in (discord, "mmost://127.0.0.1/token"):
        assert shown("# *a* ||b||", url) == r"\# \*a\* \|\|b\|\|"
    assert shown("*a*", f"{discord}?format=markdown") == "*a*"  # Apprise escapes that itself
