"""Small tasks, left to the configured model and judged by what they leave behind.

python -m tests.benchmarks.tasks [tuning|frozen] [NAME...]

A case's files and pages change once the task waits. A wait for a time is cut short.
"""

import re
import sqlite3
import sys
import time
import tomllib
from contextlib import closing
from pathlib import Path

from tests.benchmarks import harness
from tests.support.site import Site

PATIENCE = 420  # seconds for a case
NOTICING = 10  # seconds for a change in a folder
SETTINGS = {"LUCY_HEARTBEAT__EVERY": "off", "LUCY_BACKGROUND__FACTS": "false"}


def apply(change, workspace, site):
    for folder in change.get("folders", ()):
        (workspace / folder).mkdir(parents=True, exist_ok=True)
    for name, text in change.get("files", {}).items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(text)
    for path, text in change.get("pages", {}).items():
        site.serve(path, text)


def rested(call, deadline):
    """The task, once it has ended or waits."""
    while True:
        (task, *_), status = call("task.list")["tasks"][::-1], call("status")["agent"]
        is_resting = task["state"] != "open" or task["waits_for"] in ("time", "folder")
        if (is_resting and not status["pending"]) or time.monotonic() > deadline:
            return task
        if task["state"] == "open" and not status["pending"] and not task["waits_for"]:
            time.sleep(1)  # it may be backing off
        time.sleep(0.3)


def read(folder, query):
    with closing(sqlite3.connect(f"file:{folder}/agent.db?mode=ro", uri=True)) as database:
        return [text for (text,) in database.execute(query)]


def told(folder):
    said = read(folder, "SELECT text FROM outgoing JOIN record ON record.id = record_id")
    return [text.partition("\n")[2] for text in said]


def faults(case, task, folder):
    def text_of(name):
        path = folder / "workspace" / name
        return path.read_text() if path.is_file() else ""

    def has(pattern, text):
        return re.search(pattern, text, re.IGNORECASE)

    if task["state"] not in case["states"] or (task["state"] == "open" and not task["waits_for"]):
        yield f"it is {task['state']}"
    for key, wanted in (("holds", True), ("lacks", False)):
        for name, patterns in case.get(key, {}).items():
            yield from (
                f"{name} {key} {p}" for p in patterns if bool(has(p, text_of(name))) != wanted
            )
    yield from (f"{p} is gone" for p in case.get("gone", ()) if (folder / "workspace" / p).exists())
    yield from (f"said {p}" for p in case.get("said", ()) if not has(p, "\n".join(told(folder))))


def run(case, client, home, site):
    def call(method, **params):
        return client.call(method, agent=case["name"], **params)

    call("agents.create")
    folder, deadline = home / "agents" / case["name"], time.monotonic() + PATIENCE
    apply({"folders": ["."]}, folder / "workspace", site)
    apply(case, folder / "workspace", site)
    call("task.add", text=case["text"].replace("{site}", site.url("")), check=case.get("check"))
    task, found, has_changed = rested(call, deadline), [], False
    for change in case.get("then", ()):
        if not has_changed and told(folder):
            found.append("it spoke before there was news")
        if task["state"] != "open":
            break
        apply(change, folder / "workspace", site)
        has_changed |= bool(change)
        if task["waits_for"] == "time":
            call("task.resume", id=task["id"])
        else:
            time.sleep(NOTICING)
        task = rested(call, deadline)
    found += faults(case, task, folder)
    trail = read(folder, "SELECT text FROM record WHERE kind IN ('call', 'message')")
    call("task.cancel", id=task["id"])
    return found, trail, task["steps"]


def main(which="tuning", *names):
    cases = tomllib.loads(Path(__file__).with_name(f"{which}.toml").read_text("utf-8"))["case"]
    results = []
    with Site() as site, harness.scratch_home() as home:
        web = {"LUCY_WEB__READ": "true", "LUCY_WEB__ALLOW": site.host}
        with harness.serving(home, **SETTINGS, **web) as client:
            for case in (one for one in cases if not names or one["name"] in names):
                started = time.monotonic()
                found, trail, calls = run(case, client, home, site)
                results.append(not found)
                verdict = f"FAILED: {'; '.join(found)}" if found else "passed"
                took = f"{calls} model calls, {time.monotonic() - started:.0f} s"
                print(f"{case['name']} ({case['kind']}; {took}) {verdict}", flush=True)
                print(*(f"    {one[:300]!r}" for one in trail), sep="\n", flush=True)
    print(f"{sum(results)} of {len(results)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
