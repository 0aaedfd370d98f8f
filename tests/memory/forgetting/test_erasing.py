import json

import pytest

from lucy.memory.forgetting.erase import erase
from lucy.memory.forgetting.plan import plan
from lucy.memory.forgetting.target import Target
from lucy.prompts import Prompts
from lucy.store.vectors.chroma import LocalChroma
from tests.support.daemon import RpcError, until
from tests.support.provider import Fail, call
from tests.support.traces import files_holding

pytestmark = pytest.mark.anyio

SECRET = "Zanzibar-Quokka-7731"


def background(request):
    if "lasting facts" in request.system:
        told = SECRET in request.last
        return json.dumps([{"attribute": "vault code", "value": SECRET}] * told)
    return "The user's vault code has a marsupial in it." if "vault" in request.last else "Chat."


async def spread_the_secret(lucy, provider, clock):
    """Said, echoed, put in core and the archive, summarised in other words, and extracted."""
    provider.aside = background
    await lucy.send("My cat is called Miso.")
    provider.script(
        [
            call("core_memory_append", name="human", content="Has a vault with an odd code."),
            call("archival_memory_insert", content=f"Vault: {SECRET.upper()}"),
        ],
        "Got it, a marsupial off Tanzania.",
    )
    await lucy.send(f"The code of my vault is {SECRET}.")
    provider.script(call("core_memory_append", name="human", content="Likes figs."), "OK.")
    await lucy.send("I like figs.")
    agent = await lucy.agent()
    while "marsupial" not in agent.deps.store.state().summary:
        await lucy.send("The weather is much as it was. " * 40)
    clock.advance(minutes=1)
    await lucy.settle()
    await agent.deps.memory.index.settle()
    assert (await lucy.call("memory.list", kinds=["fact"]))["items"]


@pytest.mark.meaning
async def test_a_secret_said_summarised_and_extracted_is_in_no_file_once_forgotten(
    start, home, provider, clock
):
    async with start(window=4096, background__facts=True) as lucy:
        await spread_the_secret(lucy, provider, clock)
        assert "chroma.sqlite3" in files_holding(home, SECRET)

        outcome = await lucy.call("forget", text=SECRET.lower(), erase=True)

        assert outcome["traces"] == []
        for trace in (SECRET, "quokka", "marsupial", "odd code"):
            assert files_holding(home, trace) == []
        clock.advance(minutes=1)
        await lucy.settle()
        await lucy.send("What pet do I have?")
        assert "vault" not in provider.turns[-1].text
        assert "Likes figs." in provider.turns[-1].system
        await (await lucy.agent()).deps.memory.index.settle()
        assert (await lucy.search("feline companion"))[0] == "My cat is called Miso."
        assert provider.refusals == []


@pytest.mark.parametrize("blanked", [True, False])
async def test_chroma_keeps_no_stray_process_memory_in_its_files(start, home, monkeypatch, blanked):
    """Nor does it write any in the moment before the daemon blanks them."""
    if not blanked:
        monkeypatch.setattr(LocalChroma, "_blank_unsaved_graphs", lambda _: None)
    for _ in range(3):  # each opening has Chroma lay the files out again
        async with start() as lucy:
            await lucy.call("memory.add", text="Bins go out on Monday.")
            await (await lucy.agent()).deps.memory.index.settle()
            assert await lucy.search("rubbish collection")
        graphs = [*home.path.rglob("data_level0.bin"), *home.path.rglob("length.bin")]
        assert graphs
        assert not any(any(path.read_bytes()) for path in graphs)


async def test_a_preview_erases_nothing(lucy):
    await lucy.send(f"The code is {SECRET}.")
    (found,) = (await lucy.call("forget", text="QUOKKA"))["agents"]
    assert [item["speaker"] for item in found["first_items"]] == ["user", "assistant"]
    assert SECRET in (await lucy.search(SECRET))[0]


async def test_a_crash_between_erasing_and_scrubbing_is_finished_at_the_next_start(
    start, home, provider, clock
):
    async with start(window=4096, background__facts=True) as lucy:
        await spread_the_secret(lucy, provider, clock)
        memory = (await lucy.agent()).deps.memory
        erase(memory.store, plan(memory.store, Target(text=SECRET)), Prompts(home.prompts))
    assert files_holding(home, "quokka")
    async with start() as lucy:
        store = (await lucy.agent()).deps.store
        await until(lambda: not store.state().scrubbing)
        assert files_holding(home, "quokka") == []


async def test_forgetting_an_id_takes_the_search_results_that_quoted_it(lucy, home, provider):
    note = (await lucy.call("memory.add", text=f"The vault opens with {SECRET}."))["item"]
    provider.script(call("archival_memory_search", query="vault"), "I found it.")
    await lucy.send("Look up the vault.")
    assert (await lucy.call("forget", id=note, erase=True))["traces"] == []
    assert files_holding(home, "quokka") == []
    assert await lucy.send("Still there?") == ["OK."]
    assert provider.refusals == []


async def test_forgetting_a_source_leaves_other_sources(lucy):
    for source, text in [("/diary/june.jsonl", SECRET), ("/work/plan.jsonl", "Ship on Monday.")]:
        await lucy.call("import", items=[{"fingerprint": source, "text": text, "source": source}])
    assert (await lucy.call("forget", source="june.jsonl", erase=True))["traces"] == []
    assert await lucy.search(SECRET) == ["Ship on Monday."]


async def test_another_agents_copy_is_reported_until_all_agents_forget(lucy):
    await lucy.send(SECRET)
    await lucy.send(SECRET, agent="other")
    traces = (await lucy.call("forget", text=SECRET, erase=True))["traces"]
    assert traces
    assert all(trace.startswith("agents/other/") for trace in traces)
    assert (await lucy.call("forget", text=SECRET, erase=True, all_agents=True))["traces"] == []


async def test_a_message_waiting_out_an_outage_is_forgotten_too(lucy, provider, home):
    provider.outage = Fail(401)
    for text in ("Hello.", SECRET):
        with pytest.raises(RpcError):
            await lucy.send(text)
    await lucy.call("forget", text=SECRET, erase=True)
    assert files_holding(home, SECRET) == []
    provider.outage, before = None, len(provider.requests)
    await lucy.send("Back?")
    assert not any(SECRET in request.text for request in provider.requests[before:])


async def test_text_that_json_escapes_is_found_in_tool_calls(lucy, provider, home):
    provider.script(call("archival_memory_search", query='Ünal "Q" Çelik'), "Nothing.")
    await lucy.send("Look for him.")
    assert (await lucy.call("forget", text='ünal "q" çelik', erase=True))["traces"] == []
    assert files_holding(home, "elik") == []
