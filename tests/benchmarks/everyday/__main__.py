"""Model-written everyday requests to the configured model, judged by the daemon's state.

python -m tests.benchmarks.everyday tuning|frozen [--kind K]

Tune on the first half only. The top of tuning.toml describes the form of both.
"""

import argparse
import random
import statistics
import time
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from lucy import LucyError
from tests.benchmarks import harness
from tests.benchmarks.everyday import judge, wording

KINDS = ["acting", "recalling", "dates", "two-hop", "list", "never-told", "chat"]
SETTINGS = {
    "LUCY_HEARTBEAT__EVERY": "24h",
    "LUCY_BACKGROUND__FACTS": "false",
    "LUCY_BACKGROUND__IDLE_AFTER": "200ms",
}


def morning_zone():
    """Where it is now past ten in the morning, so that "tonight" means the same in every run."""
    return ZoneInfo(f"Etc/GMT{(datetime.now(UTC).hour + 2) % 24 - 12:+d}")


def tell_life(client, life, monday):
    items = []
    for number, (days, *texts) in enumerate(life["history"]):
        for role, text in zip(("user", "assistant"), texts, strict=False):
            when = monday - timedelta(days=days) + timedelta(seconds=len(items))
            item = {"fingerprint": f"{number}.{role}", "role": role, "text": text}
            items.append(item | {"time": when.isoformat()})
    client.call("import", items=items)
    client.call("memory.set", block="human", text=life["human"])


def shuffled(cases):
    groups = []
    for case in cases:
        if not case.get("follows"):
            groups.append([])
        groups[-1].append(case)
    random.Random(1).shuffle(groups)
    return [case for group in groups for case in group]


def read_state(client, zone):
    def local(moment):
        return moment and datetime.fromisoformat(moment).astimezone(zone)

    notes = client.call("memory.list", kinds=["note"], limit=200)["items"]
    return judge.State(
        schedules={
            judge.Schedule(
                one["id"], one["text"], local(one["due"]), wording.as_crontab(one["repeats"])
            )
            for one in client.call("schedule.list")["schedules"]
        },
        core="\n".join(block["text"] for block in client.call("memory.blocks")["blocks"]),
        notes="\n".join(note["text"] for note in notes),
        paused_until=local(client.status()["agent"]["paused_until"]),
    )


def prepare(client, case, life, zone):
    """Undo whatever an earlier case did that could spoil this one."""
    state = read_state(client, zone)
    for schedule in state.schedules:
        client.call("schedule.cancel", id=schedule.id)
    for when, text in case.get("reminders", []):
        client.call("schedule.add", when=when, text=text)
    if "corrects" in case and not wording.has(case["corrects"], state.core):
        client.call("memory.set", block="human", text=life["human"])


def run(client, case, monday):
    zone = monday.tzinfo
    harness.wait_until_idle(client)
    before, sent, started = read_state(client, zone), datetime.now(zone), time.monotonic()
    try:
        reply = " ".join(client.send(case["say"]))
    except LucyError as error:
        print(f"error: {error}")
        reply = ""
    seconds = time.monotonic() - started
    turn = judge.Turn(reply, before, read_state(client, zone), sent, seconds)
    faults = judge.faults(case, turn, monday)
    verdict = f"WRONG: {', '.join(faults)}" if faults else "right"
    print(f"you> {case['say']}\nlucy> {reply}", flush=True)
    print(f"[{case['kind']}] {verdict} ({seconds:.1f} s)\n", flush=True)
    return case["kind"], faults, seconds


def report(results, model):
    for kind in KINDS:
        if right := [not faults for of, faults, _ in results if of == kind]:
            print(f"{kind}: {sum(right)} of {len(right)}")
    kinds, faults, seconds = zip(*results, strict=True)
    right = faults.count([])
    print(f"all: {right} of {len(results)} ({right / len(results):.0%})")
    print(f"false confirmations: {sum(judge.FALSE_CONFIRMATION in one for one in faults)}")
    invented = sum(judge.INVENTED in one for one in faults)
    print(f"invented memories: {invented} of {kinds.count('never-told')}")
    print(f"median reply: {statistics.median(seconds):.1f} s\nmodel: {model}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", choices=["tuning", "frozen"])
    parser.add_argument("--kind", choices=KINDS)
    options = parser.parse_args()
    life = tomllib.loads(Path(__file__).with_name(f"{options.half}.toml").read_text("utf-8"))
    zone = morning_zone()
    noon = datetime.now(zone).replace(hour=12, minute=0, second=0, microsecond=0)
    monday = noon - timedelta(days=noon.weekday())
    results = []
    with harness.scratch_home() as home, harness.serving(home, TZ=zone.key, **SETTINGS) as client:
        tell_life(client, life, monday)
        client.call("subscribe")  # as chat does, so that the daemon loads and warms the model
        for case in shuffled(life["case"]):
            if options.kind in (None, case["kind"]):
                prepare(client, case, life, zone)
                results.append(run(client, case, monday))
        report(results, client.status()["model"]["name"])


if __name__ == "__main__":
    main()
