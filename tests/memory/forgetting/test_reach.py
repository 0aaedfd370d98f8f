"""Forgetting takes the right things, and all of them."""

import json
import re

import pytest

from lucy.importers import read
from tests.support.daemon import RpcError
from tests.support.provider import Fail, Reply, call
from tests.support.traces import files_holding

pytestmark = pytest.mark.anyio

NO_TRACE = "no trace is left"


async def said(lucy):
    items = (await lucy.call("conversation", limit=200))["items"]
    return [item["text"] for item in items if item["kind"] == "message"]


async def archive(lucy, kind):
    return [item["text"] for item in (await lucy.call("memory.list", kinds=[kind]))["items"]][::-1]


async def human(lucy):
    return (await lucy.call("memory.blocks"))["blocks"][1]["text"]


def remember(content):
    return call("core_memory_append", name="human", content=content)


async def test_a_word_is_matched_whole_and_its_parts_are_listed(lucy, run):
    for text in ("I like figs.", "Hats suit me.", "My hat is red."):
        await lucy.send(text)
    printed = await run("forget", "hat", "--yes")
    assert await said(lucy) == ["I like figs.", "OK.", "Hats suit me.", "OK."]
    assert "--parts" in printed and "Hats suit me." in printed
    assert NO_TRACE not in printed
    await run("forget", "hats", "--yes")
    await lucy.send("Portofino was hot.")
    await run("forget", "porto", "--parts", "--yes")
    assert await said(lucy) == ["I like figs.", "OK."]


async def test_lucys_own_labels_and_framing_match_nothing(lucy, provider, clock, run, tmp_path):
    (tmp_path / "Ottilie").mkdir()
    (tmp_path / "Ottilie/bread.md").write_text("Bake for an hour.")
    await run("import", tmp_path)
    provider.script(call("archival_memory_search", query="bake"), "An hour.")
    await lucy.send("How long?", id="7c1e-4711-a9")
    clock.advance(hours=2)
    await lucy.send("Thank you.")
    for text in ("chat", "user", "4711", "query", "search", str(clock().year), "line", "Mar"):
        assert (await lucy.call("forget", text=text))["agents"] == [], text

    printed = await run("forget", "Ottilie", "--yes")
    assert await archive(lucy, "document") == ["bread\n\nBake for an hour."]
    assert "Ottilie/bread.md" in printed and NO_TRACE not in printed
    await run("forget", "--source", tmp_path / "Ottilie", "--yes")
    assert files_holding(lucy.home, "Ottilie") == []


async def test_a_speaker_loses_the_name_and_keeps_what_they_said(lucy):
    item = {
        "fingerprint": "1",
        "text": "Ship on Monday.",
        "speaker": "Ottilie",
        "thread": "Ottilie",
    }
    await lucy.call("import", items=[item])
    assert (await lucy.call("forget", text="ottilie", erase=True))["traces"] == []
    [hit] = (await lucy.call("search", query="ship"))["hits"]
    assert (hit["speaker"], hit["text"]) == ("someone", "Ship on Monday.")


async def test_one_word_of_a_message_takes_its_sentence_and_what_rests_on_it(
    start, home, provider, clock
):
    things = "dog cat boat horse cello parrot tractor bakery sister coach tailor doctor"
    names = "Rex Miso Gull Star Bruno Polly Olga Crust Ana Ted Luigi Patel"
    facts = dict(zip(things.split(), names.split(), strict=True))
    kept = [f"My {thing} is called {name}." for thing, name in facts.items()]
    secret = "I take Zolpraxin for my insomnia."
    candidates = facts | {"medicine": "Zolpraxin", "condition": "insomnia"}
    provider.aside = json.dumps([{"attribute": a, "value": v} for a, v in candidates.items()])
    provider.script(
        [remember("Has a dog, Rex. Suffers from insomnia."), remember("Dozes badly.")],
        "Rex is a fine name for a dog. Sorry about the insomnia.",
    )
    async with start(background__facts=True) as lucy:
        await lucy.send(" ".join([*kept[:6], secret, *kept[6:]]))
        clock.advance(minutes=1)
        await lucy.settle()
        assert len(await archive(lucy, "fact")) == 14

        done = await lucy.call("forget", text="zolpraxin", erase=True)

        assert await said(lucy) == [" ".join(kept), "Rex is a fine name for a dog."]
        assert [fact.split()[-1] for fact in await archive(lucy, "fact")] == names.split()
        assert await human(lucy) == "Has a dog, Rex.\nDozes badly."
        assert [one["text"] for one in done["left"]["first_doubtful"]] == ["Dozes badly."]
        assert files_holding(home, "insomnia") == done["traces"] == []
        assert " ".join(kept) in await lucy.search("tractor")
        await lucy.send("Still there?")
        assert " ".join(kept) in provider.turns[-1].text
        assert not provider.refusals


async def test_an_address_that_an_import_cut_in_two_is_erased(lucy, run, tmp_path):
    path = tmp_path / "walk.md"
    path.write_text(
        f"# Walks\n\n{'We left early. ' * 20}{'on ' * 128}to 12 Wrenfield Quayside {'on ' * 100}"
        f"again. {'We ate well. ' * 120}\n\nShe lives at 12 **Wrenfield** Quayside."
    )
    passages = [item["text"] for item in read(path).items]
    assert passages[0].endswith("Wrenfield") and "Quayside" in passages[1]
    await run("import", path)
    assert NO_TRACE in await run("forget", "12 Wrenfield Quayside", "--yes")
    assert files_holding(lucy.home, "Wrenfield") == files_holding(lucy.home, "Quayside") == []
    path.write_text(path.read_text().replace("We left early. ", "We left early. So. ", 1))
    await run("import", path)
    assert files_holding(lucy.home, "Wrenfield") == files_holding(lucy.home, "Quayside") == []
    left = " ".join(await archive(lucy, "document"))
    assert (left.count("We left early."), left.count("We ate well.")) == (20, 120)


async def test_a_wrapped_sentence_outlives_its_neighbour_and_can_go_later(lucy, run, tmp_path):
    lease = tmp_path / "lease.txt"
    text = "The flat is rented from old Halloran, month by month. The alarm is\nset by marzipan."
    lease.write_text(text)
    await run("import", lease)
    assert NO_TRACE in await run("forget", "Halloran", "--yes")
    lease.write_text(f"{text} Bins go out.")
    await run("import", lease)
    assert await archive(lucy, "document") == [
        "lease\n\nThe alarm is set by marzipan. Bins go out."
    ]
    await run("forget", "marzipan", "--yes")
    lease.write_text(f"{text} Bins stay in.")
    await run("import", lease)
    assert await archive(lucy, "document") == ["lease\n\nBins stay in."]


@pytest.mark.parametrize("way", ["recalled", "searched", "recalled, then changed"])
async def test_a_source_is_followed_into_the_turns_that_were_shown_it(
    start, home, provider, run, tmp_path, way
):
    diary = tmp_path / "diary.md"
    diary.write_text("The code of the safe is 48213. The spare key lies under the geranium.")
    async with start(memory__auto_recall=way != "searched") as lucy:
        await run("import", diary)
        looking = [call("archival_memory_search", query="safe")] * (way == "searched")
        provider.script(*looking, "It is 48213. Shall I bake something?")
        await lucy.send("What is the code of the safe?")
        assert "geranium" in provider.turns[-1].text
        provider.script(
            [remember("Opens the strongbox with 48213."), remember("Hides a key by a geranium.")],
            remember("Uses a flowerpot as a cache."),
            remember("Likes figs."),
            "Done.",
        )
        await lucy.send("Note all that down, and that I like figs.")
        if way == "recalled, then changed":
            diary.write_text(f"{diary.read_text()} It rained.")
            await run("import", diary)

        printed = await run("forget", "--source", diary, "--yes")

        assert files_holding(home, "48213") == files_holding(home, "geranium") == []
        assert await human(lucy) == "Uses a flowerpot as a cache.\nLikes figs."
        assert "block human: Uses a flowerpot" in printed and NO_TRACE not in printed
        assert (await said(lucy))[:2] == [
            "What is the code of the safe?",
            "Shall I bake something?",
        ]
        await lucy.send("What is the code of the safe?")
        assert not provider.refusals


async def test_what_later_messages_explain_is_not_doubtful(lucy, provider):
    turns = {
        "Hello. My locker code is 48213.": ["Got it, I will keep that in mind."],
        "I never eat meat or fish.": [remember("Is vegetarian."), "Noted."],
        "My daughter Bea plays the oboe.": ["How lovely."],
        "What should I cook?": [remember("Has a daughter, Bea."), "Try a risotto."],
        "Write down what I said first.": [remember("Has a secret for the gym."), "Done."],
    }
    for text, answers in turns.items():
        provider.script(*answers)
        await lucy.send(text)
    left = (await lucy.call("forget", text="48213"))["left"]
    assert [one["text"] for one in left["first_doubtful"]] == ["Has a secret for the gym."]


async def test_doubtful_sentences_go_on_request(lucy, provider, run):
    await lucy.send("My password is swordfish.")
    provider.script(remember("Logs in with the name of a sea creature."), "It is swordfish.")
    await lucy.send("What is my password?")
    assert NO_TRACE in await run("forget", "--id", 1, "--doubtful", "--yes")
    assert (await human(lucy), await said(lucy)) == ("", ["What is my password?"])


async def test_a_note_takes_the_call_that_saved_it_and_a_message_no_earlier_reply(lucy, provider):
    provider.script("Take care!", call("archival_memory_insert", content="Fears Quillon."), "OK.")
    for text in ("Bye.", "Note my fear.", "Take care!"):
        await lucy.send(text)
    [note] = (await lucy.call("memory.list", kinds=["note"]))["items"]
    assert (await lucy.call("forget", id=note["id"], erase=True))["traces"] == []
    last = (await lucy.call("conversation"))["items"][-2]
    await lucy.call("forget", id=last["id"], erase=True)
    assert await said(lucy) == ["Bye.", "Take care!", "Note my fear.", "OK."]


async def test_what_the_agent_knew_from_elsewhere_stays(lucy, provider):
    await lucy.send("My sister Ana lives in Porto.")
    await lucy.send("Ana flew to Porto with Quillon on Friday.")
    replies = ["Ana lives in Porto.", "Friday is a good day to book.", "Porto is in Portugal."]
    provider.script(*replies)
    for text in ("Where is my sister?", "When should I buy tickets?", "Name a city."):
        await lucy.send(text)
    done = await lucy.call("forget", text="Quillon", erase=True)
    assert (await said(lucy))[3::2] == replies
    assert done["left"]["doubtful"] == 0


async def test_a_persons_own_repetition_is_listed_and_stays(lucy, run):
    await lucy.send("The gate code is 48213.")
    await lucy.send("Tell the plumber that 48213 opens the gate.")
    printed = await run("forget", "--id", 1, "--yes")
    assert "message: Tell the plumber" in printed and NO_TRACE not in printed
    assert "Tell the plumber that 48213 opens the gate." in await said(lucy)


async def test_lines_that_an_erased_turn_only_moved_or_extended_stay(lucy, provider):
    await lucy.call("memory.set", block="human", text="Keeps bees.\nRows on Sundays.")
    provider.script(
        call("archive_lines", name="human", start=2, end=2),
        call("core_memory_replace", name="human", old_content="bees.", new_content="bees. Odd."),
        "OK.",
    )
    await lucy.send("I am Quillon.")
    await lucy.call("forget", text="Quillon", erase=True)
    assert (await human(lucy), await archive(lucy, "note")) == ("Keeps bees.", ["Rows on Sundays."])


async def test_a_waiting_message_and_a_schedule_keep_their_other_sentences(lucy, provider):
    await lucy.call("schedule.add", when="in 2 days", text="Ring Quillon. Buy milk.")
    provider.outage = Fail(401)
    for text in ("Quillon called. Water the roses.", "Feed the cat. Quillon left."):
        with pytest.raises(RpcError):
            await lucy.send(text)
    assert (await lucy.call("forget", text="Quillon", erase=True))["traces"] == []
    provider.outage = None
    await lucy.send("Back?")
    assert await said(lucy) == ["Water the roses.", "Feed the cat.", "Back?", "OK."]
    assert (await lucy.call("schedule.list"))["schedules"][0]["text"] == "Buy milk."


async def test_an_excerpt_or_a_quotation_that_cut_the_text_short_loses_it_too(
    start, home, provider
):
    async with start(window=4096) as lucy:
        await lucy.send(f"We met. {'la ' * 600}{'Wrenfield Quayside ' * 900}ends. We parted.")
        provider.script(call("conversation_search", query="Wrenfield"), Reply("Found."))
        await lucy.send("Look for it.")
        await lucy.call("forget", text="Wrenfield Quayside", erase=True)
        assert files_holding(home, "Quays") == []
        assert (await said(lucy))[0] == "We met. We parted."


async def test_the_summary_is_rebuilt_from_dated_messages(start, provider, clock):
    async with start(window=4096) as lucy:
        days = []
        for text in ("Quillon called.", "The operation is tomorrow.", "It went well."):
            await lucy.send(text)
            days.append(f"{clock().astimezone():%-d %b %Y}")
            clock.advance(days=3)
        while not (await lucy.agent()).deps.store.state().summary:
            await lucy.send("The weather is much as it was. " * 40)
        await lucy.call("forget", text="Quillon", erase=True)
        provider.requests.clear()
        clock.advance(minutes=1)
        await lucy.settle()
    told = provider.asides[0].last
    assert re.search(rf"{days[1]} .*\nThe operation is tomorrow", told)
    assert re.search(rf"{days[2]} .*\nIt went well", told)


async def test_the_chat_command_is_never_taken_as_a_message(lucy):
    with pytest.raises(RpcError, match="lucy forget"):
        await lucy.send("/forget Quillon")
    assert await said(lucy) == []
