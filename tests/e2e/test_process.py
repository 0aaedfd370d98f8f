"""The daemon as a real process: signals, crashes, logs, and commands beside it."""

import json
import subprocess
import sys
from contextlib import suppress

import anyio
import pytest

from tests.support.daemon import Remote, RpcError, incoming, until
from tests.support.forked import fork_daemon
from tests.support.provider import Fail, Reply, call

pytestmark = pytest.mark.anyio

LUCY = [sys.executable, "-m", "lucy"]


async def answering(home, is_alive, log):
    while is_alive():
        with suppress(OSError):
            return await Remote(home).status()
        await anyio.sleep(0.05)
    pytest.fail(log.read_text())


@pytest.fixture
def serve(home, env, tmp_path):
    processes = []

    async def serve():
        with (tmp_path / "log").open("a") as log:
            processes.append(process := subprocess.Popen([*LUCY, "serve"], stderr=log))
        await answering(home, lambda: process.poll() is None, tmp_path / "log")
        return process

    yield serve
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def fork(home, env):
    """As `serve`, without the seconds that its imports take."""
    processes = []

    async def fork():
        home.create()
        home.config.touch(mode=0o600)
        processes.append(process := fork_daemon(home, env))
        await answering(home, process.is_alive, home.log)
        return process

    yield fork
    for process in processes:
        process.kill()
        process.join()


async def test_a_turn_resumes_at_its_last_step_after_sigterm_and_after_a_kill(fork, home, provider):
    lucy = Remote(home)
    provider.script(
        *(call("archival_memory_insert", content="The first note."), Reply(hang=True)),
        *(call("archival_memory_insert", content="The second note."), Reply(hang=True)),
        "Both saved.",
    )
    process = await fork()
    async with lucy.connect() as wire:
        await wire.write("send", text="Take two notes.", id="notes", agent="ann")
        await until(lambda: len(provider.turns) == 2)
        process.terminate()
        process.join(60)
        assert process.exitcode == 0
    assert not home.socket.exists()

    process = await fork()
    await until(lambda: len(provider.turns) == 4)
    process.kill()
    process.join()

    await fork()
    await until(lambda: len(provider.turns) == 5)
    assert await lucy.send("Take two notes.", id="notes", agent="ann") == ["Both saved."]
    status = await lucy.status(agent="ann")
    assert (status["messages"], status["archived"]) == (2, 2)
    assert "The second note." in await lucy.search("second note", agent="ann")
    assert not provider.refusals


async def test_a_message_that_kills_the_daemon_three_times_is_parked(fork, start, provider):
    provider.script(*[Reply(hang=True)] * 3)
    async with start() as lucy:
        deadly = incoming("Deadly.", lucy.daemon.clock())
        (await lucy.agent()).take(deadly)
    for tries in (1, 2, 3):
        process = await fork()
        await until(lambda tries=tries: len(provider.turns) == tries)
        process.kill()
        process.join()
    async with start() as lucy:
        assert await lucy.send("Hello.") == ["OK."]
        assert (await lucy.status())["parked"] == 1
    assert len(provider.turns) == 4


async def test_logs_are_json_with_agent_and_turn_and_hold_no_key_or_speech(
    serve, home, provider, configure, tmp_path
):
    configure(log__level="debug")
    provider.script(
        Reply("Noted, marzipan.", [call("marzipan", what="marzipan")], reasoning="Marzipan!"),
        "Marzipan it is.",
    )
    provider.default = Fail(400, f"Cannot say marzipan with {provider.key}.")
    process, lucy = await serve(), Remote(home)
    await lucy.send("I love marzipan.", agent="ann")
    with pytest.raises(RpcError, match="parked"):
        await lucy.send("More marzipan.", agent="ann")
    await lucy.call("stop")
    assert process.wait(60) == 0

    log = (tmp_path / "log").read_text()
    entries = [json.loads(line) for line in log.splitlines()]
    calls = [entry for entry in entries if entry["event"] in ("model.call", "model.failed")]
    assert {(entry["agent"], entry["turn"]) for entry in calls} == {("ann", 1), ("ann", 2)}
    assert "marzipan" not in log.lower()
    assert provider.key not in log


async def test_a_command_writes_while_the_daemon_writes_and_only_the_daemon_opens_chroma(
    lucy, provider, tmp_path
):
    lines = [{"speaker": "Ann", "text": f"Crate {n} holds quinces."} for n in range(300)]
    transcript = tmp_path / "talk.jsonl"
    transcript.write_text("\n".join(map(json.dumps, lines)))
    notes, importing = 0, [sys.executable, "-X", "importtime", "-m", "lucy", "import", transcript]
    with (tmp_path / "imports").open("w") as imports:
        async with await anyio.open_process(importing, stderr=imports) as command:
            while command.returncode is None:
                notes += 1
                provider.script(call("archival_memory_insert", content=f"Walnut {notes}."))
                await lucy.send("Take a note.")
    assert command.returncode == 0
    assert "chromadb" not in (tmp_path / "imports").read_text()
    status = await lucy.status()
    assert (status["messages"], status["archived"]) == (300 + 2 * notes, notes)
    assert status["problem"] is None
    assert "Crate 217 holds quinces." in await lucy.search("crate 217")
    assert f"Walnut {notes}." in await lucy.search(f"walnut {notes}")
