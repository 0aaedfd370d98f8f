"""Does practice on some tasks help with unseen ones? Uses the model that LUCY_MODEL__ names.

python -m tests.benchmarks.learning held_out|frozen|tuning FOLDER [ARM...]

FOLDER keeps the homes and the results, so the same command resumes.
"""

import json
import random
import shutil
import statistics
import sys
from contextlib import contextmanager
from pathlib import Path

from lucy.home import shipped
from lucy.memory.skills.examples import EXAMPLES
from tests.benchmarks.harness import read_lines, serving

SUITES = {
    "held_out": Path(__file__).with_name("held_out"),
    "frozen": Path(__file__).with_name("frozen"),
    "tuning": shipped("config", "suites", "operations"),
}
LEARNED_FROM = 3  # of the tasks of each family
MAX_STEPS = 9
LEARNED = "example,code,workflow,insight"
# The kinds of lesson that each arm may use, of those that one practice drew.
KINDS = {"code": ["example", "code"], "examples": ["example"], "advice": ["workflow", "insight"]}
ARMS = ["practice", "code", "retry", "examples", "evolve", "advice"]
SETTINGS = {"LUCY_HEARTBEAT__EVERY": "off", "LUCY_SKILLS__SHARED": "false"}


def family(task):
    return task["id"].partition("-")[0]


def is_seen(task):
    return int(task["id"].partition("-")[2]) <= LEARNED_FROM


class Benchmark:
    def __init__(self, suite, folder):
        self.suite, self.folder = suite, folder
        self.tasks = read_lines(suite / "tasks.jsonl")
        self.demos = [task for task in self.tasks if "demo" in task]
        self.tasks = [{key: task[key] for key in task if key != "demo"} for task in self.tasks]
        self.seen = [task for task in self.tasks if is_seen(task)]
        # Together, a family's tasks find their example in the model's cache.
        self.unseen = sorted((task for task in self.tasks if not is_seen(task)), key=family)

    def run(self, arm):
        if arm == "practice":
            self.practise()
        elif arm == "evolve":
            for name in dict.fromkeys(map(family, self.seen)):
                self.evolve(name)
        elif arm == "retry":  # its first tries are the arm with no memory
            with self.daemon("bare") as client:
                self.once(client, arm, "eval", self.unseen, kinds=[], retries=1)
        else:
            with self.daemon("practised") as client:
                self.once(client, arm, "eval", self.unseen, kinds=KINDS[arm])

    def practise(self):
        """The owner shows a family's first task only if it was not solved alone."""
        firsts = [task for task in self.seen if task["id"].endswith("-1")]
        with self.daemon("practised", LEARNED) as client:
            alone = self.once(client, "practice-1", "practice", firsts)
            unsolved = {task["id"] for task in alone["tasks"] if not task["passed"]}
            shown = [task for task in self.demos if task["id"] in unsolved]
            others = [task for task in self.seen if task not in firsts]
            self.once(client, "practice-2", "practice", shown + others)

    def evolve(self, name):
        """A draft is evolved on a family's seen tasks, of which the owner shows the first.
        Both forms of the skill then meet the unseen tasks, with no lessons."""
        seen, unseen = ([t for t in some if family(t) == name] for some in (self.seen, self.unseen))
        demos = {task["id"]: task for task in self.demos}
        seen = [demos.get(task["id"], task) for task in seen]
        with self.daemon(f"evolved-{name}") as client:
            given = {"name": name, "draft": f"Handling {name} requests."}
            evolved = self.once(client, f"evolve-{name}", "skills.evolve", seen, **given)
            if evolved["kept"]:
                self.once(client, f"evolve-{name}-after", "eval", unseen)
                skill = Path(evolved["kept"]["folder"], "SKILL.md")
                head = skill.read_text().rpartition("\n---\n")[0]
                skill.write_text(f"{head}\n---\n{evolved['draft']}\n")
                skill.with_name(EXAMPLES).unlink(missing_ok=True)
                self.once(client, f"evolve-{name}-before", "eval", unseen)

    @contextmanager
    def daemon(self, name, kinds=""):
        (home := self.folder / name).mkdir(parents=True, exist_ok=True)
        with serving(home, **SETTINGS, LUCY_LEARNING__KINDS=kinds) as client:
            yield client

    def once(self, client, label, method, tasks, /, **params):
        """Keeps the result as LABEL.json."""
        if not (result := self.folder / f"{label}.json").exists():
            if not (suite := self.folder / "suites" / label).exists():
                suite.mkdir(parents=True)
                shutil.copy(self.suite / "tools.py", suite)
                (suite / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
            found = client.call(method, suite=str(suite), max_steps=MAX_STEPS, **params)
            result.write_text(json.dumps(found))
        return json.loads(result.read_text())


def interval(pairs, measure):
    """95%, by a bootstrap over tasks."""
    chance = random.Random(0)
    drawn = sorted(measure(chance.choices(pairs, k=len(pairs))) for _ in range(4000))
    return f"{measure(pairs):+.0f} ({drawn[100]:+.0f} to {drawn[-101]:+.0f})"


def points(pairs):
    return 100 * statistics.mean(task["passed"] - base["passed"] for task, base in pairs)


def percent_more(what):
    return lambda pairs: 100 * (sum(t[what] for t, _ in pairs) / sum(b[what] for _, b in pairs) - 1)


def compare(label, result, base):
    pairs = list(zip(result["tasks"], base["tasks"], strict=True))
    families = {family(task): 0 for task in result["tasks"]}
    for task in result["tasks"]:
        families[family(task)] += task["passed"]
    passes = [task["steps"] for task in result["tasks"] if task["passed"]]
    print(
        f"{label}: {result['passed']} of {len(pairs)}, {interval(pairs, points)} points; "
        f"{result['steps']} steps, {interval(pairs, percent_more('steps'))}%; "
        f"{statistics.mean(passes or [0]):.1f} in a pass; "
        f"{result['tokens']} tokens, {interval(pairs, percent_more('tokens'))}%; "
        f"{sum(b['passed'] and not t['passed'] for t, b in pairs)} made worse; {families}"
    )


def pooled(results):
    totals = {key: sum(one[key] for one in results) for key in ("passed", "steps", "tokens")}
    return totals | {"tasks": [task for one in results for task in one["tasks"]]}


def report(folder):
    found = {path.stem: json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))}
    for label, result in found.items():
        for task in result["tasks"] if label.startswith("practice") else ():
            code = task["code"]["admitted"] or task["code"]["rejected"]
            print(task["id"], task["way"] if task["passed"] else "failed", task["tries"], code)
        if "draft" in result:
            print(label, result["reason"], result["discarded"], result["diff"], sep="\n")
    if kept := [label.removesuffix("before") for label in found if label.endswith("-before")]:
        after, before = (pooled([found[one + end] for one in kept]) for end in ("after", "before"))
        compare(f"evolved skills, against {before['passed']}", after, before)
    if base := found.get("retry", {}).get("first"):
        for arm, result in {"no memory": base, **found}.items():
            if arm in ("no memory", *ARMS):
                compare(arm, result, base)
    if "code" in found and "examples" in found:
        compare("code, against examples", found["code"], found["examples"])


if __name__ == "__main__":
    benchmark = Benchmark(SUITES[sys.argv[1]], Path(sys.argv[2]).absolute())
    for name in sys.argv[3:] or ARMS:
        benchmark.run(name)
    report(benchmark.folder)
