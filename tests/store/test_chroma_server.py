import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import pytest

from lucy.errors import LucyError
from lucy.store.vectors.chroma_server import ChromaServer
from tests.support.daemon import until
from tests.support.needs import free_port
from tests.support.searching import BY_VECTOR, note, open_memory

pytestmark = pytest.mark.anyio

PUPPY = "We adopted a puppy called Qzxwvk."
OTHERS = ("The invoice is due on Friday.", "Rain is forecast for the coast.")


class Server:
    def __init__(self, folder):
        self.data = folder / "data"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        place = ["--path", self.data, "--host", "127.0.0.1", "--port", str(self.port)]
        command = [Path(sys.executable).with_name("chroma"), "run", *place]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        while self.process.poll() is None:
            with suppress(OSError):
                return self.get("")
            time.sleep(0.05)
        raise AssertionError("chroma did not start")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def get(self, path):
        database = "api/v2/tenants/default_tenant/databases/default_database"
        with urlopen(f"{self.url}/{database}/collections{path}", timeout=60) as response:
            return json.load(response)

    def counts(self):
        """By collection id, leaving out the empty ones."""
        return {one["id"]: n for one in self.get("") if (n := self.get(f"/{one['id']}/count"))}


@pytest.fixture
def server(tmp_path, monkeypatch):
    for module in ("store.vectors.chroma_server", "store.vectors.index"):
        monkeypatch.setattr(f"lucy.{module}.RETRY_AFTER", 0.2)
    server = Server(tmp_path)
    server.start()
    yield server
    server.stop()


@pytest.fixture
def remote(server, tmp_path):
    link = ChromaServer(server.url, "token", tmp_path / "unwanted")
    return lambda name: open_memory(tmp_path / name, server=link)


async def nearest(memory):
    query = await memory.index.embed_query("dog", 60)
    return memory.index.vectors._chroma.nearest(query.vector, ["note"], 10)[0]


async def test_agents_and_their_copies_never_share_vectors_and_send_no_text(
    server, remote, tmp_path
):
    async with remote("ann") as ann, remote("bob") as bob:
        await ann.learn(*map(note, (*OTHERS, PUPPY)))
        await bob.learn(note(OTHERS[0]))
        assert ((await nearest(ann))[0], await nearest(bob)) == (3, [1])
    before = server.counts()
    shutil.copytree(tmp_path / "ann", tmp_path / "twin")
    async with remote("twin") as twin:
        await twin.index.settle()
        assert server.counts() == before  # taken over, as by an agent that moved
        _, cat = await twin.learn(note("A bus."), note("A cat."))
        async with remote("ann") as ann:
            await ann.learn(note("A boat."))
            twin.remove(cat)
            await twin.index.settle()
            assert sorted(await nearest(ann)) == sorted(await nearest(twin)) == [1, 2, 3, 4]
    assert sorted(server.counts().values()) == [1, 4, 4]
    assert not any(b"Qzxwvk" in p.read_bytes() for p in server.data.rglob("*") if p.is_file())


async def test_a_server_that_hangs_dies_or_is_wiped_costs_no_result_and_is_refilled(server, remote):
    async with remote("ann") as ann:
        await ann.learn(*map(note, OTHERS))
        server.process.send_signal(signal.SIGSTOP)
        assert await ann.search("weather", **BY_VECTOR) == [OTHERS[1]]
        server.stop()
        await ann.learn(note(PUPPY))
        assert await ann.search("dog", **BY_VECTOR) == [PUPPY]
        shutil.copytree(server.data, server.data.with_name("older"))
        server.start()
        await until(lambda: ann.index.vectors._chroma.through == 3)
    for older in (server.data.with_name("older"), None):
        server.stop()
        shutil.rmtree(server.data)
        if older:
            older.rename(server.data)
        server.start()
        async with remote("ann") as ann:
            await until(lambda: ann.index.vectors._chroma.through == 3)
            assert list(server.counts().values()) == [3]
    async with remote("ann") as ann:
        await ann.index.settle()
        server.stop()
        shutil.rmtree(server.data)
        server.start()
        assert await ann.search("dog", **BY_VECTOR) == [PUPPY]
        await until(lambda: list(server.counts().values()) == [3])


async def test_forgetting_and_deleting_drop_collections_even_after_an_outage(server, start, home):
    async def add(lucy, name, *texts):
        for text in texts:
            await lucy.call("memory.add", agent=name, text=text)
        await (await lucy.agent(name)).deps.memory.index.settle()

    async with start() as lucy:
        await add(lucy, "ann", PUPPY)
    async with start(chroma__url=server.url) as lucy:
        await add(lucy, "ann", *OTHERS)
        await add(lucy, "bob", PUPPY)
        assert not (home.agent("ann") / "chroma/chroma.sqlite3").exists()
        before = server.counts()
        assert sorted(before.values()) == [1, 3]
        server.stop()
        await lucy.call("forget", agent="ann", text="Qzxwvk", erase=True)
        await lucy.call("agents.delete", agent="bob")
        server.start()
        await until(lambda: not before.keys() & {one["id"] for one in server.get("")})
        await add(lucy, "ann")
        assert list(server.counts().values()) == [2]
        await lucy.call("agents.delete", agent="ann")
        assert server.get("") == []


@pytest.mark.parametrize(
    ("url", "token"), [("localhost:8000", None), ("http://a:b:c", None), ("http://127.0.0.1", "é")]
)
def test_a_bad_address_or_token_is_refused_plainly(url, token, tmp_path):
    with pytest.raises(LucyError, match="Bad setting chroma"):
        ChromaServer(url, token, tmp_path)
