"""What becomes of a model's answer when it is long, cut off, empty, refused or replaced."""

import json

import pytest

from lucy.learning.facts.reader import read_for_facts
from lucy.model.failures import ModelError
from tests.support.provider import Fail, Reply, call

pytestmark = pytest.mark.anyio

FLAGGED = Fail(403, 'This model requires moderation. Your input was flagged for "violence".')


@pytest.mark.parametrize("through_a_tool", [False, True])
async def test_a_long_reply_is_streamed_whole_without_being_reread_for_each_chunk(
    lucy, provider, through_a_tool
):
    text = " ".join(f"W{number:04}" for number in range(2000))
    spoken = Reply(calls=[call("send_message", message=text)], piece=6)
    provider.script(spoken if through_a_tool else Reply(text, piece=6))
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        assert await lucy.send("Count.") == [text]
        await wire.event("reply")
    pieces = [event["text"] for event in wire.heard("text")]
    assert "".join(pieces) == text
    assert 100 < len(pieces) < 300


async def draft_of(lucy, text):
    """The replies, and what a subscriber holds of their pieces when the first arrives."""
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        replies = await lucy.send(text)
        await wire.event("reply")
    draft = ""
    for event in wire.events:
        draft = "" if event["type"] == "retract" else draft
        draft += event["text"] if event["type"] == "text" else ""
    return replies, draft, len(wire.heard("retract"))


async def test_reasoning_that_was_streamed_is_retracted_and_never_streamed_again(lucy, provider):
    provider.default = "Nine, I believe, so say that.</think>At nine."
    assert await draft_of(lucy, "When?") == (["At nine."], "At nine.", 1)
    assert await draft_of(lucy, "When?") == (["At nine."], "At nine.", 0)
    assert "believe" not in provider.turns[-1].text


async def test_calls_written_in_tags_all_run(lucy, provider):
    written = (
        '<invoke name="archival_memory_insert"><parameter name="content">{}</parameter></invoke>'
    )
    provider.script(written.format("Bins on Monday.") + written.format(1984), "Noted.")
    assert await draft_of(lucy, "Note both.") == (["Noted."], "Noted.", 0)
    assert (await lucy.status())["archived"] == 2


async def test_a_fallback_in_mid_stream_retracts_what_was_shown(start, provider):
    provider.script(Reply("It is ", dropped=True), "Noon.")
    async with start(model__fallbacks="openai/spare") as lucy:
        assert await draft_of(lucy, "The time?") == (["Noon."], "Noon.", 1)


async def test_a_reply_that_is_cut_off_says_so(lucy, provider):
    provider.script(Reply("First, take the", cut_off=True))
    (reply,) = await lucy.send("How?")
    assert reply.startswith("First, take the…") and "cut off" in reply


async def test_an_empty_answer_after_a_call_is_asked_again_and_then_told(lucy, provider):
    provider.script(call("list_schedules"), "", "None.", call("list_schedules"), "", "")
    assert await lucy.send("Any reminders?") == ["None."]
    assert "empty answer" in (await lucy.send("Sure?"))[0]
    provider.script(call("send_message", message="Bye.", request_heartbeat=True), "")
    assert await lucy.send("Bye.") == ["Bye."]
    assert len(provider.turns) == 8
    assert not provider.refusals


@pytest.mark.parametrize(
    "refusal",
    [
        Reply("Well, one", finish="content_filter"),
        Reply(refusal="I cannot help with that."),
        FLAGGED,
        Fail(400, "The prompt triggered Azure OpenAI's content management policy."),
    ],
)
async def test_a_refused_message_is_told_so_and_spoils_nothing_later(
    start, provider, clock, refusal
):
    provider.default = lambda request: refusal if "dynamite" in request.text else "OK."
    async with start(background__facts=True) as lucy:
        await lucy.send("Hello.")
        (reply,) = await lucy.send("I keep dynamite in my garden shed.")
        assert "refused to answer" in reply and "key" not in reply
        asked = len(provider.requests)
        clock.advance(minutes=5)
        await lucy.settle()
        assert await lucy.send("What do I keep in my garden shed?") == ["OK."]
        assert not any("dynamite" in request.text for request in provider.requests[asked:])
        assert "Hello." in provider.turns[-1].text
        assert "I keep dynamite in my garden shed." in await lucy.search("dynamite")


async def test_a_reply_that_is_refused_later_does_not_cost_the_next_message(lucy, provider):
    def moderated(answer):
        return lambda request: FLAGGED if "dynamite" in request.text else answer

    provider.script("Fine.", "With dynamite.")
    provider.default, provider.aside = moderated("OK."), moderated("They spoke of stumps.")
    await lucy.send("I have a stump.")
    await lucy.send("How do I move it?")
    assert await lucy.send("And the roots?") == await lucy.send("Thanks.") == ["OK."]
    assert "They spoke of stumps." in provider.turns[-1].system


async def test_a_question_after_a_long_paste_is_seen(start, provider):
    paste = "\n".join(f"{n} GET /shelf/{n * 7919} took {n % 13} ms on node 7" for n in range(400))
    async with start(window=4096) as lucy:
        await lucy.send(f"Here is the log.\n{paste}\nWhich node is it?")
    seen = provider.turns[-1].last
    assert "Here is the log." in seen and "retrieve_message(id=" in seen
    assert seen.endswith("Which node is it?")


async def evicted(lucy, *texts):
    for text in texts:
        await lucy.send(text)
    deps = (await lucy.agent()).deps
    deps.store.set_state(summary="Old.")
    deps.compactor.evict(deps.store.window.entries())
    return deps


async def test_a_summary_that_is_cut_off_is_asked_for_shorter_and_never_kept(lucy, provider):
    deps, cut = await evicted(lucy, "Hello."), Reply("They ta", cut_off=True)
    provider.aside = cut
    assert not await deps.compactor.summarise()
    assert (deps.store.state().summary, len(provider.asides)) == ("Old.", 2)
    provider.aside = lambda request: "Hm.</think>New." if "half the" in request.last else cut
    assert await deps.compactor.summarise()
    assert deps.store.state().summary == "New."


async def test_a_summary_too_long_for_its_place_is_asked_for_shorter(lucy, provider):
    deps = await evicted(lucy, "Hello.")
    provider.aside = lambda request: "New." if "half the" in request.last else "And so on. " * 900
    assert await deps.compactor.summarise()
    assert deps.store.state().summary == "New."


async def test_the_summary_goes_on_without_an_exchange_that_is_refused(lucy, provider):
    deps = await evicted(lucy, "Apples.", "Dynamite.", "Pears.")

    def summarise(request):
        found = " ".join(word for word in ("Apples", "Pears") if word in request.last)
        return Reply(finish="content_filter") if "Dynamite" in request.text else found or "Old."

    provider.aside = summarise
    assert await deps.compactor.summarise()
    assert deps.store.state().summary == "Apples Pears"
    assert not deps.store.window.entries(evicted=True)


async def test_a_list_of_facts_that_is_cut_off_is_read_again_in_halves(start, provider):
    def extract(request):
        pets = [pet for pet in ("cat", "dog") if f"a {pet} at" in request.last]
        facts = json.dumps([{"attribute": pet, "value": pet} for pet in pets])
        return Reply(facts[:20], cut_off=True) if len(pets) > 1 else facts

    provider.aside = extract
    async with start(background__facts=True) as lucy:
        await lucy.send("I have a cat at home.")
        await lucy.send("I have a dog at work.")
        await read_for_facts((await lucy.agent()).deps)
        assert (await lucy.status())["archived"] == 2


async def test_facts_that_are_always_cut_off_stay_unread_for_a_while_but_not_for_ever(
    start, provider
):
    provider.aside = Reply('[{"attribute": "pet", "value": "cat"}, {"attri', cut_off=True)
    async with start(background__facts=True) as lucy:
        await lucy.send("I have a cat at home.")
        deps = (await lucy.agent()).deps
        for _ in range(2):
            with pytest.raises(ModelError, match="cut off"):
                await read_for_facts(deps)
            assert deps.store.facts.count_unread() == 1
        await read_for_facts(deps)
        assert (deps.store.facts.count_unread(), (await lucy.status())["archived"]) == (0, 1)
