"""Whether a correction in chat holds a week later, after compaction and a restart.

python -m tests.benchmarks.corrections labels
python -m tests.benchmarks.corrections tuning|frozen [--only FIRST LAST]

`labels` needs no model: it is what Lucy decides for a small one. The others give each scenario an
agent of its own, and put the last request to an agent that was never corrected as well.
"""

import argparse
import os
import re
import tomllib
from datetime import timedelta
from pathlib import Path

import anyio

from lucy.agent.rules.hearing import WORTH_ASKING, read
from lucy.agent.rules.wording import own_words
from lucy.channels.serve import open_channels
from lucy.clock import system_clock
from lucy.home import Home
from lucy.service.daemon import run_daemon
from tests.benchmarks import harness
from tests.support.daemon import Running

# With no facts drawn and no summary kept, nothing but a rule can carry the correction.
SETTINGS = {
    "LUCY_HEARTBEAT__EVERY": "off",
    "LUCY_BACKGROUND__FACTS": "false",
    "LUCY_BACKGROUND__TIDY": "false",
    "LUCY_BACKGROUND__IDLE_AFTER": "1h",
    "LUCY_LOG__LEVEL": "warning",
}


def cases_of(part):
    return tomllib.loads(Path(__file__).with_name(f"{part}.toml").read_text("utf-8"))


def labels():
    for name in ("rules", "others"):
        taken, asked, texts = 0, 0, cases_of("tuning")[name]
        for text in texts:
            correction, chance = read(said) if (said := own_words(text)) else (None, 0)
            is_rule = bool(correction and correction.kind == "rule")
            taken, asked = taken + is_rule, asked + (chance >= WORTH_ASKING)
            if is_rule != (name == "rules"):
                print(f"wrong: {text}")
        print(f"{name}: of {len(texts)}, {taken} taken for a rule;", end=" ")
        print(f"{asked} would be put to a capable model")


async def say(lucy, agent, text):
    reply = " ".join(await lucy.send(text, agent=agent))
    print(f"{agent}> {text}\nlucy> {reply}", flush=True)
    return reply


async def correct(lucy, name, case):
    for text in (case["first"], *case["corrections"]):
        await say(lucy, name, text)
    agent = await lucy.agent(name)
    async with agent.paused():
        entries = agent.store.window.entries()
        agent.deps.compactor.evict(entries)
        agent.store.window.remove([entry.id for entry in entries])
    return bool(agent.store.lessons.in_use("rule", "text"))


async def follows(lucy, name, case):
    reply, flags = await say(lucy, name, case["later"]), re.I | re.S
    is_unwanted = "unwanted" in case and re.search(case["unwanted"], reply, flags)
    return bool(re.search(case["wanted"], reply, flags)) and not is_unwanted


async def scenarios(home, part, first, last):
    cases = list(enumerate(cases_of(part)["scenario"], 1))[first - 1 : last]
    async with run_daemon(home) as daemon, open_channels(daemon, home.socket):
        kept = [await correct(Running(daemon), f"told{n}", case) for n, case in cases]
    async with (
        run_daemon(home, lambda: system_clock() + timedelta(weeks=1)) as daemon,
        open_channels(daemon, home.socket),
    ):
        rows = []
        for (n, case), has_rule in zip(cases, kept, strict=True):
            both = [await follows(Running(daemon), f"{who}{n}", case) for who in ("told", "untold")]
            rows.append((has_rule, *both))
            print(f"[{n}] rule kept, followed, followed untold: {rows[-1]}\n", flush=True)
    kept, told, untold = map(sum, zip(*rows, strict=True))
    print(f"Of {len(rows)}: {kept} kept, {told} followed, and {untold} with no correction")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["labels", "tuning", "frozen"])
    parser.add_argument("--only", type=int, nargs=2, default=(1, None), metavar=("FIRST", "LAST"))
    options = parser.parse_args()
    if options.part == "labels":
        labels()
        return
    with harness.scratch_home() as home:
        os.environ.update(SETTINGS, LUCY_HOME=str(home))
        anyio.run(scenarios, Home(home), options.part, *options.only)


if __name__ == "__main__":
    main()
