"""A daemon whose home and log are on a small tmpfs, in a mount namespace of its own."""

import errno
import json
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import anyio
import pytest

from lucy.home import Home
from tests.support.daemon import Remote, RpcError, until
from tests.support.needs import lacking, program
from tests.support.provider import Reply, call

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


class Disk:
    def __init__(self, mount, holder):
        self._enter = [program("nsenter"), f"-t{holder.pid}", "-U", "-m", "--preserve-credentials"]
        self.home = Home(Path(f"/proc/{holder.pid}/root{mount}"))  # as seen from outside
        self._filler = self.home.path / "filler"

    def command(self, *arguments):
        return [*self._enter, sys.executable, "-m", "lucy", *map(str, arguments)]

    async def run(self, *arguments):
        done = await anyio.run_process(self.command(*arguments), check=False)
        return done.returncode, (done.stdout + done.stderr).decode()

    def fill(self):
        """The log's last page too, so that not one more byte can be written to it."""
        for path, piece in ((self._filler, bytes(1 << 16)), (self.home.log, b"\n")):
            with path.open("ab", buffering=0) as file, pytest.raises(OSError) as full:
                while True:
                    file.write(piece)
            assert full.value.errno == errno.ENOSPC

    def free(self):
        self._filler.unlink()


@pytest.fixture
def disk(home, env):
    home.create()
    script = 'mount -t tmpfs -o size=64m,mode=700 tmpfs "$0" && echo mounted && exec cat'
    command = [program("unshare"), "-rm", "sh", "-c", script, home.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            lacking("A private mount namespace")
        yield Disk(home.path, holder)


@pytest.fixture
async def daemon(disk, configure):
    configure(agents__max_open=2)
    with disk.home.log.open("ab") as log:
        process = subprocess.Popen(disk.command("serve"), stdout=log, stderr=log)
    try:
        while True:
            with suppress(OSError):
                await Remote(disk.home).status()
                break
            assert process.poll() is None, disk.home.log.read_text()
            await anyio.sleep(0.05)
        yield process
    finally:
        process.kill()
        process.wait()


async def test_a_full_disk_refuses_new_messages_and_what_was_accepted_is_answered_once(
    disk, daemon, provider, tmp_path
):
    lucy = Remote(disk.home)
    provider.default = lambda request: "Noted."
    provider.script(call("archival_memory_insert", content="The bees swarmed in May."))
    assert await lucy.send("Before.") == ["Noted."]

    disk.fill()
    for agent in ("main", "newcomer"):
        with pytest.raises(RpcError, match=r"disk is (not )?full") as refusal:
            await lucy.send("Refused.", agent=agent)
        assert not refusal.value.data
    assert (await lucy.status())["pending"] == 0
    assert "The bees swarmed in May." in await lucy.search("bees")
    code, said = await disk.run("doctor")
    assert code == 1 and "free some space" in said
    disk.free()

    # More often than an event may fail: none of these is the message's fault.
    for _ in range(4):
        asked = len(provider.turns)
        provider.script(Reply(calls=[call("archival_memory_insert", content="Once.")], hang=True))
        async with lucy.connect() as wire:
            await wire.write("send", text="In mid-turn.", id="mid")
            await until(lambda asked=asked: len(provider.turns) > asked)
            disk.fill()
            provider.release()
            with pytest.raises(RpcError, match=r"disk is full.*kept") as refusal:
                await wire.result()
        assert refusal.value.data == {"queued": True, "id": "mid"}
        status = await lucy.status()
        assert (status["pending"], status["parked"]) == (1, 0)
        assert "disk is full" in status["problem"]
        disk.free()

    provider.script(call("archival_memory_insert", content="Once."), "Saved at last.")
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        assert (await wire.event("message"))["text"] == "Saved at last."
    assert await lucy.send("In mid-turn.", id="mid") == ["Saved at last."]
    assert await lucy.send("After.", agent="newcomer") == ["Noted."]
    with anyio.fail_after(150):
        while (status := await lucy.status())["problem"]:  # Chroma is being rebuilt
            await anyio.sleep(0.2)
    assert (status["messages"], status["archived"]) == (4, 2)
    entries = [json.loads(line) for line in disk.home.log.read_text().splitlines() if line]
    assert Counter(entry["event"] for entry in entries)["turn.ended"] == 3

    # Opening a third agent closes the first, whose Chroma folder cannot be sealed now.
    await lucy.status(agent="newcomer")
    disk.fill()
    with suppress(RpcError):  # what the first gives up may be room enough
        await lucy.send("Hello.", agent="third")
    disk.free()
    assert await lucy.send("Later.") == ["Noted."]

    disk.fill()
    await lucy.call("stop")
    await until(lambda: daemon.poll() is not None)
    assert daemon.returncode == 0
    disk.fill()
    assert (await disk.run("backup", tmp_path / "rescue.tar.gz"))[0] == 0
    disk.free()
    code, said = await disk.run("doctor")
    assert code == 0 and "SQLite files intact" in said, said
