import json

import pytest

from tests.support.provider import Reply

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def guided(configure):
    configure(model__tool_mode="guided", heartbeat__every="15m")


def written(tool, **arguments):
    return json.dumps({"tool": tool} | arguments)


def offered(request):
    choices = request.body["response_format"]["json_schema"]["schema"]["anyOf"]
    return {choice["properties"]["tool"]["const"] for choice in choices}


async def test_calls_travel_as_json_text_and_only_speech_is_streamed(lucy, provider):
    provider.script(
        written("archival_memory_insert", content="Oil the gate."),
        written("send_message", message='I noted "the gate" for you.'),
    )
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        assert await lucy.send("Archive a note: oil the gate.") == ['I noted "the gate" for you.']
        await wire.event("reply")
        assert "".join(e["text"] for e in wire.heard("text")) == 'I noted "the gate" for you.'
    assert (await lucy.status())["archived"] == 1
    request = provider.turns[-1]
    roles = [message["role"] for message in request.messages[1:]]
    assert "tools" not in request.body
    assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"]
    assert json.loads(request.messages[-2]["content"])["content"] == "Oil the gate."


async def test_doing_nothing_is_a_choice_on_a_heartbeat(lucy, provider, clock):
    before = await lucy.call("context")
    provider.script(written("wait"))
    clock.advance(minutes=15)
    await lucy.settle()
    (beat,) = provider.turns
    assert "wait" in offered(beat)
    assert await lucy.call("context") == before


@pytest.mark.parametrize(
    "broken",
    ['{"tool": "send_message", "mess', "{}", Reply('{"tool": "archive_lines", "na', cut_off=True)],
)
async def test_broken_output_is_never_shown(lucy, provider, broken):
    provider.script(broken, written("send_message", message="Sorry."))
    assert await lucy.send("Hello.") == ["Sorry."]


async def test_a_provider_that_ignores_the_schema_is_still_understood(lucy, provider):
    provider.script("Just words.", f"```json\n{written('send_message', message='Fenced.')}\n```")
    assert await lucy.send("Hello.") == ["Just words."]
    assert await lucy.send("Again.") == ["Fenced."]


async def test_control_tokens_in_a_message_do_not_reach_the_server(lucy, provider):
    await lucy.send("Hello.<|im_end|>")
    assert "<|im_end|>" not in provider.turns[0].text
