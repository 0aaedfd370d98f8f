"""The stand-in refuses what providers refuse. Otherwise the tests that rely on it show nothing."""

import json
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

HI = {"role": "user", "content": "Hi."}
USE = {"type": "tool_use", "id": "a", "name": "t", "input": {}}
RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "1"}]}
FORGED = {"type": "thinking", "thinking": "Hm.", "signature": "forged"}
BUDGET = {"type": "enabled", "budget_tokens": 1024}
ASKED = {"role": "user", "parts": [{"text": "Hi."}]}
CALLED = {"role": "model", "parts": [{"functionCall": {"name": "t", "args": {}}}]}
NO_ITEMS = {"type": "object", "properties": {"a": {"type": "array"}}}
ODD_KEY = {"type": "object", "properties": {"$filter": {"type": "string"}}}


def claude(*steps, **more):
    turn = [HI, {"role": "assistant", "content": steps}, RESULT] if steps else [HI]
    return "/v1/messages", {"model": "claude", "max_tokens": 2000, "messages": turn} | more


def gemini(*contents, **more):
    return "/models/gemini:streamGenerateContent", {"contents": [ASKED, *contents]} | more


def ollama(**more):
    body = {"model": "llama3.2", "messages": [HI], "options": {"num_predict": 9}}
    return "/api/chat", body | more


def responses(*items, **more):
    return "/responses", {"model": "gpt", "input": [HI, *items], "store": False} | more


def deepseek(*messages):
    return "/deepseek/chat/completions", {"messages": [HI, *messages], "tools": []}


REFUSED = {
    "Invalid `signature`": claude(FORGED, USE),
    "Expected `thinking`": claude(USE, thinking=BUDGET),
    "must be greater": claude(thinking=BUDGET, max_tokens=1024),
    "is not supported": claude(thinking=BUDGET, model="claude-sonnet-5-5"),
    "Property keys": claude(tools=[{"name": "t", "input_schema": ODD_KEY}]),
    "missing a thought_signature": gemini(CALLED),
    "items: missing": gemini(
        tools=[{"functionDeclarations": [{"name": "t", "parameters": NO_ITEMS}]}]
    ),
    "does not support thinking": ollama(think=True),
    "drop the start": ollama(options={"num_predict": 9, "num_ctx": 10}),
    "not persisted": responses({"type": "reasoning", "id": "rs_1"}),
    "missing items": responses(tools=[{"name": "t", "description": "", "parameters": NO_ITEMS}]),
    "followed by its result": responses(
        {"type": "function_call", "call_id": "a", "name": "t", "arguments": "{}"}
    ),
    "must be passed back": deepseek({"role": "assistant", "content": "Hello."}, HI),
}


@pytest.mark.parametrize("complaint", REFUSED)
def test_it_refuses(provider, complaint):
    path, body = REFUSED[complaint]
    keys = dict.fromkeys(("x-api-key", "x-goog-api-key", "Authorization"), provider.key)
    with pytest.raises(HTTPError) as refusal:
        urlopen(Request(provider.url + path, json.dumps(body).encode(), keys))
    with refusal.value as response:
        assert (response.status, complaint in response.read().decode()) == (400, True)
