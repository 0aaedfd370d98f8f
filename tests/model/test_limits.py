"""Rate limits, empty accounts and refused tools, as each provider reports them."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from lucy import tool
from lucy.model import failures
from tests.support.daemon import RpcError
from tests.support.provider import Fail

pytestmark = pytest.mark.anyio

CLAUDE, GEMINI = "anthropic/claude-haiku-4-5", "gemini/gemini-3.8-flash"
OPENAI, OPENROUTER = "openai/stand-in", "openrouter/google/gemini-3.8-flash"
QUOTA = "You exceeded your current quota, please check your plan and billing details."
RETRY_INFO = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "30s"}
EXHAUSTED = {"code": 429, "message": QUOTA, "status": "RESOURCE_EXHAUSTED"}


@pytest.mark.parametrize(
    ("model", "limit"),
    [
        (OPENAI, Fail(429, headers={"Retry-After": "30"})),
        (CLAUDE, Fail(529, headers={"retry-after": "30"})),
        (GEMINI, Fail(429, body={"error": EXHAUSTED | {"details": [RETRY_INFO]}})),
    ],
)
async def test_nothing_is_sent_until_the_time_that_the_provider_names(
    using, provider, clock, model, limit
):
    provider.script(limit)
    async with using(model) as lucy:
        for text in ("Hello?", "Anyone?"):
            with pytest.raises(RpcError, match="rate-limited"):
                await lucy.send(text)
            clock.advance(seconds=14)
            await lucy.settle()
        assert len(provider.requests) == 1
        clock.advance(seconds=2)
        await lucy.settle()
        assert (await lucy.status())["pending"] == 0


async def test_a_fallback_answers_during_the_wait_and_the_main_model_after(using, provider, clock):
    provider.script(Fail(429, headers={"Retry-After": "30"}))
    async with using(OPENAI, model__fallbacks="openai/spare") as lucy:
        assert await lucy.send("One.") == await lucy.send("Two.") == ["OK."]
        clock.advance(seconds=30)
        await lucy.send("Three.")
    asked = [request.sent["model"] for request in provider.requests]
    assert asked == ["stand-in", "spare", "spare", "stand-in"]


async def test_a_short_wait_goes_unnoticed(lucy, provider):
    provider.script(Fail(429, headers={"retry-after-ms": "50"}), "Here.")
    assert await lucy.send("Hello?") == ["Here."]


def classified(status, message, **headers):
    error = Exception(message)
    error.status_code = status
    error.litellm_response_headers = {name.replace("_", "-"): v for name, v in headers.items()}
    return failures.classify(error, "some/model", None)


def test_a_wait_may_be_a_date_and_nonsense_is_ignored():
    def wait(given):
        return classified(429, "Slow down.", retry_after=given).retry_after

    assert 3000 < wait(format_datetime(datetime.now(UTC) + timedelta(hours=1), True)) <= 3600
    assert [*map(wait, ["soon", "-5", "nan", "", "Sun, 06 Nov 1994 08:49:37 GMT"])] == [None] * 5
    assert wait("1e99") == wait("inf") == 86400


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "Your credit balance is too low to access the Anthropic API."),
        (400, "You have reached your specified workspace API usage limits."),
        (429, "You have reached your API usage limits: your organization has crossed its monthly"),
        (400, "Billing hard limit has been reached"),
        (429, QUOTA),
        (429, "RESOURCE_EXHAUSTED: Your prepayment credits are depleted."),
        (429, "Your project has exceeded its monthly spending cap."),
        (402, "Insufficient Balance"),
        (403, "Key limit exceeded (total limit)."),
        (403, "Your team has used all available credits."),
        (400, "Budget has been exceeded! Current cost: 10.1, Max budget: 10"),
    ],
)
def test_a_lack_of_money_is_told_from_a_rate_limit_and_a_bad_key(status, message):
    assert type(classified(status, message)) is failures.CreditError


@pytest.mark.parametrize(
    "message",
    [
        f"RESOURCE_EXHAUSTED: {QUOTA}",
        "Rate limit exceeded: free-models-per-min.",
        "Rate limit reached on tokens per min. Add a payment method under billing.",
    ],
)
def test_a_rate_limit_that_mentions_money_is_still_one(message):
    assert type(classified(429, message)) is failures.BusyError


@pytest.mark.parametrize(
    ("model", "refusal"),
    [
        (OPENAI, Fail(429, body={"error": {"message": "No.", "code": "insufficient_quota"}})),
        (CLAUDE, Fail(400, "You have reached your specified API usage limits.")),
        (OPENROUTER, Fail(402, "This request requires more credits, or fewer max_tokens.")),
    ],
)
async def test_an_empty_account_is_named_and_a_fallback_answers(using, provider, model, refusal):
    provider.script(refusal, refusal)
    async with using(model) as lucy:
        with pytest.raises(RpcError, match="out of credit, or has reached its spending limit"):
            await lucy.send("Hello?", id="kept")
    async with using(model, model__fallbacks="deepseek/deepseek-v4-flash") as lucy:
        assert await lucy.send("Hello?", id="kept") == ["OK."]
    assert len(provider.requests) == 3


@tool
def odd(api_key: str) -> str:
    """Has a schema that the provider dislikes."""
    return api_key


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        (OPENAI, "Invalid schema for function 'odd': In context=('api_key',), it is too long."),
        (CLAUDE, "tools.{at}.custom.input_schema: JSON schema is invalid."),
        (GEMINI, "* GenerateContentRequest.tools[0].function_declarations[{at}].parameters: no."),
    ],
)
async def test_a_tool_that_is_refused_all_the_same_is_set_aside_alone(
    using, provider, add_tools, model, complaint
):
    def names(request):
        return [each["function"]["name"] for each in request.body["tools"]]

    def answer(request):
        offered = names(request)
        return Fail(400, complaint.format(at=offered.index("odd"))) if "odd" in offered else "Hi."

    add_tools(odd)
    provider.default = answer
    async with using(model) as lucy:
        assert await lucy.send("Hello.") == await lucy.send("Again.") == ["Hi."]
    first, second, third = map(names, provider.turns)
    assert second == third == [name for name in first if name != "odd"]
