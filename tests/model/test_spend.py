from contextlib import suppress

import anyio
import pytest

from lucy.model.profile import is_hosted
from tests.support import strict
from tests.support.daemon import RpcError, until
from tests.support.provider import Fail, Reply

pytestmark = pytest.mark.anyio


def billed(provider):
    return sum(strict.prompt_tokens(request.body) for request in provider.requests)


async def usage(lucy):
    return (await lucy.call("usage"))["usage"]


async def talk_until_refused(lucy, agent="main"):
    with pytest.raises(RpcError, match="daily cap") as refusal:
        for _ in range(100):
            await lucy.send("Hello.", agent=agent)
    return refusal.value


@pytest.mark.parametrize("reports_usage", [True, False])
async def test_a_token_cap_holds_for_an_unpriced_model_under_concurrency_and_a_restart(
    start, provider, reports_usage
):
    provider.reports_usage = reports_usage
    provider.default = Reply("OK.", pause=0.02)
    for _ in range(2):
        async with start(budget__tokens_per_day=12_000) as lucy, anyio.create_task_group() as tasks:
            for number in range(8):
                tasks.start_soon(talk_until_refused, lucy, f"agent{number}")
    assert 7_000 < billed(provider) <= 12_000


async def test_at_the_cap_a_message_waits_and_is_answered_the_next_day(start, provider, clock):
    async with start(budget__tokens_per_day=5000) as lucy:
        refusal = await talk_until_refused(lucy)
        assert refusal.data["queued"]
        assert "budget.tokens_per_day" in (await lucy.status())["problem"]
        clock.advance(days=1)
        await lucy.settle()
        status = await lucy.status()
        assert (status["pending"], status["parked"], status["undelivered"]) == (0, 0, 1)


async def test_a_dollar_cap_for_one_agent_leaves_the_others_alone(start):
    async with start(model__name="openai/gpt-4o", budget__agent_usd_per_day=0.02) as lucy:
        await talk_until_refused(lucy)
        assert await lucy.send("Hello.", agent="other") == ["OK."]
        (spent,) = [row["usd"] for row in await usage(lucy) if row["agent"] == "main"]
        assert 0 < spent <= 0.02


async def test_heartbeats_stop_before_people_do(start, provider, clock):
    settings = {"heartbeat__every": "1m", "heartbeat__backoff": False}
    async with start(budget__tokens_per_day=12_000, **settings) as lucy:
        await lucy.settle()
        for _ in range(20):
            clock.advance(minutes=1)
            await lucy.settle()
        assert 0 < len(provider.requests) < 10
        assert await lucy.send("Still there?") == ["OK."]
        assert {row["purpose"] for row in await usage(lucy)} == {"heartbeat", "turn"}


async def test_a_call_in_flight_is_on_disk_at_its_worst_and_a_refused_one_is_free(lucy, provider):
    provider.script(Reply("OK.", hang=True))
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(lucy.send, "Hello.")
        await until(lambda: provider.requests)
        (worst,) = await usage(lucy)
        provider.release()
    (settled,) = await usage(lucy)
    assert settled["prompt"] == billed(provider) < worst["prompt"]
    assert worst["completion"] == provider.requests[0].body["max_tokens"]
    provider.outage = Fail(401)
    with suppress(RpcError):
        await lucy.send("Again.")
    assert await usage(lucy) == [settled]


async def test_a_fallback_answers_while_the_model_is_down(start, provider):
    provider.default = lambda r: Fail(503) if r.body["model"] == "stand-in" else "From the spare."
    async with start(model__fallbacks="openai/spare") as lucy:
        assert await lucy.send("Hello.") == ["From the spare."]


async def test_background_work_goes_to_the_cheaper_model(start, provider, clock):
    async with start(model__background="openai/cheap", background__facts=True) as lucy:
        await lucy.send("I keep bees in the orchard.")
        clock.advance(minutes=1)
        await lucy.settle()
    assert [request.body["model"] for request in provider.requests] == ["stand-in", "cheap"]


async def test_twelve_idle_days_then_a_wrong_key_cost_few_calls_and_status_says_why(
    start, provider, clock
):
    async def idle(days):
        for _ in range(days * 4):
            clock.advance(hours=6)
            await lucy.settle()

    async with start(heartbeat__every="15m") as lucy:
        await lucy.settle()
        await idle(12)
        calls = len(provider.requests)
        provider.outage = Fail(401)
        await idle(12)
        assert calls <= 20
        assert len(provider.requests) == calls + 1
        assert "API key" in (await lucy.call("status"))["model"]["problem"]


async def test_two_turns_a_minute_apart_share_their_prefix_byte_for_byte(lucy, provider, clock):
    for text in ("One.", "Two.", "Three."):
        await lucy.send(text)
        clock.advance(minutes=1)
        await lucy.settle()
    _, first, second = provider.turns
    assert second.body["tools"] == first.body["tools"]
    assert second.messages[:3] == first.messages[:3]


async def test_a_model_behind_a_loopback_proxy_has_the_default_token_cap(lucy, monkeypatch):
    monkeypatch.setattr("lucy.model.spend.caps.HOSTED_TOKENS_PER_DAY", 5000)
    await talk_until_refused(lucy)


def test_only_what_is_known_to_run_here_goes_without_the_default_token_cap(monkeypatch):
    assert is_hosted("anthropic/claude-haiku-4-5", None)
    assert is_hosted("openai/x", "https://models.example/v1")
    assert is_hosted("openai/x", "http://localhost:8080/v1")
    assert is_hosted("ollama_chat/gpt-oss:120b-cloud", None)
    assert is_hosted("hosted_vllm/x", "https://models.example/v1")
    assert not is_hosted("llamafile/x", "http://localhost:8080/v1")
    assert not is_hosted("ollama_chat/qwen3", None)
    monkeypatch.setenv("OLLAMA_API_BASE", "https://models.example")
    assert is_hosted("ollama_chat/qwen3", None)
