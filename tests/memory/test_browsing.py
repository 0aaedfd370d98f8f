"""What the page asks of memory: browsing, correcting, merging, unsaved edits, reasons, uploads."""

import base64
from datetime import timedelta

import pytest

from tests.support.daemon import RpcError
from tests.support.facts import tell

pytestmark = pytest.mark.anyio


async def listed(lucy, kind, **params):
    return [
        item["text"] for item in (await lucy.call("memory.browse", kind=kind, **params))["items"]
    ]


async def paged(lucy, method, key, **params):
    found, after = [], None
    while True:
        page = await lucy.call(method, after=after, limit=2, **params)
        found += page[key]
        if not (after := page["next"]):
            return found


async def upload(lucy, name, text, **params):
    return await lucy.call("import.file", name=name, data=base64.b64encode(text).decode(), **params)


async def test_the_archive_is_paged_filtered_corrected_and_brought_back(lucy, clock, provider):
    people = [(name, "home", "São Paulo") for name in ("zoe", "ana", "vera", "bob")]
    await tell(lucy, "They all live in São Paulo.", *people)
    home, _ = await tell(lucy, "I live in Lisbon.", ("user", "home", "Lisbon"), ("user", "a", "*"))
    groups = await paged(lucy, "memory.groups", "groups", kind="fact", each=1)
    assert [(one["name"], one["count"]) for one in groups][:2] == [("user", 2), ("ana", 1)]
    assert [one["name"] for one in groups][2:] == ["bob", "vera", "zoe"]
    assert groups[1]["items"][0]["message"]["text"] == "They all live in São Paulo."
    assert await listed(lucy, "fact", matching="SAO ana") == ["ana's home: São Paulo"]
    assert await listed(lucy, "fact", matching="*") == ["user's a: *"]
    notes = [(await lucy.call("memory.add", text=f"Shelf {n}."))["item"] for n in "ABCDE"]
    assert [one["id"] for one in await paged(lucy, "memory.browse", "items", kind="note")] == notes[
        ::-1
    ]

    right = (await lucy.call("memory.correct", id=home, text="Braga"))["item"]
    hits = (await lucy.call("search", query="live in Lisbon", explain=True))["hits"]
    old = next(hit for hit in hits if hit["text"] == "I live in Lisbon.")
    assert old["changes"] == [{"was": "Lisbon", "now": "Braga"}]
    await lucy.send("Do I still live in Lisbon?")
    assert "Braga" in provider.turns[-1].text
    assert await listed(lucy, "fact", group="user", retired=True) == ["user's home: Lisbon"]
    await lucy.call("memory.restore", id=home)
    assert await listed(lucy, "fact", retired=True) == ["user's home: Braga"]
    assert (await lucy.call("forget", id=right, erase=True))["agents"][0]["items"] == 1

    [trip] = await tell(lucy, "I fly.", ("user", "flight", "soon"), ends=clock() + timedelta(1))
    moved = await lucy.call("memory.correct", id=trip, text=f"9 May {clock().year}")
    assert (await lucy.call("memory.get", id=moved["item"]))["ends"][5:10] in ("05-09", "05-10")

    second = (await lucy.call("memory.correct", id=notes[0], text="Drawer A."))["item"]
    third = (await lucy.call("memory.correct", id=second, text="Box A."))["item"]
    assert (await lucy.call("memory.history", item=third))["changes"][-1]["after"] == "Shelf A."
    await lucy.call("memory.restore", id=notes[0])
    assert await listed(lucy, "note", retired=True) == ["Box A.", "Drawer A."]
    with pytest.raises(RpcError, match="no longer current"):
        await lucy.call("memory.correct", id=third, text="Bag A.")


async def test_an_edit_merges_and_an_unsaved_one_loses_only_what_is_forgotten(lucy):
    await lucy.call("memory.set", block="human", text="Tall.\nKind.")
    edit = {"block": "human", "expected": "Tall.", "merge": True}
    assert (await lucy.call("memory.set", text="Short.", **edit))["after"] == "Short.\nKind."
    with pytest.raises(RpcError, match="a line that you changed too"):
        await lucy.call("memory.set", text="Huge.", **edit)

    typed = {"block": "human", "base": "Short.\nKind.", "erasures": 0}
    text = "Short.\nKind.\nLives on Elm Street.\nLikes tea."
    await lucy.call("memory.keep_edit", text=text, **typed)
    done = await lucy.call("forget", text="elm street", erase=True)
    lines = [{"place": "unsaved edit of human", "text": "Lives on Elm Street."}]
    assert (done["agents"][0]["lines"], done["traces"]) == (lines, [])
    late = await lucy.call("memory.keep_edit", text=f"{text} Rows.", **typed)
    assert late["edit"]["text"] == "Short.\nKind.\nLikes tea. Rows."
    lucy.daemon.transfers.clear()  # as after a restart
    assert await lucy.call("memory.keep_edit", text=text, **typed) == late


async def test_reasons_are_true_and_every_word_that_is_there_is_found(lucy):
    await lucy.call("memory.add", text="The boilers were serviced by Kumquat.")
    said = ["Where is the spare key?", "Under the pot.", "東京に行きます。"]
    items = [{"fingerprint": t, "text": t, "thread": "t", "speaker": t[0]} for t in said]
    await lucy.call("import", items=items)

    async def search(query):
        return (await lucy.call("search", query=query, explain=True, only_matches=True))["hits"]

    [note] = await search("boiler service")
    assert note["reasons"][0] == "It has “boilers” and “serviced”."
    assert all("meaning" in reason for reason in note["reasons"][1:])
    assert not {"nearby", "passage", "passage_best", "previous", "role"} & set(note["signals"])
    assert sum(note["signals"].values()) == pytest.approx(note["score"])
    assert [hit["marks"] for hit in await search("zebra quantum flux velvet kumquat")] == [
        ["Kumquat"]
    ]
    assert await search("zebra quantum") == []
    assert (await search("東京"))[0]["reasons"][0] == "It has “東京”."
    answer = next(hit for hit in await search("spare key") if hit["text"] == said[1])
    assert "The messages around it are on the subject." in answer["reasons"]
    around = await lucy.call("memory.around", id=answer["id"], earlier=1, later=0)
    assert [item["text"] for item in around["items"]] == said[:2]
    assert (around["earlier"], around["later"]) == (False, True)


@pytest.mark.slow
async def test_an_uploaded_file_replaces_another_only_on_request(lucy):
    assert (await upload(lucy, "bread.md", b"Bake for an hour."))["passages"] == 1
    source = "uploaded/bread.md"
    assert await upload(lucy, "bread.md", b"Knead.") == {"source": source, "exists": True}
    other = await upload(lucy, "bread.md", b"Knead.", replace=False)
    assert other["source"] == "uploaded/bread (2).md"
    [passage] = (await lucy.call("memory.browse", kind="document", group=source))["items"]
    await lucy.call("memory.correct", id=passage["id"], text="Bake for two hours.")
    assert (await upload(lucy, "bread.md", b"Bake for an hour."))["known"] == 1
    for retired, left in ((True, []), (False, ["Bake for two hours."])):
        await lucy.call("memory.retire_document", source=source, retired=retired)
        assert await listed(lucy, "document", group=source) == left
    assert (await upload(lucy, "bread.md", b"Steam it.", replace=True))["removed"] == 2

    await upload(lucy, "talk.jsonl", b'{"speaker": "Ana", "text": "Hello."}')
    groups = (await lucy.call("memory.groups", kind="document"))["groups"]
    assert [one["name"][9:] for one in groups] == ["bread (2).md", "bread.md", "talk.jsonl"]
    agent = b'{"core_memory": [{"label": "human", "value": "Keeps bees."}], "messages": []}'
    assert (await upload(lucy, "old.af", agent))["blocks"] == 1
    with pytest.raises(RpcError, match=r"bad.jsonl: line 2: not JSON .* Nothing was stored"):
        await upload(lucy, "bad.jsonl", b'{"speaker": "Ana", "text": "Hi."}\n{')


async def test_a_corrected_passage_keeps_its_place(lucy):
    texts = [f"Bed {name} gets the morning sun." for name in "ABCDE"]
    items = [
        {"fingerprint": f"v1:{n}", "kind": "document", "text": text, "thread": "g", "source": "g"}
        for n, text in enumerate(texts)
    ]
    await lucy.call("import", items=items)

    async def passages():
        return await paged(lucy, "memory.browse", "items", kind="document", group="g")

    ids = first = [one["id"] for one in await passages()]
    for at, text in ((3, "Bed D is shady."), (1, "Bed B is wet."), (1, "Bed B is dry.")):
        await lucy.call("memory.correct", id=ids[at], text=text)
        texts[at] = text
        assert [one["text"] for one in await passages()] == texts
        ids = [one["id"] for one in await passages()]
    around = await lucy.call("memory.around", id=ids[1], earlier=2, later=2)
    assert [one["text"] for one in around["items"]] == texts[:4]
    assert (around["earlier"], around["later"]) == (False, True)
    await lucy.call("memory.restore", id=first[1])
    assert [one["id"] for one in await passages()] == [*first[:3], *ids[3:]]
