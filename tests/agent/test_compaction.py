import pytest
from structlog.testing import capture_logs

from lucy import tool
from tests.benchmarks.long_run import long_run
from tests.support.provider import Fail, call

pytestmark = pytest.mark.anyio

WARNING = "Memory pressure"


def chatter(number, words=150):
    return f"Topic{number} came up. " + "And so the day went on. " * (words // 6)


async def talk_until_summarised(lucy, provider):
    before = len(provider.asides)
    for number in range(40):
        await lucy.send(chatter(number))
        if len(provider.asides) > before:
            return
    pytest.fail("nothing was summarised")


@pytest.mark.parametrize("turns", [40, pytest.param(200, marks=pytest.mark.slow)])
async def test_many_turns_without_reported_usage_stay_within_the_window(start, provider, turns):
    provider.reports_usage = False
    async with start(window=4096) as lucy:
        figures = await long_run(lucy, provider, turns)
    assert figures["refusals"] == 0
    assert figures["compactions"] > turns // 40
    assert figures["first_message_found"]
    assert figures["first_message_recalled"]
    assert figures["median_shared_prefix"] >= 0.8


async def test_the_summary_replaces_old_messages_and_feeds_the_next_summary(start, provider):
    async with start(window=4096) as lucy:
        await lucy.send("My heron is called Percival.")
        provider.aside = "They own a wading bird."
        await talk_until_summarised(lucy, provider)
        assert "Percival" in provider.asides[0].last
        assert "They own a wading bird." in provider.turns[-1].system
        assert "Percival" not in provider.turns[-1].text
        await talk_until_summarised(lucy, provider)
        assert "They own a wading bird." in provider.asides[-1].last


async def test_a_history_larger_than_the_window_is_summarised_in_pieces(start, provider, clock):
    async with start(window=32000) as lucy:
        for number in range(12):
            await lucy.send(chatter(number, words=900))
    async with start(window=3000) as lucy:
        assert await lucy.send("Still there?") == ["OK."]
        clock.advance(minutes=1)  # the message may have interrupted idle work that had begun on it
        await lucy.settle()
    assert not provider.refusals
    assert len(provider.asides) > 2
    summarised = "".join(request.last for request in provider.asides)
    assert all(f"Topic{number} " in summarised for number in range(11))


async def test_a_failed_summary_loses_nothing_and_is_made_up_later(start, provider, clock):
    async with start(window=4096) as lucy:
        provider.aside = "The old summary."
        await talk_until_summarised(lucy, provider)
        await lucy.send("The locker code is zebra nine.")
        with capture_logs() as logs:
            for provider.aside in ("", Fail(500)):
                await talk_until_summarised(lucy, provider)
        assert [entry["event"] for entry in logs].count("summary.failed") == 2
        assert "The old summary." in provider.turns[-1].system
        assert "zebra" not in provider.turns[-1].text
        assert "The locker code is zebra nine." in await lucy.search("locker code")

        provider.aside, failed = "The new summary.", len(provider.asides)
        clock.advance(minutes=1)
        await lucy.settle()
        assert any("zebra" in request.last for request in provider.asides[failed:])
        await lucy.send("And now?")
        assert "The new summary." in provider.turns[-1].system


async def test_a_summariser_that_keeps_failing_is_tried_less_and_less(start, provider, clock):
    provider.aside = Fail(500)
    async with start(window=4096) as lucy:
        await talk_until_summarised(lucy, provider)
        for _ in range(7 * 24):
            clock.advance(hours=1)
            await lucy.settle()
    assert 3 < len(provider.asides) < 20


async def test_an_endless_summary_is_cut_to_fit(start, provider):
    provider.aside = "On and on it goes. " * 2000
    async with start(window=4096) as lucy:
        await talk_until_summarised(lucy, provider)
        await talk_until_summarised(lucy, provider)
    assert not provider.refusals


async def test_thirty_large_results_do_not_push_out_the_question(start, provider, add_tools):
    @tool
    def read(page: int) -> str:
        """Read a page."""
        return chatter(page, words=1500)

    add_tools(read)
    provider.script(*(call("read", page=page) for page in range(30)), "It was the butler.")
    async with start(window=3000, memory__auto_recall=False) as lucy:
        assert await lucy.send("Who stole the emerald?") == ["It was the butler."]
    assert not provider.refusals
    assert all("Who stole the emerald?" in request.text for request in provider.turns)
    assert "Topic29" in provider.turns[-1].last


async def test_memory_pressure_is_announced_once_before_each_eviction(start, provider):
    async with start(window=4096) as lucy:
        for _ in range(3):
            await talk_until_summarised(lucy, provider)
    story = "".join("s" if r.is_aside else "w" * (WARNING in r.last) for r in provider.requests)
    assert story.startswith("wswsws")
    assert "ww" not in story


async def test_a_crowded_context_is_compacted_while_nobody_waits(start, provider, clock):
    async with start(window=4096) as lucy:
        agent = await lucy.agent()
        while agent.deps.context().pressure < 0.85:
            await lucy.send(chatter(0))
        assert not provider.asides
        clock.advance(minutes=1)
        await lucy.settle()
        assert provider.asides
        assert agent.deps.context().pressure < 0.7


async def test_an_overflow_error_shrinks_the_request_and_tries_again(start, provider):
    async with start(window=8192) as lucy:
        for number in range(8):
            await lucy.send(chatter(number, words=400))
        provider.window = 4000
        assert await lucy.send("Does this fit?") == ["OK."]
    assert 1 <= len(provider.refusals) <= 4
    assert "Does this fit?" in provider.turns[-1].last


async def test_a_hungrier_tokenizer_is_learnt_from_reported_usage(start, provider):
    provider.inflation = 1.4
    async with start(window=4096) as lucy:
        await talk_until_summarised(lucy, provider)
        await talk_until_summarised(lucy, provider)
    assert not provider.refusals


async def test_an_oversized_message_is_kept_whole_and_can_be_paged_through(start, provider):
    filler = "The middle goes on. " * 600
    text = f"Start. {filler}The password is quince. {filler}Finis."
    async with start(window=4096) as lucy:
        await lucy.send(text)
        assert "quince" not in provider.turns[-1].text
        assert "retrieve_message(id=1)" in provider.turns[-1].last
        assert text in await lucy.search("password quince")
        pages = []
        while "Finis." not in "".join(pages):
            provider.script(call("retrieve_message", id=1, page=len(pages) + 1))
            await lucy.send("Go on.")
            pages.append(provider.turns[-1].last.partition(": ")[2])
            assert len(pages) < 20
    assert "".join(pages) == text
    assert not provider.refusals
