"""Two daemons on one NATS server, each owning its agents by subject."""

import os
import shutil
import subprocess
import sys

import pytest

from lucy.home import Home
from tests.support.brokers import Nats, attach
from tests.support.daemon import Remote, environment, until
from tests.support.forked import fork_daemon
from tests.support.provider import Reply, call

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


@pytest.fixture
def broker(tmp_path):
    broker = Nats(tmp_path)
    broker.start()
    yield broker
    broker.close()


async def test_an_agent_moves_in_mid_turn_with_its_memory_inbox_and_place_in_the_stream(
    home, provider, broker, tmp_path
):
    east, west, daemons = Home(home.path / "east"), Home(home.path / "west"), {}

    def run(where, *agents):
        entry = {"url": broker.url(), "max_pending": 2}
        own = ({"source": f"in.{a}", "reply_to": f"out.{a}", "agent": a} for a in agents)
        attach(where, *(entry | one for one in own))
        daemons[where] = fork_daemon(where, environment(where, provider))

    def stop(where):
        daemons[where].terminate()
        daemons[where].join()

    def lucy(where, *arguments):
        env = os.environ | environment(where, provider)
        subprocess.run([sys.executable, "-m", "lucy", *arguments], env=env, check=True)

    async def tell(agent, *ids):
        await broker.put(f"in.{agent}", *({"text": f"{agent} says {id}", "id": id} for id in ids))

    await broker.prime("in.ann", None)
    await broker.prime("in.bo", None)
    run(east, "ann")
    run(west, "bo")
    provider.script(call("schedule", when="every day at 8:30", text="Water the fern."))
    await tell("ann", "quince")
    await broker.wait_for("out.ann", 1)
    await tell("bo", "walnut")
    await broker.wait_for("out.bo", 1)
    assert (east.agents(), west.agents()) == (["ann", "main"], ["bo", "main"])

    provider.script(Reply(hang=True))
    await tell("ann", "a", "b", "c", "d")  # one in a turn, one in the inbox, two at the broker
    await until(lambda: provider.turns[-1].last.endswith("ann says a"))
    stop(east)
    stop(west)
    lucy(east, "backup", "--agent", "ann", tmp_path / "ann.tar.gz")
    shutil.rmtree(east.agent("ann"))
    await tell("ann", "e", "quince")
    lucy(west, "restore", tmp_path / "ann.tar.gz")
    run(east)
    run(west, "ann", "bo")

    await tell("ann", "f")
    replies = await broker.wait_for("out.ann", 7)
    assert [reply["in_reply_to"] for reply in replies] == ["quince", *"abcdef"]
    moved = Remote(west)
    assert (await moved.status(agent="ann"))["messages"] == 14
    assert "ann says quince" in await moved.search("quince", agent="ann")
    assert "ann says quince" not in await moved.search("quince", agent="bo")
    assert len((await moved.call("schedule.list", agent="ann"))["schedules"]) == 1
    stop(east)
    stop(west)
    assert east.agents() == ["main"]
