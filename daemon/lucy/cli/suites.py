"""Commands that run a practice suite: eval, practice and skills evolve."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import click

from lucy.cli import output
from lucy.cli.connection import call, connect_to_write
from lucy.cli.options import LESSON_KIND, PATH, chosen_agent, json_option
from lucy.cli.progress import watching
from lucy.client import Json
from lucy.errors import LucyError

_FEW = click.IntRange(0, 20)

_max_steps_option = click.option(
    "--max-steps", metavar="N", type=click.IntRange(1, 1000), help="Model calls for each run."
)


def _run_suite(method: str, suite: Path, **params: object) -> Json:
    """The job runs in the daemon, so Ctrl-C has to tell the daemon to stop it."""
    client = connect_to_write()
    try:
        with watching(client):
            return client.call(method, suite=str(suite.resolve()), **params)
    except KeyboardInterrupt:
        with suppress(LucyError):
            client.call("practice.stop")
        output.note("Stopped. The same command will resume.")
        raise


def _outcome(task: Json) -> str:
    return "pass" if task["passed"] else "FAIL"


def _why(task: Json) -> str:
    """The end of what a failed check printed."""
    return "" if task["passed"] else task["check_output"].rpartition("\n")[2]


def _totals(tasks: Sequence[Json]) -> str:
    passed, steps, tokens = (sum(t[key] for t in tasks) for key in ("passed", "steps", "tokens"))
    spent = f"{output.counted(steps, 'step')}, {output.counted(tokens, 'token')}"
    return f"{passed:,} of {len(tasks):,} passed, {spent}"


@click.command("eval")
@click.argument("suite", type=PATH)
@click.option("--without-lessons", is_flag=True, help="Also run it without them, and compare.")
@click.option("--without-skill", metavar="NAME", help="Also run it without this, and compare.")
@click.option(
    "--kind",
    "kinds",
    type=LESSON_KIND,
    multiple=True,
    help="Use only this kind of lesson; may be repeated.",
)
@click.option("--retries", metavar="N", type=_FEW, default=0, help="Retry a failure.")
@_max_steps_option
@json_option
def evaluate(suite: Path, kinds: tuple[str, ...], **options: object) -> None:
    """Run a practice suite, and learn nothing from it.

    SUITE is a folder with a tasks.jsonl of {id, request, check}, and perhaps files/ and tools.py.
    Its checks and tools are code that runs on this machine. A failing task is not a failing
    command. After Ctrl-C, the same command resumes.

    $ lucy eval suites/ops
    $ lucy eval suites/ops --without-lessons
    $ lucy eval suites/ops --kind example --kind insight --json
    """
    scores = _run_suite("eval", suite, kinds=kinds or None, **options)
    output.show(scores, _paired(scores) if "without" in scores else _single(scores["tasks"]))


def _single(tasks: list[Json]) -> str:
    rows = [[str(task["id"]), *_cells(task), _why(task)] for task in tasks]
    return f"{output.table([['task', 'result', 'steps', 'tokens', ''], *rows])}\n{_totals(tasks)}"


def _paired(scores: Json) -> str:
    tasks, bare = scores["tasks"], scores["without"]["tasks"]
    header = ["task", "with", "steps", "tokens", "without", "steps", "tokens"]
    rows = [[str(a["id"]), *_cells(a), *_cells(b)] for a, b in zip(tasks, bare, strict=True)]
    changes = [
        output.one_line(f"{key.title()}: {', '.join(map(str, scores[key])) or 'none'}")
        for key in ("gains", "regressions")
    ]
    sums = [f"With: {_totals(tasks)}", f"Without: {_totals(bare)}"]
    return "\n".join([output.table([header, *rows]), *sums, *changes])


def _cells(task: Json) -> list[object]:
    return [_outcome(task), task["steps"], task["tokens"]]


@click.command(context_settings={"show_default": True})
@click.argument("suite", type=PATH, required=False)
@click.option("--retries", metavar="N", type=_FEW, default=2, help="More tries at a failed task.")
@click.option("--no-reflect", is_flag=True, help="Retry with no new plan and no exploring.")
@click.option(
    "--parallel", metavar="K", type=click.IntRange(1, 20), default=1, help="Runs to contrast."
)
@click.option("--rechecks", metavar="K", type=_FEW, default=0, help="Reviews of each answer.")
@_max_steps_option
@click.option("--stop", is_flag=True, help="Stop the suite that the agent is on.")
@json_option
def practice(suite: Path | None, no_reflect: bool, stop: bool, **options: object) -> None:
    """Have the agent learn from a practice suite, away from its real conversation.

    SUITE is as for `lucy eval`. After Ctrl-C or --stop, the same command resumes.

    $ lucy practice suites/ops
    $ lucy practice suites/ops --parallel 3 --retries 0
    $ lucy practice --stop
    """
    if stop:
        done = call("practice.stop")
        text = "Stopped." if done["stopped"] else "The agent is not on a suite."
    elif suite:
        done = _run_suite("practice", suite, reflect=not no_reflect, **options)
        text = _report(done)
    else:
        raise click.UsageError("Give a SUITE, or --stop.")
    output.show(done, text)


def _report(done: Json) -> str:
    tasks = done["tasks"]
    header = ["task", "result", "tries", "model calls", "lessons", ""]
    rows = [
        [str(t["id"]), _outcome(t) + _way(t), t["tries"], t["steps"], len(t["lessons"]), _why(t)]
        for t in tasks
    ]
    code = [output.one_line(line, 240) for task in tasks if "code" in task for line in _code(task)]
    learned = output.counted(len({id for task in tasks for id in task["lessons"]}), "lesson")
    if written := sum(len(task["code"]["admitted"]) for task in tasks if "code" in task):
        learned += f" and {output.counted(written, 'code skill')}"
    total = f"{done['passed']:,} of {len(tasks):,} passed, {learned} in `lucy lessons`"
    if done["passed"] < len(tasks):
        total += '\nTo show how a task is done, give its line a "demo", such as ["drain(\'web\')"].'
    if done["proposed"]:
        total += f"\nAwaiting `lucy lessons approve`: {done['proposed']:,}"
    return "\n".join([output.table([header, *rows]), *code, total])


def _way(task: Json) -> str:
    ways = {"explored": ", by exploring", "shown": ", as you showed it"}
    return ways.get(task["way"], "") if task["passed"] else ""


def _code(task: Json) -> Iterator[str]:
    code = task["code"]
    for edit in code["edits"]:
        yield f"Your edit of {edit['name']}: {edit['rejected'] or 'it passed its replay'}"
    if code["admitted"]:
        yield f"Code from {task['id']}: {', '.join(code['admitted'])}"
    else:
        yield f"No code from {task['id']}: {code['rejected']}"


@click.command()
@click.argument("name", metavar="SKILL")
@click.argument("suite", type=PATH)
@click.option("--draft", metavar="PURPOSE", help="Start from a model's draft of a new skill.")
@_max_steps_option
@json_option
def evolve(name: str, suite: Path, draft: str | None, max_steps: int | None) -> None:
    """Improve one on a suite, and keep the change if it wins on held-out tasks.

    $ lucy skills evolve restarts suites/ops
    $ lucy skills evolve deploys suites/ops --draft "Deploying a service"
    """
    report = _run_suite("skills.evolve", suite, name=name, draft=draft, max_steps=max_steps)
    if output.shown_as_json(report):
        return
    if report["draft"]:
        output.result(f"The draft:\n{report['draft']}\n")
    if report["diff"]:
        output.result(f"{report['diff']}\n")
    for line in _findings(report):
        output.result(output.one_line(line, 240))
    output.result(output.one_line(_what_was_kept(report, chosen_agent())))


def _findings(report: Json) -> list[str]:
    lines = [
        f"Learned from: {_totals(report['learned_from']['tasks'])}. Patches: {report['patches']:,}."
    ]
    lines += [f"Discarded task {one['id']}: {one['reason']}" for one in report["discarded"]]
    lines += [
        f"Withheld from {edit['file']}, as {edit['reason']}: {edit['new']}"
        for edit in report["withheld"]
    ]
    if held_out := report["held_out"]:
        lines.append(f"Held out, before: {_totals(held_out['without']['tasks'])}.")
        lines.append(f"Held out, after: {_totals(held_out['tasks'])}.")
        lines += [f"Regression: task {id}" for id in held_out["regressions"]]
    return lines


def _what_was_kept(report: Json, agent: str) -> str:
    if not (kept := report["kept"]):
        return f"Nothing was kept. {report['reason']}"
    name = report["name"]
    if version := kept.get("version"):
        said = f"Kept as version {version} of {name}."
        undo = ["revert", name, str(version - 1)] if version > 1 else ["remove", name]
    else:
        said = f"Kept in {kept['folder']}. Your original is unchanged in {kept['original']}."
        undo = ["add", "--replace", kept["original"]] if kept["set_aside"] else ["remove", name]
    return f"{said} To undo: {shlex.join(['lucy', 'skills', *undo, '--agent', agent])}"
