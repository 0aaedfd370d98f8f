"""How the files beside this one were made. It runs only in a checkout of release 1adb3ab:

    cd CHECKOUT && TZ=UTC PYTHONPATH=. .venv/bin/python PATH/TO/make.py

That release's daemon lives a short life against its scripted provider, and then writes:

    home.tar.gz     the stopped home as it lay on disk, Chroma folders included
    backup.tar.gz   `lucy backup`
    export.jsonl    `lucy export`, of the agent main
    answers.json    what it answered to each method that reads

They stand for what users have stored. If a test of them fails, mend the migration, not the files.
"""

import json
import os
import tarfile
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import anyio
from anyio.to_thread import run_sync
from click.testing import CliRunner

from lucy.cli import lucy as command
from lucy.home import Home
from tests.learning.conftest import Teacher
from tests.support.daemon import ManualClock, RpcError, environment, running
from tests.support.provider import Fail, Provider, call

HERE = Path(__file__).parent

CONFIG = """\
[budget]
usd_per_day = 3

[learning]
kinds = ["example", "insight", "reflection", "guideline"]

[[permissions]]
tool = "restart"
action = "ask"
"""
PLUGIN = '''\
from lucy import tool


@tool
def drain(service: str) -> str:
    """Drain a service."""
    return "Drained."


@tool
def restart(service: str) -> str:
    """Restart a service."""
    return "Restarted."
'''
CLAIMS = {
    "I live in Leeds.": {"attribute": "home", "value": "Leeds"},
    "I live in Cardiff now.": {"attribute": "home", "value": "Cardiff"},
    "I'm allergic to peanuts.": {"attribute": "allergy", "value": "peanuts"},
}
READS = [
    ("conversation", {"limit": 200}),
    ("memory.blocks", {}),
    ("memory.history", {}),
    ("memory.list", {"kinds": ["note", "document", "fact"], "past": True}),
    ("schedule.list", {}),
    ("inbox.list", {}),
    ("approvals.list", {}),
    ("lessons.list", {}),
]


def aside(request):
    if "lasting facts" in request.system:
        return json.dumps([claim for said, claim in CLAIMS.items() if said in request.last][-1:])
    return Teacher()(request).replace("They talked.", "Zoë keeps bees, and has moved to Cardiff.")


async def live(lucy, provider, clock):
    async def say(text, *answers, **params):
        provider.script(*answers)
        await lucy.send(text, **params)
        clock.advance(minutes=1)
        await lucy.settle(params.get("agent", "main"))

    remember = call("core_memory_append", name="human", content="Zoë keeps bees 🐝.")
    await say("I am Zoë, and I keep bees 🐝.", remember, "Hello, Zoë.", id="first")
    for text in CLAIMS:
        await say(text, "Noted.")
    while not (await lucy.agent()).desk.store.state().summary:
        await say("The hives were quiet today. " * 40, "Good to hear.")
    await say(
        "Add to that.", call("core_memory_append", name="human", content="Has 3 hives."), "OK."
    )
    await lucy.call("memory.set", block="rules", text="Never guess.", read_only=True, limit=50)
    await say("Note the code.", call("archival_memory_insert", content="The shed code is 4417."))
    undone = await lucy.call("memory.add", text="A note that was taken back.")
    await lucy.call("memory.undo", change=undone["id"])
    manual = {"kind": "document", "source": "manual.md", "text": "Smoke calms a hive."}
    chat = {"speaker": "Bo", "thread": "club", "time": "2021-05-01T10:00:00Z"}
    items = [manual | {"fingerprint": "a"}, chat | {"fingerprint": "b", "text": "Swarm in May."}]
    await lucy.call("import", items=items)

    skill = {"name": "harvest", "description": "Taking honey from a hive."}
    await say("Save that.", call("skill_manage", action="create", content="Use smoke.", **skill))
    patch = {"name": "harvest", "old_content": "smoke", "content": "cool smoke"}
    await say("Mend it.", call("skill_manage", action="patch", **patch))
    await lucy.call("skills.pin", name="harvest")
    await say("Drain the billing service.", call("drain", service="billing"), "Done.")
    await lucy.call("feedback", verdict="good", note="Just so.")
    clock.advance(minutes=30)
    await lucy.settle()
    await say("Restart the billing service.", call("restart", service="billing"))

    await say("Remind me.", call("schedule", when="in 2 hours", text="Feed the bees."))
    await lucy.call("schedule.add", when="30 8 * * 1-5", text="Plan.", zone="America/Vancouver")
    await lucy.call("schedule.add", when="every 2 days", text="Water the beans.")
    await lucy.call("schedule.add", when="in 1 minute", text="Bread.")
    provider.script("Take the bread out.")
    clock.advance(minutes=1)
    await lucy.settle()

    await lucy.call("agents.create", agent="ann", persona="I am terse.", model="openai/gpt-4o")
    await say("My locker is number 88.", "Noted.", agent="ann")

    provider.outage = Fail(401)
    for id, text in (("begun", "Are you there?"), ("waiting", "And the wasps?")):
        with suppress(RpcError):
            await lucy.send(text, id=id)


async def main(home, provider):
    clock, provider.aside, provider.window = ManualClock(), aside, 4096
    clock.now = datetime(2060, 3, 2, 12, tzinfo=UTC)  # so that no real timer rings
    os.environ |= environment(home, provider)
    del os.environ["LUCY_BACKGROUND__FACTS"], os.environ["LUCY_BACKGROUND__LEARNING"]
    home.tools.mkdir(parents=True)
    home.config.write_text(CONFIG)
    (home.tools / "services.py").write_text(PLUGIN)
    async with running(home, clock) as lucy:
        await live(lucy, provider, clock)
        reads = [(m, params | {"agent": a}) for a in ("main", "ann") for m, params in READS]
        reads += [("skills.show", {"agent": "main", "name": "harvest", "version": 1})]
        reads += [("usage", {}), ("agents.list", {})]
        answers = [[m, params, await lucy.call(m, **params)] for m, params in reads]
        for line in (["export", HERE / "export.jsonl"], ["backup", HERE / "backup.tar.gz"]):
            done = await run_sync(CliRunner().invoke, command, [*map(str, line)])
            assert done.exit_code == 0, done.output
    lines = ",\n".join(json.dumps(answer, ensure_ascii=False) for answer in answers)
    text = f'{{"now": "{clock().isoformat()}", "answers": [\n{lines}\n]}}\n'
    (HERE / "answers.json").write_text(text.replace(str(home.path), "HOME"))
    with tarfile.open(HERE / "home.tar.gz", "w:gz") as tar:
        nobody = {"uid": 0, "gid": 0, "uname": "", "gname": "", "deep": False}
        tar.add(home.path, ".", filter=lambda entry: entry.replace(**nobody))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, Provider() as provider:
        anyio.run(main, Home(Path(folder) / "home"), provider)
