import gzip
import io
import json
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
import tarfile
from contextlib import closing
from itertools import count
from pathlib import Path

import anyio
import pytest
from click.testing import CliRunner

from lucy.cli import lucy as command
from lucy.clock import system_clock
from lucy.errors import LucyError
from lucy.home import Home
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.home import HomeStore
from lucy.store.sqlite.ledger import Charge
from tests.cli.conftest import Shell
from tests.support.daemon import RpcError, incoming, running, until
from tests.support.provider import Fail, call

pytestmark = pytest.mark.anyio


def run(home, *arguments, **env):
    """The command, in this process. A refusal is raised."""
    env |= {"LUCY_HOME": str(home.path)}
    done = CliRunner().invoke(command, [*map(str, arguments)], env=env, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def furnish(home, word, agents=("main", "ann")):
    home.create()
    home.config.write_text(f"# {word}\n")
    HomeStore(home.database).close()
    for name in agents:
        with closing(AgentStore(home.agent(name))) as store:
            store.set_state(summary=word)
        (home.agent(name) / "note").write_text(word)
    return home


def words(home):
    """What `furnish` wrote, by file."""
    paths = [home.config, *home.path.glob("agents/*/note")]
    found = {str(p.relative_to(home.path)): p.read_text().strip("#\n ") for p in paths}
    for name in home.agents():
        with closing(AgentStore(home.agent(name))) as store:
            found[name] = store.state().summary
    return found


@pytest.fixture
def other(home):
    return Home(home.path.with_name("other"))


@pytest.fixture
def archive(other, tmp_path):
    run(furnish(other, "saved"), "backup", file := tmp_path / "saved.tar.gz")
    return file


@pytest.mark.meaning
async def test_a_backup_taken_under_load_restores_into_a_new_home_where_search_works(
    start, home, other, provider, clock, tmp_path
):
    shell, file, answered = Shell(home, provider), tmp_path / "all.tar.gz", []

    async def talk(lucy, agent):
        for number in count():
            await lucy.send(text := f"Crate {number} holds quinces.", agent=agent)
            answered.append((agent, text))

    async with start() as lucy:
        provider.script(call("archival_memory_insert", content="We adopted a puppy."))
        await lucy.send("Take a note.")
        await (await lucy.agent()).deps.memory.index.settle()
        assert (home.agent("main") / "chroma").is_dir()
        async with anyio.create_task_group() as tasks:
            for agent in ("main", "ann"):
                tasks.start_soon(talk, lucy, agent)
            await until(lambda: len(answered) > 6)
            before = list(answered)
            await anyio.run_process(shell.command("backup", file))
            assert len(answered) > len(before)
            tasks.cancel_scope.cancel()
        assert await lucy.send("Still there?") == ["OK."]
        assert "lucy stop" in await anyio.to_thread.run_sync(shell.refusal, "restore", file)

    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert [*tmp_path.iterdir()] == [file]
    with tarfile.open(file) as tar:
        files = {entry.name for entry in tar if not entry.isdir()}
    assert files == {"lucy-backup.json", "lucy.db", "agents/ann/agent.db", "agents/main/agent.db"}
    assert "Restored 2 agents" in run(other, "restore", file).stdout
    async with running(other, clock) as lucy:
        for agent, text in before:
            assert text in await lucy.search(text, agent=agent, limit=50)
        await (await lucy.agent()).deps.memory.index.settle()
        assert (await lucy.search("young dog"))[0] == "We adopted a puppy."
        assert (other.agent("main") / "chroma").is_dir()
        assert await lucy.send("Hello again.", agent="ann") == ["OK."]


async def test_a_moved_agent_brings_its_work_and_is_woken_despite_an_old_wake_row(
    start, home, other, provider, tmp_path
):
    async with start() as lucy:
        (await lucy.agent()).deps.store.set_state(summary="stays")
        await lucy.call("schedule.add", agent="ann", when="in 5h", text="Water the ferns.")
        (await lucy.agent("ann")).take(
            incoming("Nobody waits for this reply.", lucy.daemon.clock(), key="unheard")
        )
        await lucy.settle("ann")
        provider.outage = Fail(401)
        with pytest.raises(RpcError, match="kept"):
            await lucy.send("Are you there?", agent="ann")
    provider.outage = None
    run(home, "backup", "--agent", "ann", file := tmp_path / "ann.tar.gz")
    furnish(other, "theirs", ["main"])
    with closing(HomeStore(other.database)) as store:
        store.set_wake("ann", None, system_clock())
    untouched = words(other)

    run(other, "restore", file)
    assert words(other).items() > untouched.items()
    provider.requests.clear()
    async with running(other) as lucy:  # on the real clock, by which timers ring
        await until(lambda: provider.turns)
        assert "Are you there?" in provider.turns[0].text
        await lucy.settle("ann")
        assert (await lucy.status(agent="ann"))["undelivered"] == 2
        [schedule] = (await lucy.call("schedule.list", agent="ann"))["schedules"]
        assert schedule["text"] == "Water the ferns."


def test_files_come_back_as_they_were_and_links_are_never_followed(home, other, tmp_path):
    workspace = furnish(home, "saved").agent("ann") / "workspace"
    (workspace / "chroma" / "empty").mkdir(parents=True)
    kept = ["uv.lock", "build.log", "agent.db-wal", os.fsdecode(b"caf\xe9"), "n" * 200, "run.sh"]
    for name in kept:
        (workspace / name).write_bytes(os.fsencode(name))
    (workspace / "run.sh").chmod(0o4755)
    os.link(workspace / "uv.lock", workspace / "twin")
    os.mkfifo(workspace / "pipe")
    (outside := tmp_path / "outside").mkdir()
    (outside / "secret").write_text("marzipan")
    (workspace / "link").symlink_to(outside)
    (workspace / "dangling").symlink_to("../nowhere")
    home.prompts.symlink_to(outside)
    home.log.write_text("marzipan")

    done = run(home, "backup", tmp_path)
    [file] = tmp_path.glob("lucy-*.tar.gz")
    assert "prompts is a link" in done.stderr
    assert b"marzipan" not in gzip.decompress(file.read_bytes())
    run(other, "restore", file)
    restored = other.agent("ann") / "workspace"
    assert all((restored / name).read_bytes() == os.fsencode(name) for name in kept)
    assert {p.name for p in restored.iterdir()} == {*kept, "twin", "link", "dangling", "chroma"}
    assert (restored / "link").readlink() == other.prompts.readlink() == outside
    assert stat.S_IMODE((restored / "run.sh").stat().st_mode) == 0o700
    assert (restored / "chroma" / "empty").is_dir()


def test_what_is_in_the_way_is_refused_and_with_replace_is_kept(home, other, archive):
    before = words(furnish(home, "present", ["main", "ann", "bob"]))
    with closing(HomeStore(home.database)) as store:
        store.ledger.add("2031-01-01", "bob", "turn", "any", Charge(1, 500))
    for only in ([], ["--agent", "ann"]):
        with pytest.raises(LucyError, match="--replace"):
            run(home, "restore", archive, *only)
    assert words(home) == before

    run(home, "restore", archive, "--agent", "ann", "--replace")
    before |= {"ann": "saved", "agents/ann/note": "saved"}
    assert words(home) == before
    assert [p.read_text() for p in home.replaced.glob("*/ann/note")] == ["present"]

    said = run(home, "restore", archive, "--replace").stderr
    [kept] = [config.parent for config in home.replaced.glob("*/config.toml")]
    assert str(kept) in said
    assert (words(home), words(Home(kept))) == (words(other), before)
    with closing(HomeStore(home.database)) as store:
        assert store.ledger.total("2031-01-01").tokens == 500


def test_a_home_whose_files_are_damaged_can_be_replaced(home, other, archive):
    furnish(home, "present").database.write_bytes(b"rubbish" * 1000)
    run(home, "restore", archive, "--replace")
    assert words(home) == words(other)


def test_one_agents_backup_takes_the_name_it_is_given(home, other, archive, tmp_path):
    run(other, "backup", "--agent", "main", file := tmp_path / "main.tar.gz")
    run(furnish(home, "present"), "restore", file, "--agent", "work")
    assert (words(home)["work"], words(home)["main"]) == ("saved", "present")
    with pytest.raises(LucyError, match=r"no agent named bob\. It has: ann, main"):
        run(home, "restore", archive, "--agent", "bob")


@pytest.mark.parametrize("only", [pytest.param([], marks=pytest.mark.slow), ["--agent", "ann"]])
def test_a_restore_killed_at_any_rename_starts_no_daemon_and_is_mended_by_a_second(
    home, other, archive, only
):
    arguments = ["restore", archive, "--replace", *only]
    for survived in count():
        shutil.rmtree(home.path, ignore_errors=True)
        before = words(furnish(home, "present"))
        if not (pid := os.fork()):
            renames, rename = count(), Path.rename

            def fatal(path, target, renames=renames, rename=rename, survived=survived):
                rename(path, target)
                if next(renames) == survived:
                    os._exit(9)

            Path.rename = fatal
            try:
                run(home, *arguments)
            finally:
                os._exit(0)
        if os.waitpid(pid, 0)[1] == 0:
            break
        with pytest.raises(LucyError, match="has not finished"):
            anyio.run(running(home).__aenter__)
        with pytest.raises(LucyError, match="--replace"):
            run(home, "restore", archive, *only)
        assert words(home) == before
        run(home, *arguments)
        assert words(home)["ann"] == "saved"
        assert not home.restoring.exists()
    assert survived == (3 if only else 7)


def repacked(archive, *extra, **contents):
    """The same backup with more entries, or with other bytes for files of those stems."""
    packed = io.BytesIO()
    with tarfile.open(archive) as source, tarfile.open(fileobj=packed, mode="w:gz") as target:
        for entry in source:
            data = source.extractfile(entry).read() if entry.isreg() else b""
            data = contents.get(Path(entry.name).stem.replace("-", "_"), data)
            entry.size = len(data)
            target.addfile(entry, io.BytesIO(data))
        for name, kind, link in extra:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, link
            target.addfile(entry)
    return packed.getvalue()


def test_a_bad_archive_is_refused_and_nothing_is_touched(home, archive, tmp_path):
    whole, outside = archive.read_bytes(), tmp_path / "outside"
    outside.mkdir()
    with closing(sqlite3.connect(":memory:")) as newer:
        newer.execute("PRAGMA user_version = 999")
        newer_database = newer.serialize()
    file, link = tarfile.REGTYPE, tarfile.SYMTYPE
    strays = [
        [("../escaped", file, "")],
        [("agents/../../escaped", file, "")],
        [(str(outside / "escaped"), file, "")],
        [("door", link, str(outside)), ("door/escaped", file, "")],
        [("door", link, str(outside / "escaped")), ("door", file, "")],
        [("twin", tarfile.LNKTYPE, "config.toml")],
        [("pipe", tarfile.FIFOTYPE, "")],
        [("lucy.lock", file, "")],
    ]
    cases = [
        (b"", "not a backup"),
        (b'{"speaker": "Ann", "text": "Hello."}\n', "not a backup"),
        (gzip.compress(bytes(10240)), "not a backup"),
        (repacked(archive, lucy_backup=b"[]"), "not a backup"),
        (whole[: len(whole) // 2], "cut short"),
        (whole[:-1], "cut short"),
        (whole[:-6] + bytes([whole[-6] ^ 1]) + whole[-5:], "damaged"),
        (repacked(archive, lucy_backup=json.dumps({"format": 2}).encode()), "newer Lucy"),
        (repacked(archive, agent=newer_database), "newer Lucy"),
        (repacked(archive, agent=b"rubbish" * 1000), "agents/ann/agent.db in .* is damaged"),
        *((repacked(archive, *entries), "which no backup would") for entries in strays),
    ]
    before = words(furnish(home, "present"))
    for data, reason in cases:
        archive.write_bytes(data)
        with pytest.raises(LucyError, match=reason):
            run(home, "restore", archive, "--replace")
        assert words(home) == before
        assert not home.restoring.exists() and not home.replaced.exists()
    assert not [*outside.iterdir(), *home.path.parent.rglob("escaped")]


def test_a_backup_that_fails_leaves_the_earlier_one(other, archive, tmp_path):
    earlier = archive.read_bytes()
    with pytest.raises(LucyError, match="LUCY_SOCKET"):
        run(other, "backup", archive, LUCY_SOCKET=str(tmp_path / "elsewhere.sock"))
    with pytest.raises(LucyError, match="no agent named bob"):
        run(other, "backup", archive, "--agent", "bob")
    with pytest.raises(LucyError, match="inside the home"):
        run(other, "backup", other.config)
    (other.agent("main") / "agent.db").write_bytes(b"rubbish" * 1000)
    with pytest.raises(LucyError, match=r"main/agent\.db is damaged"):
        run(other, "backup", archive)
    assert archive.read_bytes() == earlier
    assert [*tmp_path.iterdir()] == [archive]


KILLED_BACKUP = """
import os, signal, sys, tarfile
from lucy.cli import main
if sys.argv.pop() == "named":
    del os.O_TMPFILE
def add(self, entry, content=None, add=tarfile.TarFile.addfile):
    add(self, entry, content)
    if entry.name.endswith("agent.db"):
        os.kill(os.getpid(), signal.SIGKILL)
tarfile.TarFile.addfile = add
main()
"""


@pytest.mark.parametrize("drafts", ["nameless", "named"])
def test_a_killed_backup_leaves_no_copy_or_one_that_the_next_clears(other, tmp_path, drafts):
    furnish(other, "saved")
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_BACKUP, "backup", tmp_path, drafts],
        env=os.environ | {"LUCY_HOME": str(other.path)},
    )
    assert killed.returncode == -9
    assert len([*tmp_path.iterdir()]) == (drafts == "named")

    (tmp_path / ".lucy-backup-of1adb3ab").mkdir()
    (tmp_path / ".lucy-backup-of1adb3ab/copy").write_text("saved")
    run(other, "backup", file := tmp_path / "next.tar.gz")
    assert [*tmp_path.iterdir()] == [file]
