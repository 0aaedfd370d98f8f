import pytest

from lucy.memory.cause import Cause
from lucy.store.rows import Fact
from tests.support.provider import call

pytestmark = pytest.mark.anyio


@pytest.fixture
def use(lucy, provider):
    async def use(tool, /, **arguments):
        provider.script(call(tool, **arguments))
        await lucy.send("Go.")
        return provider.turns[-1].results[-1]

    return use


async def block(lucy, name="human"):
    return (await lucy.agent()).deps.memory.core.blocks()[name]


async def test_the_built_in_tools_are_offered_under_their_memgpt_names(lucy, provider):
    await lucy.send("Hello.")
    assert {tool["function"]["name"] for tool in provider.turns[0].body["tools"]} == {
        *("core_memory_append", "core_memory_replace", "archive_lines"),
        *("archival_memory_insert", "archival_memory_search"),
        *("conversation_search", "retrieve_message", "pause_heartbeats", "send_message"),
        *("schedule", "tool_search", "use_tool"),
    }


async def test_a_core_edit_shows_at_once_and_reaches_the_head_when_idle(lucy, provider, clock, use):
    result = await use("core_memory_append", name="human", content="Keeps bees.")
    before, after = provider.turns
    assert "Keeps bees." in result
    assert after.messages[: len(before.messages)] == before.messages
    clock.advance(minutes=1)
    await lucy.settle()
    await lucy.send("Hello again.")
    assert "Keeps bees." in provider.turns[-1].system


async def test_replace_edits_a_block_and_every_version_is_kept(lucy, use):
    await use("core_memory_append", name="human", content="Likes tea.")
    await use("core_memory_append", name="human", content="Likes tea.")
    await use("core_memory_replace", name="human", old_content="tea", new_content="coffee")
    versions = (await lucy.agent()).deps.store.changes.of_block("human")[::-1]
    assert [version.text for version in versions] == ["", "Likes tea.", "Likes coffee."]


async def test_a_refused_edit_says_why_and_changes_nothing(lucy, use):
    await use("core_memory_append", name="human", content="Tea, more tea, and tea.")
    persona = await block(lucy, "persona")
    persona.read_only = True
    (await lucy.agent()).deps.memory.core.write(persona, "Fixed.", Cause("owner", "lock"))

    replace = {"name": "human", "new_content": "x"}
    assert "not 0 times" in await use("core_memory_replace", old_content="gin", **replace)
    assert "not 2 times" in await use("core_memory_replace", old_content="tea", **replace)
    assert "persona, human" in await use("core_memory_append", name="pets", content="x")
    assert "over its limit" in await use("core_memory_append", name="human", content="so " * 900)
    assert "has 1 lines" in await use("archive_lines", name="human", start=1, end=2)
    assert "read-only" in await use("archive_lines", name="persona", start=1, end=1)
    assert (await block(lucy)).text == "Tea, more tea, and tea."
    assert (await block(lucy, "persona")).text == "Fixed."
    assert (await lucy.status())["archived"] == 0


async def test_archive_lines_moves_text_from_core_memory_to_the_archive(lucy, use):
    await use("core_memory_append", name="human", content="Ann.\nOwned a red canoe.\nTall.")
    await use("archive_lines", name="human", start=2, end=2)
    assert (await block(lucy)).text == "Ann.\nTall."
    assert "Owned a red canoe." in await use("archival_memory_search", query="canoe")


async def test_notes_are_found_at_once_a_page_at_a_time(lucy, provider, use):
    provider.script([call("archival_memory_insert", content=f"Tulip bed {n}.") for n in range(7)])
    await lucy.send("Note the tulip beds.")
    first = await use("archival_memory_search", query="tulip")
    second = await use("archival_memory_search", query="tulip", page=2)
    assert "More on page 2" in first
    assert "Found 7" in first
    assert "Found 7; these are 6 to 7. No more match" in second
    assert "last page is 2" in await use("archival_memory_search", query="tulip", page=31)
    assert all((first + second).count(f"Tulip bed {n}.") == 1 for n in range(7))


@pytest.mark.meaning
async def test_a_search_lists_only_good_hits_and_says_when_there_are_none(lucy, use):
    books = ["I finished reading the novel Dune.", "Emma is my favourite book."]
    for text in (*books, "The boiler was serviced.", "Ana's train leaves at six."):
        await lucy.call("memory.add", text=text)
    await (await lucy.agent()).memory.index.settle()
    found = await use("archival_memory_search", query="books")
    assert all(book in found for book in books)
    assert found.endswith(
        "Found 2; these are 1 to 2. No more match, but other words may find more."
    )
    for tool in ("archival_memory_search", "conversation_search"):
        assert (await use(tool, query="tax on cryptocurrency")).startswith("Nothing found.")


async def test_a_search_with_too_many_hits_says_so(lucy, use):
    memory = (await lucy.agent()).memory
    for n in range(120):
        memory.keep("document", f"Tulip bed {n}.", searchable=True)
    assert "Found over 100; these are 1 to" in await use("archival_memory_search", query="tulip")
    assert "Narrow the search" in await use("archival_memory_search", query="tulip", page=20)


async def test_the_facts_about_a_subject_are_listed(lucy, use, clock):
    memory, cause = (await lucy.agent()).memory, Cause("lucy", "new")
    said = memory.keep_message("user", "Many things.")
    for subject, attribute, value in [
        *(("sister", "home", "Leeds"), ("sister", "name", "Ana"), ("ana", "job", "vet")),
        *(("user", "book", "Dune"), ("user", "allergy", "latex"), ("ben", "home", "Graz")),
    ]:
        fact = Fact(subject=subject, attribute=attribute, value=value, message_id=said.id)
        memory.archive.add_fact(fact, f"={value}=", clock(), cause)
    memory.archive.retire(memory.store.facts.current("sister", "home")[0].id, cause)
    for subject, values in {
        "Ana": ["Ana", "vet"],
        "my sister": ["Ana", "vet"],
        "me": ["Dune", "latex"],
        "books": ["Dune"],
        "allergies": ["latex"],
        "Zed": [],
    }.items():
        assert (await use("archival_memory_search", subject=subject)).split("=")[1::2] == values


async def test_the_conversation_is_searched_by_text_and_by_inclusive_dates(lucy, clock, use):
    days = []
    for text in ("I saw an otter.", "I saw a badger.", "I saw a stoat."):
        await lucy.send(text)
        days.append(f"{clock.now.astimezone():%Y-%m-%d}")
        clock.advance(days=1)
    assert "otter" in (await use("conversation_search", query="otter")).splitlines()[0]
    for query in (None, "saw"):
        found = await use("conversation_search", query=query, start_date=days[1], end_date=days[1])
        assert [animal in found for animal in ("otter", "badger", "stoat")] == [False, True, False]
    assert "YYYY-MM-DD" in await use("conversation_search", start_date="last week")
    assert "otter" in await use("conversation_search", start_date="0001-01-02")
    assert "Go." in await use("conversation_search", end_date="9999-12-31")


async def test_searches_never_find_searches(lucy, use):
    await use("conversation_search", query="xylophone")
    assert not any("xylophone" in text for text in await lucy.search("xylophone"))


async def test_a_message_is_retrieved_by_id_or_by_role_and_position(lucy, provider, use):
    provider.script("First answer.")
    await lucy.send("First question.")
    await lucy.send("Second question.")
    assert (await use("retrieve_message")).endswith("Second question.")
    assert (await use("retrieve_message", position=1)).endswith("First question.")
    assert (await use("retrieve_message", role="assistant", position=1)).endswith("First answer.")
    assert (await use("retrieve_message", id=1)).endswith("First question.")
    assert "no such message" in await use("retrieve_message", id=10**30)
    assert "1 pages" in await use("retrieve_message", id=1, page=2)


async def test_a_pause_is_bounded_and_zero_ends_it(lucy, use, provider):
    assert "minutes must be" in await use("pause_heartbeats", minutes=-1)
    for minutes, paused in ((30, True), (0, False)):
        provider.script(call("pause_heartbeats", minutes=minutes))
        await lucy.send("Go.")
        assert bool((await lucy.status())["paused_until"]) == paused


async def test_an_empty_message_is_not_sent(use):
    assert "empty" in await use("send_message", message=" ")
