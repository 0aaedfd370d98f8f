"""Does practice on some tasks help with unseen ones? Uses the model that LUCY_MODEL__ names.

python -m tests.benchmarks.learning FOLDER [ARM...]

FOLDER keeps the homes and the results, so the same command resumes. Once `learn` has finished,
the other arms can run side by side.
"""

import json
import random
import shutil
import statistics
import sys
from pathlib import Path

from lucy.home import shipped
from tests.benchmarks.harness import read_lines, serving

SUITE = shipped("config", "suites", "operations")
LEARNED_FROM = 4  # of the ten tasks of each family
MAX_STEPS = 6
KINDS = ["example", "insight", "workflow"]
ARMS = {
    "retry": {"kinds": [], "retries": 1},  # its first tries are the arm with no memory
    "learn": {"retries": 2},
    "examples": {"kinds": ["example"]},
    "insights": {"kinds": ["insight"]},
    "all": {"kinds": KINDS},
}
SETTINGS = {
    "LUCY_HEARTBEAT__EVERY": "off",
    "LUCY_SKILLS__SHARED": "false",
    "LUCY_LEARNING__KINDS": ",".join(KINDS),
}


def part(folder, name):
    if not (suite := folder / name).exists():
        suite.mkdir(parents=True)
        shutil.copy(SUITE / "tools.py", suite)
        tasks = [
            task
            for task in read_lines(SUITE / "tasks.jsonl")
            if (int(task["id"].partition("-")[2]) <= LEARNED_FROM) == (name == "seen")
        ]
        (suite / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    return str(suite)


def run(folder, arm):
    home, result = folder / arm, folder / f"{arm}.json"
    if result.exists():
        return
    if arm not in ("retry", "learn") and not home.exists():
        run(folder, "learn")
        shutil.copytree(folder / "learn", home)
    home.mkdir(parents=True, exist_ok=True)
    method, tasks = ("practice", "seen") if arm == "learn" else ("eval", "unseen")
    with serving(home, **SETTINGS) as client:
        found = client.call(method, suite=part(folder, tasks), max_steps=MAX_STEPS, **ARMS[arm])
    result.write_text(json.dumps(found))


def interval(pairs, measure):
    """95%, by a bootstrap over tasks."""
    chance = random.Random(0)
    drawn = sorted(measure(chance.choices(pairs, k=len(pairs))) for _ in range(4000))
    return f"{measure(pairs):+.0f} ({drawn[100]:+.0f} to {drawn[-101]:+.0f})"


def points(pairs):
    return 100 * statistics.mean(task["passed"] - base["passed"] for task, base in pairs)


def percent_more(what):
    return lambda pairs: 100 * (sum(t[what] for t, _ in pairs) / sum(b[what] for _, b in pairs) - 1)


def report(folder):
    found = {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}
    if learned := found.pop("learn", None):
        first = sum(task["passed"] and task["tries"] == 1 for task in learned["tasks"])
        print(f"practice: {learned['passed']} of {len(learned['tasks'])}, {first} at the first try")
    if "retry" not in found:
        return
    base = found["retry"]["first"]
    for arm, result in {"no memory": base, **found}.items():
        pairs = list(zip(result["tasks"], base["tasks"], strict=True))
        families = {}
        for task in result["tasks"]:
            family = task["id"].partition("-")[0]
            families[family] = families.get(family, 0) + task["passed"]
        print(
            f"{arm}: {result['passed']} of {len(pairs)}, {interval(pairs, points)} points; "
            f"{result['steps']} steps, {interval(pairs, percent_more('steps'))}%; "
            f"{result['tokens']} tokens, {interval(pairs, percent_more('tokens'))}%; "
            f"{sum(b['passed'] and not t['passed'] for t, b in pairs)} regressions; {families}"
        )


if __name__ == "__main__":
    kept = Path(sys.argv[1]).absolute()
    for name in sys.argv[2:] or ARMS:
        run(kept, name)
    report(kept)
