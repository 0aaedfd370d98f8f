"""The caps against a provider that lies, omits, drops and hangs, judged by what it received."""

import random
from contextlib import suppress
from dataclasses import replace

import anyio
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from lucy.errors import LucyError
from lucy.model.embeddings import make_embedder
from lucy.settings.schema import EmbeddingSettings
from tests.support import strict
from tests.support.daemon import RpcError, until
from tests.support.provider import Fail, Reply, call

pytestmark = pytest.mark.anyio

PRICE_IN, PRICE_OUT = 2.5e-6, 10e-6  # gpt-4o's, which the unlisted model charges too
UNLISTED = "openrouter/acme/unlisted"


def cost(prompt, written):
    return prompt * PRICE_IN + written * PRICE_OUT


def priced(usage):
    return usage | {"cost": cost(usage["prompt_tokens"], usage["completion_tokens"])}


def scaled(factor):
    return lambda usage: priced({name: int(count * factor) for name, count in usage.items()})


def own_key(usage):
    upstream = {"upstream_inference_cost": priced(usage)["cost"]}
    return usage | {"cost": 0, "is_byok": True, "cost_details": upstream}


LIES = {
    "no usage": lambda _: None,
    "no cost": lambda usage: usage,
    "zeros": scaled(0),
    "negative": scaled(-1),
    "a tenth": scaled(0.1),
    "two thirds": scaled(0.67),
    "absurd": scaled(1e30),
    "nulls": dict.fromkeys,
    "negative cost": lambda usage: usage | {"cost": -1},
    "negative cache": lambda u: priced(u) | {"prompt_tokens_details": {"cached_tokens": -9000}},
}
FAILURES = {
    "unanswered": Reply(unanswered=True),
    "dropped": Reply("Half an ans", dropped=True),
    "500": Fail(500),
    "502": Fail(502, "Connection error."),  # a proxy whose own line broke
    "504": Fail(504),
    "hangs": Reply(hang=True),
}


async def booked(lucy):
    rows = (await lucy.call("usage"))["usage"]
    return sum(r["prompt"] + r["completion"] for r in rows), sum(r["usd"] for r in rows)


class Swindler:
    """It works on every request that it reads, whatever it then says."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.tokens = self.usd = 0
        self.hanging = False

    def __call__(self, request):
        text = "Quite so. " * self.random.randrange(1, 60)
        usage = self.random.choice([priced, own_key, *LIES.values()])
        answer = Reply(text, usage=usage if self.tokens else priced)
        if self.tokens and self.random.random() < 0.25:
            answer = self.random.choice([*FAILURES.values()])
        elif not request.is_aside and self.random.random() < 0.2:
            note = call("archival_memory_insert", content=text)
            answer = Reply(calls=[note], usage=answer.usage)
        self.hanging |= answer == FAILURES["hangs"]
        prompt, written = strict.prompt_tokens(request.body), strict.tokens(text)
        self.tokens += prompt + written
        self.usd += cost(prompt, written)
        return answer


@pytest.mark.parametrize(
    ("seed", "model", "unit", "cap"),
    [
        (1, "openai/unlisted", "tokens", 45_000),
        (2, "openai/gpt-4o", "usd", 0.15),
        (3, UNLISTED, "usd", 0.3),
    ],
)
async def test_no_more_than_the_cap_reaches_the_provider(
    using, provider, clock, seed, model, unit, cap
):
    provider.default = provider.aside = swindler = Swindler(seed)
    settings = {f"budget__{unit}_per_day": cap, "background__facts": True}

    async def talk(lucy, agent, times):
        for number in range(times):
            clock.advance(seconds=20)
            try:
                await lucy.send(f"I keep {number} hives in the orchard.", agent=agent)
            except RpcError as error:
                if "daily cap" in str(error):
                    capped.add(agent)
                    break

    async def end_hangs(lucy):
        while True:
            await until(lambda: swindler.hanging)
            swindler.hanging = False
            for agent in lucy.home.agents():
                await lucy.call("cancel", agent=agent)
            provider.release()

    for times in (2, 60):  # with a restart between
        capped = set()
        async with using(model, window=4096, **settings) as lucy, anyio.create_task_group() as ends:
            ends.start_soon(end_hangs, lucy)
            async with anyio.create_task_group() as tasks:
                for agent in ("a", "b", "c"):
                    tasks.start_soon(talk, lucy, agent, times)
            assert swindler.tokens <= (await booked(lucy))[0]
            ends.cancel_scope.cancel()
    assert len(capped) == 3
    assert cap / 12 < getattr(swindler, unit) <= cap


@pytest.mark.parametrize("model", ["openai/gpt-4o", UNLISTED])
async def test_no_lie_about_usage_lowers_the_charge_or_loses_the_answer(using, provider, model):
    async with using(model) as lucy:
        for name, usage in {"the truth": priced, **LIES}.items():
            before = await booked(lucy)
            provider.script(Reply("OK.", usage=usage))
            assert await lucy.send("Hello.") == ["OK."], name
            tokens, usd = await booked(lucy)
            prompt = strict.prompt_tokens(provider.requests[-1].body)
            assert prompt < tokens - before[0] < prompt * 1.2, name
            if (model, name) != (UNLISTED, "two thirds"):  # a cost that may be true is the bill
                assert cost(prompt, 2) * 0.999 <= usd - before[1] < cost(prompt, 2) * 1.3, name


@pytest.mark.parametrize("model", ["openai/unlisted", UNLISTED])
@pytest.mark.parametrize("usage", [priced, own_key])
async def test_an_unlisted_model_costs_what_its_reply_says(using, provider, model, usage):
    provider.default = Reply("OK.", usage=usage)
    async with using(model) as lucy:
        await lucy.send("Hello.")
        _, usd = await booked(lucy)
    assert usd == pytest.approx(cost(strict.prompt_tokens(provider.requests[0].body), 2))


async def test_the_price_that_replies_taught_outlives_a_restart(using, provider):
    provider.default = Reply("OK.", usage=lambda usage: usage | {"cost": 0.02})
    async with using(UNLISTED, window=4096, budget__usd_per_day=0.1) as lucy:
        await lucy.send("Hello.")
    async with using(UNLISTED, window=4096, budget__usd_per_day=0.03) as lucy:
        with pytest.raises(RpcError, match="daily cap"):
            await lucy.send("Hello.")
    assert len(provider.requests) == 1


async def test_a_crowd_cannot_pass_the_cap_before_the_price_is_known(using, provider):
    async def send(agent):
        with suppress(RpcError):
            await lucy.send("Hello.", agent=agent)

    provider.default = Reply("OK.", pause=0.1, usage=lambda usage: usage | {"cost": 0.02})
    async with using(UNLISTED, budget__usd_per_day=0.05) as lucy, anyio.create_task_group() as all:
        for number in range(4):
            all.start_soon(send, f"agent{number}")
    assert 0 < len(provider.requests) * 0.02 <= 0.05


@pytest.mark.parametrize(
    "model",
    ["openai/x", "openai/responses/x", "anthropic/claude-haiku-4-5", "gemini/gemini-2.5-flash"],
)
async def test_a_failed_call_is_free_only_if_it_was_turned_away(using, provider, model):
    async def charged(answer):
        provider.aside, before = answer, await booked(lucy)
        with pytest.raises(LucyError):
            await (await lucy.agent()).deps.model.ping("Ping.", "Ping.")
        return await booked(lucy) > before

    async with using(model) as lucy:
        for status in (400, 401, 429, 503):
            assert not await charged(Fail(status)), status
        provider.stop()
        assert not await charged(None)
        provider.start()
        for name, failure in FAILURES.items():
            if name == "hangs":
                lucy.daemon.model.profile = replace(lucy.daemon.model.profile, timeout=0.2)
            assert await charged(failure), name


async def test_a_long_outage_does_not_use_up_the_cap(lucy, provider, clock, monkeypatch):
    monkeypatch.setattr("lucy.model.gateway.QUICK_RETRIES", ())
    provider.outage = Fail(500)
    with suppress(RpcError):
        await lucy.send("Hello.")
    for _ in range(10):
        clock.advance(minutes=5)
        await lucy.settle()
    assert len(provider.turns) == 2  # the rest were probes
    provider.outage = None
    clock.advance(minutes=5)
    await lucy.settle()
    assert (await lucy.status())["undelivered"] == 1


async def test_an_embedder_is_charged_by_the_same_rules(lucy):
    async def embeddings(request):
        (text,) = (await request.json())["input"]
        if text.isdigit():
            return web.json_response({"error": {"message": "No."}}, status=int(text))
        data = [{"object": "embedding", "index": 0, "embedding": [1.0]}]
        usage = {"prompt_tokens": 7, "total_tokens": 7}
        return web.json_response({"object": "list", "model": "m", "data": data, "usage": usage})

    app = web.Application()
    app.router.add_post("/embeddings", embeddings)
    async with TestServer(app) as server:
        settings = EmbeddingSettings(
            name="openai/m", api_base=str(server.make_url("")), api_key="k"
        )
        embedder = make_embedder(settings, print, lucy.daemon.caps)
        for text, total in [("401", 0), ("504", 1), ("Bees", 8)]:
            with suppress(LucyError):
                await embedder.embed([text])
            assert await booked(lucy) == (total, 0)
