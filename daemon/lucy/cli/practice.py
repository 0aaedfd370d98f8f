from collections.abc import Iterator
from pathlib import Path

import click

from lucy.cli import output
from lucy.cli.connection import connect
from lucy.cli.options import PATH, agent_option, json_option
from lucy.cli.suites import max_steps_option, outcome, run_suite, why
from lucy.client import Json

_FEW = click.IntRange(0, 20)


@click.command(context_settings={"show_default": True})
@click.argument("suite", type=PATH, required=False)
@click.option("--retries", metavar="N", type=_FEW, default=2, help="More tries at a failed task.")
@click.option("--no-reflect", is_flag=True, help="Retry without first writing a new plan.")
@click.option(
    "--parallel", metavar="K", type=click.IntRange(1, 20), default=1, help="Runs to contrast."
)
@click.option("--rechecks", metavar="K", type=_FEW, default=0, help="Reviews of each answer.")
@max_steps_option
@click.option("--stop", is_flag=True, help="Stop the suite that the agent is on.")
@agent_option
@json_option
def practice(
    suite: Path | None, no_reflect: bool, stop: bool, as_json: bool, **options: object
) -> None:
    """Have the agent learn from a practice suite, away from its real conversation.

    SUITE is as for `lucy eval`. After Ctrl-C or --stop, the same command resumes.

    \b
    Examples:
      lucy practice suites/ops
      lucy practice suites/ops --parallel 3 --retries 0
      lucy practice --stop
    """
    if stop:
        done = connect()[0].call("practice.stop")
        text = "Stopped." if done["stopped"] else "The agent is not on a suite."
    elif suite:
        done = run_suite("practice", suite, reflect=not no_reflect, **options)
        text = _report(done)
    else:
        raise click.UsageError("Give a SUITE, or --stop.")
    if as_json:
        output.result_json(done)
    else:
        output.result(text)


def _report(done: Json) -> str:
    tasks = done["tasks"]
    header = ["task", "result", "tries", "steps", "lessons", ""]
    rows = [
        [str(t["id"]), outcome(t), t["tries"], t["steps"], len(t["lessons"]), why(t)] for t in tasks
    ]
    code = [output.one_line(line, 240) for task in tasks if "code" in task for line in _code(task)]
    learned = output.counted(len({id for task in tasks for id in task["lessons"]}), "lesson")
    if written := sum(len(task["code"]["admitted"]) for task in tasks if "code" in task):
        learned += f" and {output.counted(written, 'code skill')}"
    total = f"{done['passed']:,} of {len(tasks):,} passed, {learned} in `lucy lessons`"
    if done["proposed"]:
        total += f"\nAwaiting `lucy lessons approve`: {done['proposed']:,}"
    return "\n".join([output.table([header, *rows]), *code, total])


def _code(task: Json) -> Iterator[str]:
    code = task["code"]
    for edit in code["edits"]:
        yield f"Your edit of {edit['name']}: {edit['rejected'] or 'it passed its replay'}"
    if code["admitted"]:
        yield f"Code from {task['id']}: {', '.join(code['admitted'])}"
    else:
        yield f"No code from {task['id']}: {code['rejected']}"
