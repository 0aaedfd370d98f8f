"""Who gets in; and the webhook, the methods, health and metrics."""

import json
import socket
import stat

import anyio
import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from lucy import LucyError, tool
from lucy.channels.http import pages, webhook
from lucy.channels.http.server import application
from tests.support.daemon import RpcError, until
from tests.support.provider import Fail, Reply, call

pytestmark = pytest.mark.anyio


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


async def test_every_route_but_the_page_s_files_needs_the_token(lucy, http, token):
    routes = application(lucy.daemon, lucy.daemon.http.open()).routes
    guarded = [r for r in routes if r.path not in pages.PATHS or "POST" in r.methods]
    assert len(guarded) == 8
    for route in guarded:
        for offered in ("", "Bearer", f"Bearer {token}x", f"Basic {token}", "Bearer é".encode()):
            path = route.path.format(agent="main")
            headers, query = {"Authorization": offered}, {"token": token}
            answer = await http.request(min(route.methods), path, headers=headers, params=query)
            assert answer.status_code == 401, path


async def test_only_known_hosts_and_origins_get_in(url, start, http):
    friend = "https://chat.example.org"
    async with start(http__allowed_hosts="Lucy.example.org", http__allowed_origins=f"{friend}/"):

        async def status(**headers):
            return (await http.get("/health", headers=headers)).status_code

        for host in ("localhost:1", "[::1]:1", "lucy.example.org"):
            assert await status(Host=host) == 200
        for host in ("evil.example", "localhost.evil.example", "evil@localhost", "[", ""):
            assert await status(Host=host) == 403
        assert [await status(Origin=origin) for origin in (url, friend)] == [200, 200]
        for origin in ("null", "http://127.0.0.1:1", f"{friend}.evil.example"):
            assert await status(Origin=origin) == 403
        asking = {"Origin": friend, "Access-Control-Request-Method": "POST", "Authorization": ""}
        preflight = await http.options("/v1/chat/completions", headers=asking)
        assert preflight.headers["Access-Control-Allow-Origin"] == friend


async def test_it_is_off_until_asked_for_and_its_token_is_generated_once(start, home):
    tokens = []
    for _ in range(2):
        async with start() as lucy:
            assert (await lucy.call("status"))["http"] is None
            opened = await lucy.call("http.open")
            assert opened["url"] == (await lucy.call("status"))["http"]
            assert opened["url"].startswith("http://127.0.0.1:")
            assert opened["token"] not in opened["page"]
            tokens.append(opened["token"])
    assert tokens == [home.http_token.read_text().strip()] * 2
    assert len(tokens[0]) > 40
    assert stat.S_IMODE(home.http_token.stat().st_mode) == 0o600


async def test_whoever_takes_a_picked_port_over_gets_a_token_that_has_ended(start):
    earlier = "none"
    for _ in range(2):
        async with start() as lucy, httpx.AsyncClient(trust_env=False, timeout=60) as http:
            opened = await lucy.call("http.open")
            http.base_url = opened["url"]
            assert (await http.get("/health", headers=bearer(earlier))).status_code == 401
            for secret in (opened["page"].partition("=")[2], opened["token"]):
                earlier = (await http.post("/page/ticket", headers=bearer(secret))).json()["token"]
                assert earlier != opened["token"]
            assert (await http.get("/health", headers=bearer(earlier))).status_code == 200


async def test_a_port_that_is_taken_is_named(start):
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(LucyError, match="in use"):
        async with start(http__port=other.getsockname()[1]):
            pass


async def test_a_link_works_once_and_not_for_long(lucy, http, token, clock):
    async def ticket():
        return bearer((await lucy.call("http.open"))["page"].partition("=")[2])

    first, second = await ticket(), await ticket()
    assert (await http.get("/health", headers=first)).status_code == 401
    assert (await http.post("/page/ticket", headers=first)).json() == {"token": token}
    assert (await http.post("/page/ticket", headers=first)).status_code == 401
    clock.advance(minutes=11)
    assert (await http.post("/page/ticket", headers=second)).status_code == 401


async def test_the_methods_answer_as_on_the_socket(lucy, http):
    async def answer(request):
        return (await http.post("/rpc", content=json.dumps(request, indent=2))).json()

    assert (await answer(rpc("send", text="I keep bees.")))["result"] == {"replies": ["OK."]}
    assert (await answer(rpc("memory.blocks")))["result"] == await lucy.call("memory.blocks")
    assert "Did you mean search?" in (await answer(rpc("serch")))["error"]["message"]
    assert (await http.post("/rpc", content="{")).json()["error"]["code"] == -32700
    assert (await http.post("/rpc", content=b" " * (17 << 20))).status_code == 413
    large = await answer(rpc("import.file", name="large.txt", data="?" * (17 << 20)))
    assert "is not base64" in large["error"]["message"]
    exported = (await http.post("/rpc", json=rpc("export"))).text.splitlines()
    assert "I keep bees." in exported[1]
    assert json.loads(exported[-1])["params"] == {"finished": True}


async def test_a_subscription_streams_until_its_client_leaves(lucy, http, provider):
    async with http.stream("POST", "/rpc", json=rpc("subscribe")) as stream:
        lines = stream.aiter_lines()
        assert json.loads(await anext(lines))["result"] == {"subscribed": "main"}
        await lucy.send("Hello.")
        types = [json.loads(await anext(lines))["params"]["type"] for _ in range(4)]
        assert types == ["step", "text", "reply", "done"]
        await lines.aclose()
    await until(lambda: not lucy.daemon.subscribers._by_agent["main"])


async def test_a_daemon_stops_with_requests_in_flight(url, start, http, provider):
    provider.script(Reply("Too late.", hang=True))

    async def be_cut_off():
        with pytest.raises(Exception, match=r"Server error|disconnected"):
            (await http.post("/rpc", json=rpc("send", text="Hi.", id="a"))).raise_for_status()

    async with anyio.create_task_group() as tasks, start():
        tasks.start_soon(be_cut_off)
        await until(lambda: provider.turns)
    async with start() as lucy:
        assert await lucy.send("Hi.", id="a") == ["OK."]


async def test_a_webhook_is_taken_once_and_answered_to_the_owner(lucy, http, said):
    payload = json.dumps({"id": 7, "action": "opened"})
    for body, headers in [
        ("\ufeffThe backup failed.", {"Idempotency-Key": "night"}),
        (json.dumps({"Text": "The door is open.", "id": 7}), {}),
        (payload, {"X-GitHub-Delivery": "d1"}),
    ]:
        answers = [await http.post("/webhook/main", content=body, headers=headers) for _ in (1, 2)]
        assert [(a.status_code, a.json()["repeated"]) for a in answers] == [(202, 0), (202, 1)]
    await lucy.settle()
    assert (await said(lucy))[::2] == ["The backup failed.", "The door is open.", payload]
    assert (await lucy.status())["undelivered"] == 3


async def test_other_words_under_a_webhook_s_used_id_are_a_new_message(lucy, http, said):
    posts = [await http.post("/webhook/main", json={"text": text, "id": 1}) for text in "abba"]
    assert [post.json()["repeated"] for post in posts] == [False, False, True, True]
    await lucy.settle()
    assert (await said(lucy))[::2] == ["a", "b"]


async def test_a_retried_webhook_does_not_bring_back_what_was_forgotten(lucy, http, said):
    message = {"text": "The door is open. Quillon came in.", "id": 1}
    await http.post("/webhook/main", json=message)
    await lucy.settle()
    await lucy.call("forget", text="Quillon", erase=True)
    assert (await http.post("/webhook/main", json=message)).json()["repeated"]
    assert await said(lucy) == ["The door is open.", "OK."]


async def test_a_webhook_after_a_key_failure_is_tried_at_once(lucy, http, provider, said):
    agent, provider.outage = await lucy.agent(), Fail(401)
    await http.post("/webhook/main", content="One.")
    await until(lambda: agent.stall)
    provider.outage = None
    await http.post("/webhook/main", content="Two.")
    await lucy.settle()
    assert await said(lucy) == ["One.", "OK.", "Two.", "OK."]


async def test_a_subscriber_takes_a_message_only_by_acknowledging_it(lucy, http):
    await http.post("/webhook/main", content="The door is open.")
    request = {"jsonrpc": "2.0", "id": 1, "method": "subscribe"}
    async with http.stream("POST", "/rpc", json=request) as response:
        async for line in response.aiter_lines():
            if (event := json.loads(line).get("params", {})).get("type") == "message":
                assert (await lucy.status())["undelivered"] == 1
                await lucy.call("acknowledge", id=event["id"])
                break
    assert (await lucy.status())["undelivered"] == 0


async def test_a_webhook_has_a_stranger_s_rights_and_its_token_no_others(
    url, start, http, provider, add_tools
):
    paid = []

    @tool
    def pay() -> str:
        """Pay a bill."""
        paid.append(True)
        return "Paid."

    add_tools(pay)
    provider.script(call("pay"), "I may not.")
    async with start(http__webhook_token="hook") as lucy:
        http.headers.pop("Authorization")
        assert (await http.post("/webhook/main?token=hook", content="Pay.")).status_code == 202
        for path in ("/rpc", "/rpc?token=hook", "/webhook/%2E%2E/rpc"):
            answer = await http.post(path, json=rpc("status"), headers=bearer("hook"))
            assert answer.status_code in (401, 404)
        await lucy.settle()
    assert len(provider.turns) == 2
    assert not paid


async def test_a_webhook_that_cannot_be_taken_says_why(lucy, http, provider, monkeypatch):
    async def refusal(agent, body):
        answer = await http.post(f"/webhook/{agent}", content=body)
        return answer.status_code, answer.json()["error"]["message"]

    assert await refusal("main", b"\xff") == (400, "It is not UTF-8 text.")
    assert await refusal("main", " ") == (400, "Its text is blank.")
    assert await refusal("mian", "Hi.") == (404, "There is no agent named mian. Did you mean main?")
    monkeypatch.setattr(webhook, "MOST_PENDING", 1)
    provider.script(Reply("Wait.", hang=True))
    await http.post("/webhook/main", content="First.")
    assert (await refusal("main", "Second."))[0] == 429


async def test_health_and_metrics_follow_the_model(lucy, http, provider):
    async def metrics():
        families = text_string_to_metric_families((await http.get("/metrics")).text)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    await lucy.send("My secret is tulips.")
    assert (await http.get("/health")).json() == {"status": "ok", "problems": {}}
    provider.outage = Fail(401)
    with pytest.raises(RpcError):
        await lucy.send("Hello?")
    health, found = await http.get("/health"), await metrics()
    assert (health.status_code, *health.json()["problems"]) == (503, "agent main", "model")
    [row] = (await lucy.call("usage"))["usage"]
    assert found["lucy_tokens_total", "openai/stand-in", "turn", "prompt"] == row["prompt"]
    assert found["lucy_turn_seconds_count", "message"] == 1
    assert (found["lucy_model_up",], found["lucy_inbox_events", "pending"]) == (0, 1)
    assert provider.key not in health.text
