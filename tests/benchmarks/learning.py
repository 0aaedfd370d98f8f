"""Does practice on some tasks help with unseen ones? Uses the model that LUCY_MODEL__ names.

python -m tests.benchmarks.learning FOLDER [ARM...]

FOLDER keeps the homes and the results, so the same command resumes. Arms that share no home can
run side by side.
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
# The home that practises, the kinds of lesson that it draws, and those that the test may use.
LEARNERS = {
    "default": ("default", "", None),
    "all": ("all", "example,insight,workflow", None),
    "insights": ("all", "example,insight,workflow", ["insight"]),
}
ARMS = ["retry", *LEARNERS, "code", "evolve"]
SETTINGS = {"LUCY_HEARTBEAT__EVERY": "off", "LUCY_SKILLS__SHARED": "false"}


def part(folder, name, wanted):
    if not (suite := folder / "suites" / name).exists():
        suite.mkdir(parents=True)
        shutil.copy(SUITE / "tools.py", suite)
        tasks = [task for task in read_lines(SUITE / "tasks.jsonl") if wanted(task["id"])]
        (suite / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    return str(suite)


def is_seen(id):
    return int(id.partition("-")[2]) <= LEARNED_FROM


def once(folder, name, method, suite, /, *, home=None, learning="", **params):
    """Keeps the result as NAME.json. With no `learning`, the kinds of lesson are the default."""
    if not (result := folder / f"{name}.json").exists():
        (home := folder / (home or name)).mkdir(parents=True, exist_ok=True)
        with serving(home, **SETTINGS, LUCY_LEARNING__KINDS=learning) as client:
            found = client.call(method, suite=suite, max_steps=MAX_STEPS, **params)
        result.write_text(json.dumps(found))


def run(folder, arm):
    seen = part(folder, "seen", is_seen)
    unseen = part(folder, "unseen", lambda id: not is_seen(id))
    if arm == "retry":  # its first tries are the arm with no memory
        once(folder, arm, "eval", unseen, kinds=[], retries=1)
    elif arm == "code":
        long = part(folder, arm, lambda id: id in ("restart-1", "ticket-1"))
        once(folder, arm, "practice", long, learning="code", retries=0)
    elif arm == "evolve":
        hard = part(folder, arm, lambda id: id.startswith("ship") and is_seen(id))
        draft = "Shipping parcels."
        once(folder, arm, "skills.evolve", hard, name="shipping", draft=draft)
    else:
        home, learning, used = LEARNERS[arm]
        once(folder, f"{home}-practice", "practice", seen, home=home, learning=learning)
        once(folder, arm, "eval", unseen, home=home, learning=learning, kinds=used)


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
    for name in [name for name in found if name.endswith("-practice")]:
        tasks = found.pop(name)["tasks"]
        passes = [task["tries"] for task in tasks if task["passed"]]
        print(f"{name}: {len(passes)} of {len(tasks)}, {passes.count(1)} at the first try")
    for task in found.pop("code", {}).get("tasks", ()):
        print("code:", task["id"], task["code"])
    if evolved := found.pop("evolve", None):
        print("evolve:", json.dumps(evolved, indent=1))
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
