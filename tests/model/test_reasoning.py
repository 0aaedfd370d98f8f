"""Thinking models, through litellm, against each provider's own format and refusals."""

import json
import sqlite3
from contextlib import closing

import pytest

from lucy.store.sqlite.transfer import export_lines
from tests.support.daemon import RpcError
from tests.support.provider import Fail, Reply, call

pytestmark = pytest.mark.anyio

CLAUDE, OLDER_CLAUDE = "anthropic/claude-sonnet-5-5", "anthropic/claude-haiku-4-5"
GEMINI, ROUTED_GEMINI = "gemini/gemini-3.8-flash", "openrouter/google/gemini-3.8-flash"
DEEPSEEK, RESPONSES, OLLAMA = "deepseek/deepseek-v4-flash", "openai/gpt-5.4", "ollama_chat/qwen3:8b"
GOOGLES_CHAT = "openai/gemini-3.8-flash"
THINKERS = [CLAUDE, OLDER_CLAUDE, GEMINI, ROUTED_GEMINI, DEEPSEEK, RESPONSES, OLLAMA, GOOGLES_CHAT]
THINKERS += ["openrouter/anthropic/claude-sonnet-5.5"]


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr("lucy.model.gateway.QUICK_RETRIES", ())


def step(reasoning, *notes):
    calls = [call("archival_memory_insert", content=note) for note in notes or [reasoning[:20]]]
    return Reply(calls=calls, reasoning=reasoning)


def kept_states(lucy_agent):
    with closing(sqlite3.connect(lucy_agent.deps.store.database.path)) as db:
        return db.execute("SELECT count(reasoning_state) FROM entry").fetchone()[0]


async def stalled(lucy, provider, *steps):
    provider.script(*steps, Fail(503))
    with pytest.raises(RpcError, match="kept"):
        await lucy.send("Take notes.", id="kept")


@pytest.mark.parametrize("model", THINKERS)
async def test_reasoning_goes_back_once_within_the_turn_and_not_after(using, provider, model):
    provider.script(step("First, two notes 🙂.", "A", "B"), step("Then another."), "Done.")
    at = "google" if model == GOOGLES_CHAT else None
    async with using(model, at, model__reasoning="medium") as lucy:
        assert await lucy.send("Take notes.") == ["Done."]
        assert await lucy.send("Thanks.") == ["OK."]
        assert kept_states(await lucy.agent()) == 0
    assert not provider.refusals
    within, after = provider.turns[2:]
    assert after.reasoning == []
    if model == GOOGLES_CHAT:
        assert "skip_thought" not in json.dumps(within.sent)
    else:
        assert within.reasoning == ["First, two notes 🙂.", "Then another."]


@pytest.mark.parametrize("model", [OLDER_CLAUDE, GEMINI, ROUTED_GEMINI, DEEPSEEK, RESPONSES])
async def test_it_survives_a_restart(using, provider, model):
    async with using(model, model__reasoning="low") as lucy:
        await stalled(lucy, provider, step("Worth keeping."))
    async with using(model, model__reasoning="low") as lucy:
        assert await lucy.send("Take notes.", id="kept") == ["OK."]
    assert provider.turns[-1].reasoning == ["Worth keeping."]
    assert not provider.refusals


@pytest.mark.parametrize("model", [CLAUDE, GEMINI, ROUTED_GEMINI, DEEPSEEK, RESPONSES])
async def test_it_is_counted_once_and_a_signature_not_at_all(using, provider, model):
    async with using(model, model__reasoning="low") as lucy:
        await stalled(lucy, provider, step("word " * 1000, "A"))
        sections = (await lucy.agent()).deps.context().sections
    assert 1000 < sections["messages"] < 1150


@pytest.mark.parametrize(
    ("main", "fallback"),
    [
        (CLAUDE, DEEPSEEK),
        (DEEPSEEK, OLDER_CLAUDE),
        (GEMINI, RESPONSES),
        (RESPONSES, ROUTED_GEMINI),
        (ROUTED_GEMINI, GEMINI),
        (OLLAMA, "groq/openai/gpt-oss-120b"),
        (GOOGLES_CHAT, "openai/gemini-3.7-flash"),
    ],
)
async def test_a_fallback_in_mid_turn_gets_none_of_it(using, provider, main, fallback):
    provider.script(step("Mine alone."), Fail(503), step("The fallback's."), "Done.")
    at = "google" if main == GOOGLES_CHAT else None
    async with using(main, at, model__fallbacks=fallback, model__reasoning="low") as lucy:
        assert await lucy.send("Take notes.") == ["Done."]
    assert not provider.refusals
    assert provider.turns[2].reasoning == []
    assert "The fallback's." not in provider.turns[3].reasoning


async def test_blocks_that_claude_no_longer_takes_are_left_out_and_later_ones_go_back(
    using, provider
):
    async with using(CLAUDE) as lucy:
        await stalled(lucy, provider, step("Before the change."))
        (await lucy.agent()).deps.store.set_state(summary="A new summary changes the prefix.")
        provider.script(step("After it."), "Done.")
        await lucy.send("And thanks.")
    [refusal] = provider.refusals
    assert "bound to a different conversation" in refusal
    assert provider.turns[-2].reasoning == ["After it."]


@pytest.mark.parametrize(("server", "back"), [("deepseek", ["One.", "Two."]), ("groq", [])])
async def test_an_unlisted_server_teaches_whether_it_wants_reasoning_back(
    using, provider, server, back
):
    provider.script("Hello.", step("One."), step("Two."), "Done.")
    async with using("openai/unlisted", at=server) as lucy:
        await lucy.send("Hi.")
        assert await lucy.send("Take notes.") == ["Done."]
    assert (provider.turns[-1].reasoning, len(provider.refusals)) == (back, 1)


@pytest.mark.parametrize("model", [OLDER_CLAUDE, DEEPSEEK])
async def test_a_long_turn_of_long_thoughts_stays_within_a_small_window(using, provider, model):
    provider.script(*(step("hmm " * 1200, f"Note {n}") for n in range(7)), "Done.")
    async with using(model, window=8192, model__reasoning="high") as lucy:
        assert await lucy.send("Take notes.") == ["Done."]
        assert (await lucy.status())["archived"] == 7
    assert not provider.refusals


async def test_forgetting_erases_it_and_an_export_leaves_it_out(using, provider, home):
    async with using(OLDER_CLAUDE, model__reasoning="low") as lucy:
        await stalled(lucy, provider, step("The code is quokka-77.", "A note."))
        agent = await lucy.agent()
        assert kept_states(agent) == 1
        assert "reasoning_state" not in "".join(export_lines(agent.deps.store.database))
        await lucy.call("forget", text="quokka-77", erase=True)
        assert kept_states(agent) == 0
        assert await lucy.send("Go on.") == ["OK."]
    assert not provider.refusals
    assert not [f for f in home.path.rglob("*") if f.is_file() and b"quokka-77" in f.read_bytes()]


async def test_a_model_on_ollama_has_room_to_think_from_the_first_message(using, provider):
    provider.script(Reply("Nine.", reasoning="hmm " * 2500))
    async with using(OLLAMA, window=8192) as lucy:
        assert await lucy.send("When?") == ["Nine."]
    [request] = provider.requests
    assert "think" not in request.sent


async def test_an_unlisted_model_that_turns_out_to_think_is_given_room(using, provider):
    provider.default = Reply("Nine.", reasoning="hmm " * 2500)
    async with using("openai/unlisted", window=8192) as lucy:
        assert await lucy.send("When?") == await lucy.send("Again?") == ["Nine."]
    assert [request.body["max_tokens"] > 2500 for request in provider.turns] == [False, True, True]


@pytest.mark.parametrize("model", [OLLAMA, DEEPSEEK, CLAUDE, "openai/unlisted"])
async def test_a_model_that_never_stops_thinking_is_asked_to_answer_without(using, provider, model):
    provider.default = Reply("Nine.", reasoning="hmm " * 20_000)
    async with using(model) as lucy:
        assert await lucy.send("When?") == ["Nine."]
    assert len(provider.turns) <= 3
    assert not provider.refusals


@pytest.mark.parametrize(
    ("model", "setting", "expected"),
    [
        (OLLAMA, "off", '"think": false'),
        (OLLAMA, "high", '"think": true'),
        ("ollama/gpt-oss:20b", "off", '"think": "low"'),
        (OLDER_CLAUDE, "high", '"budget_tokens": 4096'),
        (CLAUDE, "low", '"effort": "low"'),
        ("anthropic/claude-opus-5-5", "off", '"effort": "low"'),
        (GEMINI, "high", '"thinkingLevel": "high"'),
        (DEEPSEEK, "off", '"thinking": {"type": "disabled"}'),
        (RESPONSES, "medium", '"effort": "medium"'),
        ("lm_studio/unlisted", "off", '"reasoning_effort": "none"'),
        ("openai/unlisted", "LOW", '"reasoning_effort": "low"'),
    ],
)
async def test_the_setting_reaches_each_provider_in_its_own_words(
    using, provider, model, setting, expected
):
    async with using(model, model__reasoning=setting) as lucy:
        assert await lucy.send("Hi.") == ["OK."]
        await (await lucy.agent()).deps.model.probe("Ping.")
    assert expected in json.dumps(provider.turns[0].sent)
    assert not provider.refusals


async def test_a_model_listed_as_unable_to_think_gives_up_no_room(using, provider):
    async with using("openai/gpt-4o-mini", model__reasoning="high") as lucy:
        await lucy.send("Hi.")
    assert provider.turns[0].body["max_tokens"] == 4000


async def test_no_more_room_is_asked_for_than_the_model_can_write(using, provider):
    settings = {"model__reasoning": "high", "model__reply_tokens": 62_000}
    async with using(OLDER_CLAUDE, window=200_000, **settings) as lucy:
        await lucy.send("Hi.")
    assert provider.turns[0].body["max_tokens"] == 64_000


async def test_a_model_that_cannot_think_is_asked_to_only_once(using, provider):
    async with using("ollama_chat/llama3.2", model__reasoning="high") as lucy:
        assert await lucy.send("Hi.") == await lucy.send("Again.") == ["OK."]
    assert provider.refusals == ['"llama3.2" does not support thinking']


@pytest.mark.parametrize(
    ("model", "path"),
    [
        ("openai/gpt-5.3-codex", "responses"),
        ("gpt-5.4-pro", "responses"),
        (RESPONSES, "responses"),
        ("openai/gpt-4o-mini", "completions"),
    ],
)
async def test_openai_is_asked_to_store_nothing(using, provider, model, path):
    async with using(model, model__reasoning="low") as lucy:
        await lucy.send("Hi.")
        await (await lucy.agent()).deps.model.probe("Ping.")
    assert provider.turns[0].path.endswith(path)
    assert [request.sent["store"] for request in provider.requests] == [False, False]


async def test_ollama_s_tags_are_read_like_any_others(using, provider):
    provider.script("<think>They want the hour, briefly.</think>At nine.", "Use <think> tags.")
    async with using(OLLAMA) as lucy:
        assert await lucy.send("When?") == ["At nine."]
        assert await lucy.send("How?") == ["Use <think> tags."]
