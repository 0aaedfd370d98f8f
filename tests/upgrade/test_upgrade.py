"""What release 1adb3ab stored opens whole. 1adb3ab/make.py says how the files were made."""

import json
import shutil
import tarfile
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path

import pytest
from anyio.to_thread import run_sync
from click.testing import CliRunner

from lucy.cli import lucy as command
from lucy.memory.authorship import Authorship
from lucy.store.sqlite.inspection import databases, verify
from tests.support.provider import Fail

pytestmark = pytest.mark.anyio

OLD = Path(__file__).parent / "1adb3ab"
RECORDED = json.loads((OLD / "answers.json").read_text())
# These follow from the prompt's size or the home's place, or are words made from what is stored.
COMPUTED = ("limit", "folder", "repeats")


def run(*arguments):
    done = CliRunner().invoke(command, [*map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output


def unpack(home):
    with tarfile.open(OLD / "home.tar.gz") as tar:
        tar.extractall(home.path, filter="data")


def as_then(new, old):
    """Today's answer, without the fields that were added since."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {k: old[k] if k in COMPUTED else as_then(new[k], old[k]) for k in old if k in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return [*map(as_then, new, old)]
    return new


@pytest.fixture
def reopened(start, provider, clock):
    """The key is still wrong, as it was then, so that nothing moves until `carries_on`."""

    @asynccontextmanager
    async def reopened():
        clock.now, provider.outage = datetime.fromisoformat(RECORDED["now"]), Fail(401)
        async with start() as lucy:
            yield lucy

    return reopened


async def answers_as_before(lucy, only=None):
    await lucy.settle()  # until it is refused, the waiting turn's request counts in `usage`
    for method, params, old in RECORDED["answers"]:
        if only in (None, params.get("agent")):
            assert as_then(await lucy.call(method, **params), old) == old, (method, params)
    assert (await lucy.call("memory.blocks"))["blocks"][2]["limit"] == 50
    assert "The shed code is 4417." in await lucy.search("shed code")
    repeats = [one["repeats"] for one in (await lucy.call("schedule.list"))["schedules"]]
    assert repeats == [None, "every weekday at 08:30", "every 2 days"]
    assert "Swarm in May." in await lucy.search("swarm")


async def carries_on(lucy, provider, clock):
    provider.outage, provider.default = None, "Here."
    assert await lucy.send("Are you there?", id="begun") == ["Here."]
    assert await lucy.send("And the wasps?", id="waiting") == ["Here."]
    shown = provider.turns[-1].text
    for text in ("Zoë keeps bees, and has moved to Cardiff.", "Has 3 hives.", "Never guess."):
        assert text in shown
    assert "Take the bread out." in shown

    calls = len(provider.turns)
    assert await lucy.send("I am Zoë, and I keep bees 🐝.", id="first") == ["Hello, Zoë."]
    assert len(provider.turns) == calls

    async with lucy.connect() as wire:
        await wire.call("subscribe")
        assert (await wire.event("message"))["text"] == "Take the bread out."

    await lucy.call("approvals.allow", id=1)
    assert "Restarted." in provider.turns[-1].results
    await lucy.call("memory.undo", change=7)
    assert "hives" not in (await lucy.call("memory.blocks"))["blocks"][1]["text"]
    assert (await lucy.call("skills.show", name="harvest"))["body"] == "Use cool smoke."

    clock.advance(hours=2)
    await lucy.settle()
    assert "Feed the bees." in provider.turns[-1].last
    assert not provider.refusals


async def has_the_second_agent(lucy, provider):
    await lucy.send("Which locker is mine?", agent="ann")
    assert provider.turns[-1].body["model"] == "gpt-4o"
    assert "My locker is number 88." in provider.turns[-1].text


@pytest.mark.meaning
async def test_a_home_opens_whole(home, reopened, provider, clock):
    unpack(home)
    async with reopened() as lucy:
        await answers_as_before(lucy)
        assert "I keep bees" in (await lucy.search("pacify insects"))[0]  # by its old vector
        await carries_on(lucy, provider, clock)
        await has_the_second_agent(lucy, provider)
    for path in databases(home):
        verify(path)


async def test_an_old_home_forgets(home, reopened):
    unpack(home)
    async with reopened() as lucy:
        done = await lucy.call("forget", text="Cardiff", erase=True, all_agents=True)
        assert done["agents"] and done["traces"] == []
        assert "The shed code is 4417." in await lucy.search("shed code")


async def test_a_backup_is_restored_whole(home, env, reopened, provider, clock):
    run("restore", OLD / "backup.tar.gz")
    assert "usd_per_day = 3" in home.config.read_text()
    async with reopened() as lucy:
        await answers_as_before(lucy)
        await carries_on(lucy, provider, clock)
        await has_the_second_agent(lucy, provider)


async def test_an_export_is_imported_whole(home, reopened, provider, clock):
    unpack(home)  # for the plug-in and the settings, which an export does not hold
    shutil.rmtree(home.path / "agents")
    async with reopened() as lucy:
        await run_sync(run, "import", OLD / "export.jsonl")
        await answers_as_before(lucy, only="main")
        await carries_on(lucy, provider, clock)


async def test_an_old_agent_is_digested_and_knows_whose_lines_are_whose(home, start, clock):
    unpack(home)
    clock.now = datetime.fromisoformat(RECORDED["now"])
    clock.advance(days=60)
    async with start(background__tidy=True) as lucy:
        await lucy.settle()
        clock.advance(minutes=1)
        await lucy.settle()
        months = await lucy.call("memory.digests", span="month")
        assert "bees" in str(months)
        authors = Authorship((await lucy.agent()).store.changes.of_blocks())
        assert authors.is_agents("Has 3 hives.")
        assert not authors.is_agents("Zoë keeps bees, and has moved to Cardiff.")
