"""Tidying with the configured model, on the cases of tidying.toml.

python -m tests.benchmarks.tidying core overruled periods
"""

import random
import statistics
import sys
import time
import tomllib
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from lucy.clock import system_clock
from lucy.memory.cause import Cause
from lucy.memory.core import Core
from lucy.memory.digests.periods import day_of, start_of
from lucy.store.sqlite.agent import AgentStore
from tests.benchmarks import harness

CASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
SETTINGS = {"LUCY_HEARTBEAT__EVERY": "off", "LUCY_BACKGROUND__IDLE_AFTER": "100ms"}


def hear(client, dated, **options):
    """The messages go in as an import, which spares the model replying to each."""
    items = [
        {"fingerprint": f"{when} {text}", "text": text, "time": when.isoformat()}
        | {"speaker": "user", "role": "user"}
        for when, text in dated
    ]
    for at in range(0, len(items), 1000):
        client.call("import", items=items[at : at + 1000], **options)
    while client.status()["agent"]["unread"]:
        time.sleep(0.3)
    harness.wait_until_idle(client)


def core(home):
    for number, case in enumerate(CASES["core"]):
        with closing(AgentStore(home / "agents" / f"case{number}")) as store:
            blocks = Core(store, system_clock)
            blocks.write(blocks.block("human"), case["line"], Cause("agent", "core_memory_append"))
    with harness.serving(home, **SETTINGS) as client:
        for number, case in enumerate(CASES["core"]):
            client.agent = f"case{number}"
            for text in case["said"]:
                hear(client, [(system_clock(), text)], facts=True)
            line = client.call("memory.blocks")["blocks"][1]["text"]
            facts = client.call("memory.list", kinds=["fact"], past=True)["items"]
            print(case["line"], "->", line, [(f["text"], f["current"]) for f in facts], flush=True)
            yield all(x in line for x in case["has"]) and not any(x in line for x in case["lacks"])


def overruled(home):
    cases = CASES["overruled"]
    with harness.serving(home, LUCY_BACKGROUND__FACTS="false", **SETTINGS) as client:
        hear(client, [(system_clock() - timedelta(days=90), case["said"]) for case in cases])
        client.call("memory.set", block="human", text="\n".join(case["wrote"] for case in cases))
        for case in cases:
            reply = " ".join(client.call("send", text=case["asks"])["replies"])
            print(case["asks"], "->", reply, flush=True)
            yield case["has"] in reply and case["lacks"] not in reply


def periods(home):
    """Each day of 2025, and of last week, has four lines of chatter beside the diary's news."""
    today = day_of(system_clock())
    monday = today - timedelta(days=today.weekday() + 7)
    days = [date(2025, 1, 1) + timedelta(days=n) for n in range(365)]
    days += [monday + timedelta(days=n) for n in range(7)]
    chance = random.Random(1)
    said = [(day, text) for day in days for text in chance.sample(CASES["chatter"], 4)]
    for day, text in CASES["diary"]:
        said += [(date.fromisoformat(day) if isinstance(day, str) else days[365 + day], text)]
    dated = [(start_of(d) + timedelta(hours=chance.randrange(8, 22)), text) for d, text in said]
    told, seconds = [], []
    with harness.serving(home, LUCY_BACKGROUND__FACTS="false", **SETTINGS) as client:
        hear(client, sorted(dated))
        for case in CASES["periods"]:
            began = time.monotonic()
            reply = " ".join(client.call("send", text=case["asks"])["replies"])
            seconds.append(time.monotonic() - began)
            print(case["asks"], f"({seconds[-1]:.0f} s) ->", reply, flush=True)
            told += (found := [word.lower() in reply.lower() for word in case["of"]])
            yield all(found)
    print(f"events: {sum(told)} of {len(told)}; median {statistics.median(seconds):.0f} s")


if __name__ == "__main__":
    for part in (core, overruled, periods):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with harness.scratch_home() as home:
                right = list(part(home))
            print(f"{part.__name__}: {sum(right)} of {len(right)}", flush=True)
