"""One agent's locked or slow database is that agent's trouble alone."""

import sqlite3
import threading
from contextlib import closing, contextmanager

import anyio
import pytest

from lucy import tool
from lucy.store.sqlite import database
from tests.support.daemon import RpcError, until
from tests.support.provider import Reply, call

pytestmark = pytest.mark.anyio


@contextmanager
def locked(home, agent):
    with closing(sqlite3.connect(home.agent(agent) / "agent.db")) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        yield


class Disk:
    """Ann's syncs last until it is released."""

    def __init__(self, home, flush):
        self.waiting = False
        self.released = threading.Event()
        self.released.set()
        self._folder, self._flush = home.agent("ann").resolve(), flush

    def flush(self, path):
        if path.parent == self._folder and not self.released.is_set():
            self.waiting = True
            assert self.released.wait(120)
        self._flush(path)


@pytest.fixture
def disk(home, monkeypatch):
    disk = Disk(home, database.flush)
    monkeypatch.setattr(database, "flush", disk.flush)
    yield disk
    disk.released.set()


async def test_a_message_waits_for_a_lock_while_other_agents_answer(lucy, home, monkeypatch):
    monkeypatch.setattr(database, "LOCK_PATIENCE", 600)
    await lucy.send("Hello.", agent="ann")
    async with lucy.connect() as wire:
        with locked(home, "ann"):
            await wire.write("send", text="Still there?", agent="ann")
            assert await lucy.send("Hello.", agent="bob") == ["OK."]
            assert (await lucy.status(agent="ann"))["messages"] == 2
        assert await wire.result() == {"replies": ["OK."]}


async def test_a_lock_that_lasts_is_named_and_loses_nothing(lucy, home, provider, monkeypatch):
    monkeypatch.setattr(database, "LOCK_PATIENCE", 0)
    added = await lucy.call("schedule.add", when="in 2 days", text="Ring Ann.")
    provider.script(Reply("Lost to the lock.", hang=True))
    async with lucy.connect() as wire:
        await wire.write("send", text="Hello.", id="a")
        await until(lambda: provider.turns)
        with locked(home, "main"):
            provider.release()
            with pytest.raises(RpcError, match=r"Another program has locked .* is kept"):
                await wire.result()
            with pytest.raises(RpcError, match="Another program has locked"):
                await lucy.send("Refused.")
            with pytest.raises(RpcError, match="Another program has locked"):
                await lucy.call("schedule.cancel", id=added["id"])
    assert await lucy.send("Hello.", id="a") == ["OK."]
    assert (await lucy.status())["messages"] == 2


async def test_a_lock_that_held_up_only_idle_work_leaves_no_problem_behind(
    lucy, home, clock, monkeypatch
):
    monkeypatch.setattr(database, "LOCK_PATIENCE", 0)
    await lucy.send("Hello.")
    agent = await lucy.agent()
    clock.advance(minutes=1)
    with locked(home, "main"):
        lucy.daemon.pool.wake("main")
        await until(lambda: agent.stall)
    await lucy.settle()
    assert not agent.stall


async def test_a_turn_waits_for_its_own_slow_disk_and_no_other_does(lucy, provider, disk):
    await lucy.send("Hello.", agent="ann")
    disk.released.clear()
    async with lucy.connect() as wire:
        await wire.write("send", text="Slowly.", agent="ann")
        await until(lambda: disk.waiting)
        assert await lucy.send("Quickly.", agent="bob") == ["OK."]
        assert not any("Slowly." in request.last for request in provider.turns)
        disk.released.set()
        assert await wire.result() == {"replies": ["OK."]}


async def test_a_tool_has_no_outside_effect_until_its_intent_is_on_disk(
    start, provider, disk, add_tools, home
):
    rung = []

    @tool
    async def ring() -> str:
        """Ring a bell."""
        rung.append(True)
        return "Rung."

    add_tools(ring)
    home.create()
    home.config.write_text('[[permissions]]\ntool = "ring"\naction = "allow"\n')
    provider.script(Reply(calls=[call("ring")], hang=True))
    async with start() as lucy, lucy.connect() as wire:
        await wire.write("send", text="Ring it.", agent="ann")
        await until(lambda: provider.turns)
        inbox = (await lucy.agent("ann")).deps.store.inbox
        disk.released.clear()
        provider.release()
        await until(lambda: inbox.next().running_call and disk.waiting)
        await lucy.status()
        assert not rung
        disk.released.set()
        await wire.result()
    assert rung


async def test_the_log_stays_short_and_writes_wait_for_a_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "LONG_LOG", 100_000)
    (tmp_path / "0001.sql").write_text("CREATE TABLE a (x);")
    file = database.Database(tmp_path / "some.db", tmp_path)

    async def write():
        for _ in range(30):
            await file.writable()
            file.write("INSERT INTO a VALUES (zeroblob(20000))")
            await file.sync()

    async with anyio.create_task_group() as tasks:
        for _ in range(3):
            tasks.start_soon(write)
    assert file.first("SELECT count(*) FROM a") == 90
    assert (tmp_path / "some.db-wal").stat().st_size < 400_000
    await file.aclose()
