"""Imports, exports and stray copies neither outlive forgetting nor undo it."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from threading import Event

import anyio
import pytest

from lucy.store.sqlite.erasure import Erasure
from tests.support.daemon import RpcError, until
from tests.support.traces import files_holding

pytestmark = pytest.mark.anyio

NO_TRACE = "no trace is left"
SECRET = "Wrenfield"
FILES = {
    "diary.md": f"It rained all day long. We slept at {SECRET}.\n\nThe boat was late again.",
    "talk.jsonl": "\n".join(
        json.dumps({"speaker": "Ana", "text": text})
        for text in (f"It rained all day long. We slept at {SECRET}.", f"{SECRET}!", "Yes.")
    ),
    "agent.af": json.dumps(
        {"core_memory": [{"label": "human", "value": f"It rained all day long. Likes {SECRET}."}]}
    ),
}


@pytest.mark.parametrize("name", FILES)
async def test_a_forgotten_text_returns_with_its_file_only_on_request(
    start, home, run, tmp_path, name
):
    (path := tmp_path / name).write_text(FILES[name])
    async with start() as lucy:
        await run("import", path)
        assert NO_TRACE in await run("forget", SECRET, "--yes")
    async with start() as lucy:
        (moved := tmp_path / f"moved-{name}").write_text(FILES[name].replace("boat", "bus"))
        for file in (path, moved):
            assert "--forgotten" in await run("import", file)
        assert files_holding(home, SECRET) == []
        assert files_holding(home, "It rained all day long.")

        await run("import", "--forgotten", path)
        assert any(SECRET in hit for hit in await lucy.search(SECRET))
        assert "--forgotten" not in await run("import", path)


async def test_another_file_may_mention_a_forgotten_word(lucy, run, tmp_path):
    for name, text in (("a.md", "My hat is red."), ("b.md", "Wear a hat in the sun.")):
        await run("forget", "hat", "--yes")
        (tmp_path / name).write_text(text)
        await run("import", tmp_path / name)
    assert await lucy.search("hat") == ["Wear a hat in the sun."]


@pytest.mark.parametrize("name", ["diary.md", "talk.jsonl"])
async def test_a_forgotten_source_stays_so_in_an_export_and_under_another_name(
    lucy, run, tmp_path, name
):
    (path := tmp_path / name).write_text(FILES[name])
    await run("import", path)
    assert NO_TRACE in await run("forget", "--source", path, "--yes")
    await run("export", export := tmp_path / "all.jsonl")
    assert name not in export.read_text()
    await run("import", "--agent", "copy", export)
    (moved := tmp_path / f"moved-{name}").write_text(FILES[name])
    path.write_text(FILES[name].replace("rained", "snowed"))
    assert (await run("import", "--agent", "copy", path, moved)).count("--forgotten") == 2
    assert (await lucy.status(agent="copy"))["archived"] == 0
    assert await lucy.search("rained snowed", agent="copy") == []


async def test_a_source_takes_the_core_blocks_that_it_filled(lucy, run, tmp_path):
    (path := tmp_path / "agent.af").write_text(FILES["agent.af"])
    await run("import", path)
    text = (await lucy.call("memory.blocks"))["blocks"][1]["text"]
    await lucy.call("memory.set", block="human", text=f"{text}\nKeeps bees.")
    await run("forget", "--source", path, "--yes")
    assert "--forgotten" in await run("import", path)
    assert (await lucy.call("memory.blocks"))["blocks"][1]["text"] == "Keeps bees."
    assert files_holding(lucy.home, SECRET) == files_holding(lucy.home, "agent.af") == []


async def test_a_file_that_moved_is_kept_in_its_new_place(lucy, run, tmp_path):
    (old := tmp_path / "old.md").write_text(FILES["diary.md"])
    await run("import", old)
    await run("import", new := old.rename(tmp_path / "new.md"))
    await run("forget", "--source", old, "--yes")
    new.write_text(f"{FILES['diary.md']}\n\n# Later\n\nSun.")
    await run("import", new)
    assert f"new\n\n{FILES['diary.md']}" in await lucy.search(SECRET)


async def test_a_passage_is_not_kept_for_its_files_name_alone(lucy, run, tmp_path):
    (path := tmp_path / "codes.md").write_text(f"We slept at {SECRET}.")
    await run("import", path)
    await run("forget", SECRET, "--yes")
    await run("import", path.rename(tmp_path / "inns.md"))
    assert (await lucy.status())["archived"] == 0


@pytest.mark.parametrize("target", [{"text": "12 Wrenfield Quay"}, {"source": "/diaries"}])
async def test_a_running_import_leaves_out_what_is_forgotten_meanwhile(lucy, target):
    texts = [
        "It rained.",
        "We ate. We slept at 12",
        "Wrenfield Quay. We left.",
        "12 Wrenfield Quay!",
    ]
    items = [
        {"kind": "document", "fingerprint": str(number), "text": text}
        | dict.fromkeys(("source", "thread"), f"/diaries/{number > 0}.md")
        for number, text in enumerate(texts)
    ]
    await lucy.call("import", items=items[:1])
    await lucy.call("forget", erase=True, **target)
    for running_for in (None, 0):  # the second time it is a new import
        first = await lucy.call("import", items=items[1:2], after=items[2], running_for=running_for)
        rest = await lucy.call("import", items=items[2:], before=items[1], running_for=running_for)
        assert (first["forgotten"], rest["forgotten"]) == (1, 2)
    assert files_holding(lucy.home, SECRET) == []
    left = (await lucy.call("memory.list", kinds=["document"]))["items"]
    kept = ["We left.", "We ate.", "It rained."] if "text" in target else []
    assert [item["text"] for item in left] == kept


async def test_what_a_restore_moved_aside_forgets_too_and_is_deleted_too(
    start, home, run, tmp_path
):
    async with start() as lucy:
        await lucy.send("Hello.")
        await run("backup", backup := tmp_path / "backup.tar.gz")
        await lucy.send(f"We slept at {SECRET}. The boat was late.")
        await lucy.call("import", items=[{"fingerprint": "1", "text": SECRET, "kind": "document"}])
        await lucy.send("I keep quokkas.", agent="ann")
        await run("backup", "--agent", "ann", ann := tmp_path / "ann.tar.gz")
    await run("restore", "--replace", backup)
    for _ in range(2):
        await run("restore", "--replace", ann)
    for broken in (home.restoring / "home/agents/main", home.replaced / "damaged/main"):
        broken.mkdir(parents=True)
        (broken / "agent.db").write_text(f"rubbish {SECRET} " * 1000)
    async with start() as lucy:
        await until(lambda: not home.restoring.exists())
        printed = await run("forget", SECRET, "--yes")
        assert "The copy in replaced/" in printed and NO_TRACE in printed
        assert files_holding(home, SECRET) == []
        assert files_holding(home, "The boat was late.") == ["agent.db"]
        await lucy.call("agents.delete", agent="ann")
        assert files_holding(home, "quokkas") == []


async def test_an_export_whose_reader_has_stalled_is_ended(lucy):
    await lucy.send(f"We slept at {SECRET}.")
    memory = (await lucy.agent()).deps.memory
    for _ in range(12):
        memory.keep("thought", "x" * 250_000)
    async with lucy.connect() as wire:
        await wire.call("export")
        await wire._read()
        assert (await lucy.call("forget", text=SECRET, erase=True))["traces"] == []
        assert await lucy.send("Still there?") == ["OK."]
        while "text" in wire.events[-1]:
            await wire._read()
    assert "Export again" in wire.events[-1]["problem"]


async def test_another_programs_read_delays_only_the_scrub(lucy, clock, monkeypatch):
    monkeypatch.setattr("lucy.service.methods.forgetting._PATIENCE", 0)
    await lucy.send(f"We slept at {SECRET}.")
    with closing(sqlite3.connect(lucy.home.agent("main") / "agent.db")) as reader:
        reader.executescript("BEGIN; SELECT * FROM record")
        with pytest.raises(RpcError, match=r"not yet from every file\. Another program"):
            await lucy.call("forget", text=SECRET, erase=True)
        assert await lucy.send("Still there?") == ["OK."]
        clock.advance(minutes=1)
        await lucy.settle()
        agent = await lucy.agent()
        assert agent.next_wake()
    while agent.deps.store.state().scrubbing:  # a try may have been under way as the reader left
        clock.advance(minutes=1)
        await lucy.settle()
        await anyio.sleep(0.1)
    assert files_holding(lucy.home, SECRET) == []


async def test_other_agents_answer_while_a_database_is_rewritten(lucy, monkeypatch):
    began, go_on, scrub = Event(), Event(), Erasure.scrub

    def slowly(erasure, patience):
        with closing(erasure._db.connect()) as connection:
            connection.execute("BEGIN IMMEDIATE")
            began.set()
            assert go_on.wait(100)
        scrub(erasure, patience)

    monkeypatch.setattr(Erasure, "scrub", slowly)
    await lucy.send(SECRET)
    async with lucy.connect() as forgetting, lucy.connect() as talking:
        await forgetting.write("forget", text=SECRET, erase=True)
        await until(began.is_set)
        await talking.write("send", text="And you?")
        await anyio.sleep(0.01)
        assert await lucy.send("Hello.", agent="other") == ["OK."]
        go_on.set()
        assert (await forgetting.result())["traces"] == []
        assert (await talking.result())["replies"] == ["OK."]


async def test_every_place_that_may_still_hold_it_is_named(lucy, run, tmp_path):
    await lucy.send("Ask Niamh O'Keeffe.")
    await lucy.send("Ask **Niamh** O’Keeffe.", agent="other")
    (workspace := lucy.home.agent("main") / "workspace").mkdir()
    (workspace / "wide.txt").write_text("NIAMH\nO’KEEFFE", encoding="utf-16")
    (workspace / "niamh_o'keeffe.png").write_bytes(b"\0")
    (workspace / "notes.gz").write_bytes(gzip.compress(b"Niamh O'Keeffe " * 9))
    (workspace / "elsewhere").symlink_to(tmp_path)
    (tmp_path / "not ours.txt").write_text("Niamh O'Keeffe")

    done = await lucy.call("forget", text="Niamh O'Keeffe", erase=True)
    assert [Path(path).name for path in done["traces"]] == [
        "niamh_o'keeffe.png",
        "wide.txt",
        "agent.db",
    ]
    assert done["unsearched"] == ["agents/main/workspace/notes.gz"]
    for name in ("wide.txt", "niamh_o'keeffe.png"):
        (workspace / name).unlink()
    printed = await run("forget", "Niamh O'Keeffe", "--all-agents", "--yes")
    assert "could not be searched" in printed and NO_TRACE not in printed
