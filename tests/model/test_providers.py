import json

import pytest

from lucy.model import failures
from lucy.model.endpoint import NamedEndpoint
from lucy.model.messages import Request
from lucy.settings.schema import ModelSettings
from tests.support.provider import call

pytestmark = pytest.mark.anyio


async def test_anthropic_gets_cache_hints_and_its_tool_calls_run(using, provider):
    provider.script("OK.", call("archival_memory_insert", content="A note."))
    async with using("anthropic/claude-haiku-4-5") as lucy:
        assert await lucy.send("Hi.") == await lucy.send("Take a note.") == ["OK."]
        assert (await lucy.status())["archived"] == 1
    for body in (request.sent for request in provider.requests):
        assert body["system"][-1]["cache_control"] == {"type": "ephemeral"}
        assert "cache_control" in json.dumps(body["messages"][-1])
        assert json.dumps(body).count("cache_control") <= 4


async def test_other_providers_get_no_cache_hints(lucy, provider):
    await lucy.send("Hi.")
    assert "cache_control" not in json.dumps(provider.turns[0].body)


async def test_ollama_is_called_on_its_chat_route_and_told_the_window():
    endpoint = NamedEndpoint(ModelSettings(name="ollama/qwen3"), 4096)
    async with endpoint.route(Request(instructions="", messages=())) as route:
        assert (route["model"], route["num_ctx"]) == ("ollama_chat/qwen3", 4096)


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (400, "prompt is too long: 9000 tokens > 8192 maximum", failures.ContextOverflowError),
        (400, "the input exceeds the available context size", failures.ContextOverflowError),
        (413, "Payload refused", failures.ContextOverflowError),
        (400, "Content was flagged", failures.RefusedError),
        (400, "Unknown field", failures.RejectedError),
        (400, "Your credit balance is too low", failures.CreditError),
        (429, "insufficient_quota", failures.CreditError),
        (429, "Slow down", failures.BusyError),
        (429, "Rate limit reached. Add a payment method under billing.", failures.BusyError),
        (429, "Rate limit exceeded for this API key", failures.BusyError),
        (502, "Bad gateway", failures.ServerError),
    ],
)
def test_a_failure_is_sorted_by_what_to_do_and_never_repeats_the_key(status, message, kind):
    error = Exception(f"{message} (hunter2)")
    error.status_code = status
    failure = failures.classify(error, "some/model", "hunter2")
    assert type(failure) is kind
    assert "hunter2" not in str(failure)
    assert message not in failure.summary


def test_a_placeholder_key_is_not_cut_out_of_other_words():
    error = Exception("OpenAIException - The proxy refuses the key x")
    assert failures.classify(error, "some/model", "x").detail == "The proxy refuses the key ***"
