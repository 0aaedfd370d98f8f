from pathlib import Path

import click

from lucy.cli import output
from lucy.cli.options import LESSON_KIND, PATH, agent_option, json_option
from lucy.cli.suites import max_steps_option, outcome, run_suite, totals, why
from lucy.client import Json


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
@click.option(
    "--retries", metavar="N", type=click.IntRange(0, 20), default=0, help="Retry a failure."
)
@max_steps_option
@agent_option
@json_option
def evaluate(suite: Path, kinds: tuple[str, ...], as_json: bool, **options: object) -> None:
    """Run a practice suite, and learn nothing from it.

    SUITE is a folder with a tasks.jsonl of {id, request, check}, and perhaps files/ and tools.py.
    Its checks and tools are code that runs on this machine. A failing task is not a failing
    command. After Ctrl-C, the same command resumes.

    \b
    Examples:
      lucy eval suites/ops
      lucy eval suites/ops --without-lessons
      lucy eval suites/ops --kind example --kind insight --json
    """
    scores = run_suite("eval", suite, kinds=kinds or None, **options)
    if as_json:
        output.result_json(scores)
    else:
        output.result(_paired(scores) if "without" in scores else _single(scores["tasks"]))


def _single(tasks: list[Json]) -> str:
    rows = [[str(task["id"]), *_cells(task), why(task)] for task in tasks]
    return f"{output.table([['task', 'result', 'steps', 'tokens', ''], *rows])}\n{totals(tasks)}"


def _paired(scores: Json) -> str:
    tasks, bare = scores["tasks"], scores["without"]["tasks"]
    header = ["task", "with", "steps", "tokens", "without", "steps", "tokens"]
    rows = [[str(a["id"]), *_cells(a), *_cells(b)] for a, b in zip(tasks, bare, strict=True)]
    changes = [
        output.one_line(f"{key.title()}: {', '.join(map(str, scores[key])) or 'none'}")
        for key in ("gains", "regressions")
    ]
    sums = [f"With: {totals(tasks)}", f"Without: {totals(bare)}"]
    return "\n".join([output.table([header, *rows]), *sums, *changes])


def _cells(task: Json) -> list[object]:
    return [outcome(task), task["steps"], task["tokens"]]
