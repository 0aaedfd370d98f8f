"""kill -9 after each commit that takes in a file."""

import signal
import sqlite3
from contextlib import closing, suppress

import anyio
import pytest

from lucy.home import Home
from tests.files.conftest import upload
from tests.support.daemon import Remote, environment, until
from tests.support.forked import fork_daemon

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

FILES = [upload("note.ogg", b"OggS\0 sound"), upload("lease.txt", "The rent is 940 euros.")]
GONE = (OSError, anyio.BrokenResourceError, anyio.IncompleteRead)


async def send_while_alive(home, process):
    with anyio.fail_after(120):
        while process.is_alive():
            with suppress(*GONE):
                return await Remote(home).send("", files=FILES, id="one")
            await anyio.sleep(0.05)
    return None


async def test_a_kill_while_files_are_read_loses_nothing_and_repeats_nothing(home, provider):
    voice = {"NAME": "openai/whisper-1", "API_BASE": provider.url, "API_KEY": provider.key}

    async def run(name, *dying):
        (own := Home(home.path / name)).create()
        own.config.touch()
        env = environment(own, provider) | {f"LUCY_VOICE__{k}": v for k, v in voice.items()}
        process = fork_daemon(own, env, own.path / "commits", *dying)
        replies = await send_while_alive(own, process)
        assert replies or process.exitcode == -signal.SIGKILL
        process.kill()
        await until(lambda: not process.is_alive())
        return own, replies

    calm, _ = await run("calm")
    ours = ("receiving.", "journal.open")
    commits = [c for c in (calm.path / "commits").read_text().splitlines() if c.startswith(ours)]
    assert len(commits) == 3
    for number, fatal in enumerate((commit, "after") for commit in commits):
        assert (await run(f"case{number}", fatal))[1] is None
        own, replies = await run(f"case{number}")
        with closing(sqlite3.connect(own.agent("main") / "agent.db")) as db:
            stored = [text for (text,) in db.execute("SELECT text FROM record ORDER BY id")]
        assert replies == ["OK."] and stored[1:] == ["Hello.", "OK."], fatal
        assert "940 euros" in stored[0] and "940 euros" in provider.turns[-1].last
