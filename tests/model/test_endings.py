"""The ways in which an answer ends badly, in each provider's format."""

import pytest

from lucy.model.failures import BusyError, RefusedError
from lucy.model.messages import Message, Request
from tests.support.provider import Fail, Reply, call

pytestmark = pytest.mark.anyio

CHAT, RESPONSES, OLLAMA = "openai/stand-in", "openai/gpt-5.3-codex", "ollama_chat/qwen3:8b"
CLAUDE, GEMINI = "anthropic/claude-sonnet-5-5", "gemini/gemini-3.8-flash"
DEEPSEEK, OPENROUTER = "deepseek/deepseek-v4-flash", "openrouter/google/gemini-3.8-flash"

FAILED = {
    CHAT: ["error", "network_error", "insufficient_system_resource"],
    DEEPSEEK: ["insufficient_system_resource"],
    OPENROUTER: ["error"],
    GEMINI: ["MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL"],
}
REFUSED = [Reply(refusal="I cannot help."), Reply("Well,", finish="content_filter")]
FLAGGED = Reply("Well,", error=Fail(403, "The output was flagged by moderation."))
REFUSALS = {OLLAMA: [], CHAT: [*REFUSED, FLAGGED], OPENROUTER: [*REFUSED, FLAGGED]}


@pytest.mark.parametrize("model", [CHAT, RESPONSES, OLLAMA, CLAUDE, GEMINI, DEEPSEEK, OPENROUTER])
async def test_no_part_of_an_answer_is_taken_for_the_whole(using, provider, model):
    request = Request(instructions="Sum up.", messages=[Message("user", "Hi.")], purpose="summary")
    broken = [Reply("It is", finish=reason) for reason in FAILED.get(model, ())]
    async with using(model) as lucy:
        line = (await lucy.agent()).deps.model
        for provider.aside in (*broken, Reply("It is", error=Fail(500))):
            with pytest.raises(BusyError):
                await line.complete(request)
        for provider.aside in REFUSALS.get(model, REFUSED):
            with pytest.raises(RefusedError):
                await line.complete(request)
        provider.aside = Reply("It is", cut_off=True)
        assert (await line.complete(request)).cut_off

        thinking = Reply(calls=[call("list_schedules")], reasoning="Look first.")
        provider.script(thinking, "", "None.")
        assert await lucy.send("Any reminders?") == ["None."]
    assert not provider.refusals


async def test_a_call_that_gemini_could_not_form_is_asked_for_again(using, provider):
    provider.script(Reply(finish="MALFORMED_FUNCTION_CALL"), "Noted.")
    async with using(GEMINI) as lucy:
        assert await lucy.send("Take a note.") == ["Noted."]
