import json
import sys
from contextlib import closing

import anyio
import pytest
from sqlmodel import SQLModel

from lucy.errors import LucyError
from lucy.importers import read
from lucy.memory.cause import Cause
from lucy.store.rows import Fact
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.transfer import DERIVED, EXPORTED, export_lines
from tests.support.provider import call

pytestmark = pytest.mark.anyio


async def run(*arguments, code=0):
    command = [sys.executable, "-m", "lucy", *map(str, arguments)]
    done = await anyio.run_process(command, check=False)
    printed = (done.stdout + done.stderr).decode()
    assert done.returncode == code, printed
    assert "Traceback" not in printed
    return printed


async def test_a_changed_document_replaces_itself_even_after_an_interruption(lucy, tmp_path):
    path = tmp_path / "key.md"
    path.write_text("The key is under the fern.")
    assert "1 passage added" in await run("import", tmp_path)
    path.write_text("The key is in the shed.")
    await lucy.call("import", items=read(path).items)
    assert len(await lucy.search("key")) == 2
    assert "1 already known, 1 outdated removed" in await run("import", path)
    [hit] = (await lucy.call("search", query="key"))["hits"]
    assert (hit["text"], hit["source"]) == ("The key is in the shed.", str(path.resolve()))


async def test_a_chat_replaces_the_passages_that_it_once_was(lucy, tmp_path):
    path = tmp_path / "chat.txt"
    path.write_text("Ana: The café is shut.")
    await lucy.call("import", items=read(path).items)
    path.write_text("01/02/24, 09:30 - Ana: The café is shut.", "cp1252")
    assert "--date-order" in await run("import", path, "--encoding", "cp1252", code=1)
    printed = await run("import", path, "--encoding", "cp1252", "--date-order", "dmy")
    assert "1 message added, 1 outdated removed" in printed
    assert await lucy.search("shut") == ["The café is shut."]


async def test_letta_blocks_fill_core_memory_once_and_never_overwrite_an_edit(lucy, tmp_path):
    values = {"human": "Ana.", "persona": "I am Sam.", "lore": "Quinces ripen late. " * 400}
    blocks = [{"label": label, "value": value} for label, value in values.items()]
    path = tmp_path / "sam.af"
    path.write_text(json.dumps({"agents": [{"name": "Sam"}], "blocks": blocks}))
    assert "do not fit core memory: lore" in await run("import", path)
    await lucy.call("memory.set", block="human", text="Ana, of Porto.")
    assert "0 passages added" in await run("import", path)
    core = {block["name"]: block["text"] for block in (await lucy.call("memory.blocks"))["blocks"]}
    assert core == {"persona": "I am Sam.", "human": "Ana, of Porto."}
    assert await lucy.search("quinces")
    assert await lucy.call("internal.import.block", name="human", text="Bo.") == {
        "outcome": "taken"
    }


async def test_only_what_people_said_is_queued_for_facts_and_only_on_request(lucy):
    kinds = [{"role": "user"}, {"role": "assistant"}, {"kind": "document"}]
    items = [{"fingerprint": str(n), "text": f"Text {n}."} | kind for n, kind in enumerate(kinds)]
    await lucy.call("import", items=[{"fingerprint": "x", "text": "Unasked."}])
    await lucy.call("import", items=items, facts=True)
    assert [r.text for r in (await lucy.agent()).deps.store.facts.unread(9)] == ["Text 0."]


async def test_without_an_embedder_all_is_stored_and_found_by_keyword(lucy, tmp_path, monkeypatch):
    async def fail(*_, **__):
        raise LucyError("The embedder is away.")

    monkeypatch.setattr((await lucy.agent()).deps.memory.index.embedder, "embed", fail)
    path = tmp_path / "talk.jsonl"
    rows = ({"speaker": "Ana", "text": f"Crate {n}."} for n in range(150))
    path.write_text("\n".join(map(json.dumps, rows)))
    assert (await run("import", path)).count("only keyword search") == 1
    assert "Crate 149." in await lucy.search("crate 149")


async def test_an_export_comes_back_identically_and_only_once(lucy, provider, tmp_path):
    provider.script(call("core_memory_append", name="human", content="Likes figs."), "Noted.")
    await lucy.send("I like figs. 字\u2028")
    memory = (await lucy.agent()).deps.memory
    for value, earlier in (("figs", False), ("plums", True)):
        old = memory.store.facts.current("user", "likes")[0] if earlier else None
        fact = Fact(subject="user", attribute="likes", value=value, message_id=1)
        memory.archive.add_fact(fact, f"Likes {value}.", memory.clock(), Cause("lucy", "said"), old)
    memory.drop([memory.keep("note", "Gone.").id])
    first, second = tmp_path / "first.txt", tmp_path / "second.jsonl"
    await run("export", first)
    assert first.stat().st_mode & 0o777 == 0o600
    await lucy.call(
        "internal.restore.begin", agent="copy", version=1, last_ids={}
    )  # and is interrupted
    assert "restored" in await run("import", "--agent", "copy", first)
    assert "nothing added" in await run("import", "--agent", "copy", first)
    await run("export", "--agent", "copy", second)
    assert first.read_bytes() == second.read_bytes()
    assert await lucy.search("figs", agent="copy") == await lucy.search("figs")
    assert not list(lucy.home.agent("copy").glob("restoring/*"))
    provider.script("Still here.")
    assert await lucy.send("Hello?", agent="copy") == ["Still here."]


async def test_an_export_that_cannot_be_restored_changes_nothing(lucy, tmp_path):
    await lucy.call("memory.add", text="A note.")
    await lucy.call("memory.add", text="Another.", agent="used")
    path = tmp_path / "a.jsonl"
    lines = list(export_lines((await lucy.agent()).deps.store.database))
    for agent, text, cause in [
        ("used", "".join(lines), "--agent NEW"),
        ("new", "".join(lines[:-1]), "cut short"),
        ("new", "".join(lines).replace('"A note."', "null"), "line 5: record.text"),
        ("new", "".join(lines).replace('"record_id": 1', '"record_id": 7'), "FOREIGN KEY"),
    ]:
        path.write_text(text)
        assert cause in await run("import", "--agent", agent, path, code=1)
    assert (await lucy.status(agent="new"))["archived"] == 0


def test_an_export_is_a_snapshot(tmp_path):
    store = AgentStore(tmp_path)
    lines = export_lines(store.database)
    next(lines)
    store.set_state(summary="Written meanwhile.")
    assert "meanwhile" not in "".join(lines)
    store.close()


def test_every_table_is_exported_whole_or_declared_derived(tmp_path):
    store = AgentStore(tmp_path)
    exported = {model.__tablename__ for model in EXPORTED}
    with closing(store.database.connect()) as db:
        query = "SELECT name FROM pragma_table_list WHERE type != 'shadow'"
        names = {name for (name,) in db.execute(query) if not name.startswith("sqlite_")}
        assert names == exported | set(DERIVED)
        for name in exported:
            columns = {row[1] for row in db.execute(f'PRAGMA table_info("{name}")')}
            assert columns == set(SQLModel.metadata.tables[name].columns.keys())
    store.close()
