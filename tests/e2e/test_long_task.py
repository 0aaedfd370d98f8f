"""A task of 200 steps in a 4,096-token window, in a daemon that is killed five times."""

import itertools
import sqlite3
from contextlib import closing, suppress

import anyio
import pytest

from tests.support import needs
from tests.support.daemon import Remote, environment, until
from tests.support.forked import bells, fork_daemon
from tests.support.provider import call

pytestmark = [pytest.mark.anyio, pytest.mark.slow, pytest.mark.timeout(600)]

STEPS = 200


def ringer():
    """It knows only what the request shows: the notes, and the calls that are still in view."""
    numbers = itertools.count()

    def answer(request):
        shown = str(request.messages)
        rung = [n for n in range(STEPS) if f"bell-{n:03}" in shown]
        if (following := max(rung, default=-1) + 1) == STEPS:
            finish = call("write_file", path="finished", content=str(next(numbers)))
            return [finish, call("task_update", id=1, state="done", message="All are rung.")]
        bell = f"bell-{following:03}"
        return [call("task_update", id=1, notes=f"Got to {bell}."), call("ring", bell=bell)]

    return answer


async def ask(home, method, **params):
    with anyio.fail_after(60):
        while True:
            with suppress(OSError):
                return await Remote(home).call(method, **params)
            await anyio.sleep(0.05)


async def test_it_ends_once_and_repeats_no_effect(home, provider):
    needs.program("bwrap")
    provider.window, provider.default = 4096, ringer()
    home.create()
    home.config.touch()
    env = environment(home, provider)
    daemon = fork_daemon(home, env)
    await ask(home, "task.add", text=f"Ring {STEPS} bells in order.", check="test -f finished")
    for kill, moment in enumerate((17, 49, 88, 131, 190)):
        await until(lambda moment=moment: len(bells(home)) >= moment)
        await anyio.sleep(kill * 0.012)  # during the effect, and at several points after it
        daemon.kill()
        daemon.join()
        daemon = fork_daemon(home, env)
    with anyio.fail_after(120):
        while (await ask(home, "status"))["agent"]["undelivered"] == 0:
            await anyio.sleep(0.1)
    (task,) = (await ask(home, "task.list"))["tasks"]
    daemon.kill()
    daemon.join()

    with closing(sqlite3.connect(home.agent("main") / "agent.db")) as db:
        said = db.execute(
            "SELECT text FROM outgoing JOIN record ON record.id = record_id"
        ).fetchall()
        unsure = db.execute("SELECT 1 FROM record WHERE text LIKE '%was interrupted%'").fetchall()
    rung = bells(home)
    print(f"{task['steps']} steps, {len(provider.asides)} summaries, {len(rung)} bells")
    assert (task["state"], len(said)) == ("done", 1) and task["steps"] >= STEPS
    assert rung == sorted(set(rung)) and STEPS - len(rung) <= len(unsure) <= 5
    assert len(provider.asides) >= 10 and not provider.refusals
