import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from lucy.model import failures
from lucy.model.endpoint import NamedEndpoint
from lucy.settings.schema import ModelSettings

pytestmark = pytest.mark.anyio


def anthropic_stream(block, delta, stop_reason):
    usage = {"input_tokens": 900, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "content": [], "usage": usage}
    events = [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
        {"type": "message_stop"},
    ]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


async def test_anthropic_gets_cache_hints_and_its_tool_calls_run(start):
    use = {"type": "tool_use", "id": "toolu_1", "name": "archival_memory_insert", "input": {}}
    arguments = {"type": "input_json_delta", "partial_json": '{"content": "A note."}'}
    text = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Hello."}, "end_turn"
    answers, bodies = [text, (use, arguments, "tool_use"), text], []

    async def messages(request):
        bodies.append(await request.json())
        stream = anthropic_stream(*answers.pop(0))
        return web.Response(text=stream, content_type="text/event-stream")

    app = web.Application()
    app.router.add_post("/v1/messages", messages)
    async with Server(app) as server:
        base = f"http://127.0.0.1:{server.port}"
        async with start(model__name="anthropic/claude-sonnet-4-5", model__api_base=base) as lucy:
            assert await lucy.send("Hi.") == await lucy.send("Take a note.") == ["Hello."]
            assert (await lucy.status())["archived"] == 1
    for body in bodies:
        assert body["system"][-1]["cache_control"] == {"type": "ephemeral"}
        assert "cache_control" in json.dumps(body["messages"][-1])
        assert json.dumps(body).count("cache_control") <= 4


async def test_other_providers_get_no_cache_hints(lucy, provider):
    await lucy.send("Hi.")
    assert "cache_control" not in json.dumps(provider.turns[0].body)


async def test_ollama_is_called_on_its_chat_route_and_told_the_window():
    async with NamedEndpoint(ModelSettings(name="ollama/qwen3"), 4096).route(aside=False) as route:
        assert (route["model"], route["num_ctx"]) == ("ollama_chat/qwen3", 4096)


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (400, "prompt is too long: 9000 tokens > 8192 maximum", failures.ContextOverflowError),
        (400, "the input exceeds the available context size", failures.ContextOverflowError),
        (413, "Payload refused", failures.ContextOverflowError),
        (400, "Content was flagged", failures.RefusedError),
        (400, "Unknown field", failures.RejectedError),
        (400, "Your credit balance is too low", failures.SetupError),
        (429, "insufficient_quota", failures.SetupError),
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
