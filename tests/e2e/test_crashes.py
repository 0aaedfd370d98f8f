"""kill -9 on both sides of every commit, from a delivery's arrival to its reply's departure."""

import signal
import sqlite3
from contextlib import closing, suppress

import anyio
import pytest

from lucy.home import Home
from tests.support.brokers import Redis, attach
from tests.support.daemon import Remote, environment, until
from tests.support.forked import bells, fork_daemon, note_ring_and_reply

pytestmark = [pytest.mark.anyio, pytest.mark.slow, pytest.mark.timeout(1500)]


@pytest.fixture
def broker(tmp_path):
    broker = Redis(tmp_path)
    broker.start()
    yield broker
    broker.close()


async def finish(home, broker, process):
    """Wait for the reply, and for nothing to be left to do."""
    name = home.path.name
    await broker.wait_for(f"{name}-out", 1)
    async with broker.client() as client:
        with anyio.fail_after(60):
            while True:
                with suppress(OSError):
                    status = await Remote(home).status()
                    held = (await client.xpending(name, "lucy"))["pending"]
                    if not (held or status["pending"] or status["unsent"] or status["unindexed"]):
                        break
                await anyio.sleep(0.02)
    process.kill()
    process.join()
    return await broker.got(f"{name}-out")


async def test_a_kill_at_any_commit_loses_nothing_and_repeats_nothing(home, provider, broker):
    provider.default = note_ring_and_reply

    async def prepared(name):
        own = Home(home.path / name)
        queue = {"url": broker.url(), "source": name, "reply_to": f"{name}-out", "agent": "main"}
        attach(own, queue)
        await broker.put(name, "word")
        return own, environment(own, provider)

    calm, env = await prepared("calm")
    await finish(calm, broker, fork_daemon(calm, env, calm.path / "commits"))
    commits = (calm.path / "commits").read_text().splitlines()
    # Background indexing commits once or several times, as it happens to be batched.
    background = ("index.", "survey.")
    commits = [name for name in commits if not name.startswith(background) or name.endswith(" 1")]
    expected = {"agent.take", "journal.open", "journal.step", "journal.intend", "journal.result"}
    assert expected | {"delivery._send_next"} <= {name.split()[0] for name in commits}

    outcomes = set()
    for number, fatal in enumerate(
        (name, when) for name in commits for when in ("before", "after")
    ):
        own, env = await prepared(f"case{number}")
        doomed = fork_daemon(own, env, own.path / "commits", fatal)
        await until(lambda doomed=doomed: not doomed.is_alive(), patience=60)
        assert doomed.exitcode == -signal.SIGKILL, fatal
        replies = await finish(own, broker, fork_daemon(own, env))

        with closing(sqlite3.connect(own.agent("main") / "agent.db")) as db:
            assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
            stored = dict(db.execute("SELECT kind, count(*) FROM record GROUP BY kind"))
        assert stored == {"message": 2, "call": 2, "result": 2, "note": 1}, fatal
        assert len({(reply["message_id"], reply["text"]) for reply in replies}) == 1, fatal
        outcomes.add((len(bells(own)), replies[0]["text"] == "word: Rung.", len(replies)))

    print(f"{2 * len(commits)} kills")
    assert outcomes == {
        (1, True, 1),
        (0, False, 1),  # killed once it meant to ring: the model is told that nobody knows
        (1, False, 1),  # killed once it had rung: the same, and no second ring
        (1, True, 2),  # killed once the reply was out: it is sent again, under the same id
    }
    assert not provider.refusals
