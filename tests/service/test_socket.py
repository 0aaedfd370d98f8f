import json
import stat

import anyio
import pytest

from lucy.channels.rpc import LONGEST_REQUEST
from lucy.events import Progress
from tests.support.daemon import RpcError

pytestmark = pytest.mark.anyio


def request(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


BAD_REQUESTS = [
    (b"hello", -32700),
    (b"\xff\xfe", -32700),
    (b"[" * 100_000, -32700),
    (request("send", text="\ud800"), -32700),
    (b"[]", -32600),
    (b'{"id": 1, "method": "status"}', -32600),
    (b'{"jsonrpc": "2.0", "id": {}, "method": "status"}', -32600),
    (b'{"jsonrpc": "2.0", "id": 1, "method": 5}', -32600),
    (b"x" * (2 * LONGEST_REQUEST + 5), -32600),
    (request("sned"), -32601),
    (b'{"jsonrpc": "2.0", "id": 1, "method": "send", "params": ["hi"]}', -32602),
    (request("send"), -32602),
    (request("send", text=" \n"), -32602),
    (request("send", text=5), -32602),
    (request("send", text="x" * 2_000_001), -32602),
    (request("send", text="hi", colour="red"), -32602),
    (request("send", text="hi", agent=5), -32602),
    (request("search", query="hi", limit=0), -32602),
]


async def test_each_bad_request_gets_one_short_error_and_the_connection_carries_on(lucy, provider):
    async with lucy.connect() as wire:
        for line, code in BAD_REQUESTS:
            await wire.stream.send(line + b"\n")
            error = (await wire.response())["error"]
            assert error["code"] == code, line[:80]
            assert len(error["message"]) < 200
            assert "pid" in await wire.call("status")
    assert not provider.requests


async def test_agent_names_cannot_leave_the_home(lucy, home):
    outside = str(home.path.parent / "outside")
    for name in ("..", "../../outside", outside, "a/b", ".", "", "a\0", "a\n", "x" * 65):
        with pytest.raises(RpcError, match="cannot name an agent"):
            await lucy.send("Hello.", agent=name)
    assert list(home.path.parent.iterdir()) == [home.path]
    assert [folder.name for folder in (home.path / "agents").iterdir()] == ["main"]


async def test_only_the_owner_can_reach_the_socket_and_the_home(lucy, home):
    assert stat.S_IMODE(home.socket.stat().st_mode) == 0o600
    assert stat.S_IMODE(home.path.stat().st_mode) == 0o700


async def test_a_client_that_has_finished_writing_still_gets_its_answer(lucy):
    async with lucy.connect() as wire:
        await wire.stream.send(request("send", text="Hello."))
        await wire.stream.send_eof()
        assert await wire.result() == {"replies": ["OK."]}


async def test_the_reply_to_a_notification_arrives_as_an_unprompted_message(lucy):
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        await wire.stream.send(b'{"jsonrpc": "2.0", "method": "send", "params": {"text": "Hi."}}\n')
        assert (await wire.event("message"))["text"] == "OK."


async def test_a_connection_that_breaks_down_does_not_stop_the_daemon(lucy):
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        lucy.daemon.subscribers.broadcast(Progress("Not writable: \ud800"))
        with pytest.raises(anyio.IncompleteRead):
            await wire.response()
    assert await lucy.send("Hello.") == ["OK."]


async def test_awkward_text_is_stored_verbatim(lucy):
    text = 'Aardvark\0 <|endoftext|> {{ 7*7 }} "NEAR(" \u2028 👩‍👩‍👧 %s'
    assert await lucy.send(text) == ["OK."]
    assert text in await lucy.search(text)
