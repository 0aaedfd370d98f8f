import os
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import anyio
import pytest

from lucy.store.vectors.chroma_process import ChildError, ChromaProcess
from tests.support.daemon import until
from tests.support.searching import BY_VECTOR, note, open_memory

pytestmark = pytest.mark.anyio

PUPPY = "We adopted a puppy from the shelter."


@pytest.fixture
def process(monkeypatch):
    process = ChromaProcess()
    monkeypatch.setattr("lucy.store.vectors.chroma.CHROMA_PROCESS", process)
    yield process
    process.rest()


def pid_of(process):
    return process._child[0].pid


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


async def test_the_daemon_answers_while_chroma_is_stuck_in_a_write(process, lucy):
    await lucy.call("import", items=[{"fingerprint": "1", "text": PUPPY}])
    index = (await lucy.agent()).deps.memory.index
    with frozen(pid_of(process)):
        await lucy.call("memory.add", text="Rain is forecast.")
        await until(lambda: not index.backlog())
        await anyio.sleep(0.1)
        assert ((await lucy.status())["archived"], index.vectors._chroma.through) == (1, 1)
    await until(lambda: index.vectors._chroma.through == 2)


async def test_when_chroma_dies_every_agent_is_still_searched_and_is_rebuilt(process, tmp_path):
    async with open_memory(tmp_path / "ann") as ann, open_memory(tmp_path / "bob") as bob:
        for memory in (ann, bob):
            await memory.learn(note(PUPPY), note("Rain is forecast."))
        os.kill(pid_of(process), signal.SIGKILL)
        for memory in (ann, bob):
            assert await memory.search("dog", **BY_VECTOR) == [PUPPY]
            await until(lambda memory=memory: not memory.index.vectors._chroma.lost)
            await memory.index.settle()
            query = await memory.index.embed_query("dog", 60)
            assert memory.index.vectors._chroma.nearest(query.vector, ["note"], 1) == ([1], 2)


async def test_it_rests_only_when_no_folder_is_open_and_comes_back(process, tmp_path):
    for count in (1, 2):
        async with open_memory(tmp_path) as memory:
            await memory.learn(note(PUPPY))
            process.rest()
            assert is_running(pid := pid_of(process))
            assert memory.index.vectors._chroma.through == count
        process.rest()
        assert not is_running(pid)


async def test_it_does_not_outlive_a_killed_daemon(tmp_path):
    script = (
        "import os, sys; from lucy.store.vectors.chroma_process import CHROMA_PROCESS as p;"
        "p.open(sys.argv[1], ()); print(p._child[0].pid, flush=True); os.kill(os.getpid(), 9)"
    )
    killed = await anyio.run_process([sys.executable, "-c", script, tmp_path], check=False)
    await until(lambda: not is_running(int(killed.stdout)))
    assert (tmp_path / "chroma.sqlite3").exists()


def test_a_child_that_cannot_start_is_an_error(process, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    with pytest.raises(ChildError, match="did not start"):
        process.open(tmp_path, ())
