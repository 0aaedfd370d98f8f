import json

import anyio
import pytest

from lucy import ToolContext, ToolError, tool
from tests.support.daemon import until
from tests.support.provider import Call, Reply, call

pytestmark = pytest.mark.anyio


async def test_a_reply_streams_before_it_is_committed(lucy, provider):
    text = "Good morning! It is a fine day for a walk by the river."
    provider.script(text, call("send_message", message=text))
    for key in ("plain", "through a tool"):
        async with lucy.connect() as wire:
            await wire.call("subscribe")
            assert await wire.call("send", text="Hello.", id=key) == {"replies": [text]}
            assert (await wire.event("reply"))["in_reply_to"] == key
            pieces = [event["text"] for event in wire.heard("text")]
            assert len(pieces) > 2
            assert "".join(pieces) == text


@pytest.mark.parametrize(
    "answer",
    [
        Reply("Hello.", reasoning="They seem grumpy."),
        "<think>They seem grumpy.</think>Hello.",
        call("send_message", thought="They seem grumpy.", message="Hello."),
    ],
)
async def test_inner_monologue_is_shown_only_on_request(lucy, provider, answer):
    provider.script(answer)
    async with lucy.connect() as plain, lucy.connect() as curious:
        await plain.call("subscribe")
        await curious.call("subscribe", thoughts=True)
        assert await lucy.send("Hm.") == ["Hello."]
        assert (await curious.event("thought"))["text"] == "They seem grumpy."
        await lucy.send("Bye.")
        while len(plain.heard("reply")) < 2:
            await plain.call("status")
        assert "grumpy" not in json.dumps(plain.events)
    assert not any("grumpy" in text for text in await lucy.search("grumpy"))


async def test_send_message_ends_the_turn_unless_a_heartbeat_is_requested(lucy, provider):
    provider.script(
        call("send_message", message="One moment.", request_heartbeat=True),
        call("send_message", message="Here it is."),
    )
    assert await lucy.send("Fetch it.") == ["One moment.", "Here it is."]
    assert len(provider.turns) == 2


async def test_a_failure_beside_send_message_gets_another_step(lucy, provider):
    provider.script([call("nonsense"), call("send_message", message="Saved!")], "It was not.")
    assert await lucy.send("Save it.") == ["Saved!", "It was not."]


@pytest.mark.parametrize(
    ("broken", "explanation"),
    [
        (Call("archival_memory_insert", '{"content": "unfinished'), "not a JSON object"),
        (Call("archival_memory_insert", "[1]"), "not a JSON object"),
        (Call("pause_heartbeats", '{"minutes": NaN}'), "minutes must be"),
        (Call("", '{"content": "x"}'), "no tool named"),
        (call("launch rockets!"), "no tool named"),
        (call("archive_lines", name="human", start="first", end=[]), "start: Input should be"),
        (call("archival_memory_insert"), "content: Field required"),
    ],
)
async def test_a_broken_call_gets_a_clear_result(lucy, provider, broken, explanation):
    provider.script(broken, "Sorry.")
    assert await lucy.send("Go.") == ["Sorry."]
    assert explanation in provider.turns[-1].last
    assert not provider.refusals


async def test_a_call_written_as_plain_text_is_run_and_never_shown(lucy, provider):
    written = {"name": "archival_memory_insert", "arguments": {"content": "Bins on Monday."}}
    provider.script(json.dumps(written), "Noted.")
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        assert await lucy.send("Note it.") == ["Noted."]
        await wire.event("reply")
        assert "".join(event["text"] for event in wire.heard("text")) == "Noted."
    assert (await lucy.status())["archived"] == 1
    assert not provider.refusals


async def test_nothing_runs_when_output_is_cut_off_in_mid_arguments(lucy, provider):
    calls = [call("archival_memory_insert", content="Whole."), Call("send_message", '{"mess')]
    provider.script(Reply(calls=calls, cut_off=True), "Briefly, then.")
    assert await lucy.send("Go.") == ["Briefly, then."]
    assert "cut off" in provider.turns[-1].last
    assert (await lucy.status())["archived"] == 0


async def test_output_that_is_always_cut_off_is_given_up_on(lucy, provider):
    provider.default = Reply(calls=[Call("send_message", '{"mess')], cut_off=True)
    (reply,) = await lucy.send("Go.")
    assert reply.startswith("I stopped")
    assert len(provider.turns) <= 3


async def test_the_same_call_over_and_over_runs_once_and_the_sender_is_told(lucy, provider):
    provider.default = call("archival_memory_insert", content="Again.")
    (reply,) = await lucy.send("Go.")
    assert "same tool call" in reply
    assert len(provider.turns) == 3
    assert (await lucy.status())["archived"] == 1


async def test_a_chain_stops_at_the_step_cap_and_the_sender_is_told(start, provider):
    provider.script(*(call("conversation_search", page=page) for page in range(9)))
    async with start(agents__max_steps=4) as lucy:
        (reply,) = await lucy.send("Go.")
    assert "4 steps" in reply
    assert len(provider.turns) == 4


@pytest.mark.parametrize("id", ["", "call_0"])
async def test_missing_or_reused_call_ids_are_replaced(lucy, provider, id):
    notes = [Call("archival_memory_insert", json.dumps({"content": text}), id) for text in "abc"]
    provider.script(notes[:2], notes[2])
    assert await lucy.send("Go.") == ["OK."]
    assert (await lucy.status())["archived"] == 3
    assert not provider.refusals


async def test_a_timeout_amid_three_parallel_calls_leaves_requests_valid(
    start, provider, add_tools
):
    @tool(timeout=0.2)
    async def fetch(what: str) -> str:
        """Fetch."""
        return await anyio.sleep_forever() if what == "slow" else what

    add_tools(fetch)
    provider.script([call("fetch", what=what) for what in ("first", "slow", "third")])
    async with start() as lucy:
        await lucy.send("Go.")
        await lucy.send("Again.")
    first, slow, third = provider.turns[-1].results
    assert (first, third) == ("first", "third")
    assert "no result after" in slow
    assert not provider.refusals


async def test_a_failed_call_may_be_tried_again_and_its_edits_are_dropped(
    start, provider, add_tools
):
    outcomes = [ToolError("busy"), None]

    @tool
    async def flaky(agent: ToolContext) -> str:
        """Work, now and then."""
        agent.archive("A note.")
        if error := outcomes.pop(0):
            raise error
        return "Worked."

    add_tools(flaky)
    provider.script(call("flaky"), call("flaky"))
    async with start() as lucy:
        await lucy.send("Go.")
        assert (await lucy.status())["archived"] == 1
    assert provider.turns[-1].results == ["Error: busy", "Worked."]


async def test_an_outside_effect_of_unknown_outcome_is_not_repeated(start, provider, add_tools):
    payments = []

    @tool
    async def pay(amount: int) -> str:
        """Pay."""
        payments.append(amount)
        return await anyio.sleep_forever()

    add_tools(pay)
    provider.script(call("pay", amount=5), "I will check.")
    async with start() as lucy, lucy.connect() as wire:
        await wire.write("send", text="Pay the bill.", id="bill")
        await until(lambda: payments)
    async with start() as lucy:
        assert await lucy.send("Pay the bill.", id="bill") == ["I will check."]
    assert payments == [5]
    assert "may or may not" in provider.turns[-1].last


async def test_cancelling_amid_parallel_calls_leaves_requests_valid(start, provider, add_tools):
    began = anyio.Event()

    @tool
    async def wait() -> None:
        """Wait."""
        began.set()
        await anyio.sleep_forever()

    add_tools(wait)
    provider.script([call("wait"), call("archival_memory_insert", content="Never.")])
    async with start() as lucy, lucy.connect() as wire:
        await wire.write("send", text="Go.")
        await began.wait()
        assert await lucy.call("cancel") == {"cancelled": True}
        assert await wire.result() == {"replies": []}
        assert await lucy.send("Never mind.") == ["OK."]
        assert (await lucy.status())["archived"] == 0
    assert not provider.refusals


async def test_an_empty_answer_ends_the_turn_and_spoils_no_later_request(lucy, provider):
    provider.script("")
    assert "empty answer" in (await lucy.send("Hello?"))[0]
    assert await lucy.send("Anyone?") == ["OK."]
    assert not provider.refusals


async def test_an_emoji_split_between_chunks_is_joined_and_a_stray_half_replaced(lucy, provider):
    provider.script("Lovely \ud83d\ude00 and \ud83d.")
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        assert await lucy.send("Smile.") == ["Lovely 😀 and \ufffd."]
        await wire.event("reply")
        assert "".join(event["text"] for event in wire.heard("text")) == "Lovely 😀 and \ufffd."
