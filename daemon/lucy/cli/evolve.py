import shlex
from pathlib import Path

import click

from lucy.cli import output
from lucy.cli.options import PATH, agent_option, chosen_agent, json_option
from lucy.cli.suites import max_steps_option, run_suite
from lucy.client import Json


@click.command()
@click.argument("name", metavar="SKILL")
@click.argument("suite", type=PATH)
@click.option("--draft", metavar="PURPOSE", help="Start from a model's draft of a new skill.")
@max_steps_option
@agent_option
@json_option
def evolve(name: str, suite: Path, draft: str | None, max_steps: int | None, as_json: bool) -> None:
    """Improve one on a suite, and keep the change if it wins on held-out tasks.

    \b
    Examples:
      lucy skills evolve restarts suites/ops
      lucy skills evolve deploys suites/ops --draft "Deploying a service"
    """
    report = run_suite("skills.evolve", suite, name=name, draft=draft, max_steps=max_steps)
    if as_json:
        output.result_json(report)
        return
    if report["draft"]:
        output.result(f"The draft:\n{report['draft']}\n")
    if report["diff"]:
        output.result(f"{report['diff']}\n")
    for line in _findings(report):
        output.result(output.one_line(line, 240))
    output.result(output.one_line(_outcome(report, chosen_agent())))


def _findings(report: Json) -> list[str]:
    lines = [f"Learned from: {_score(report['learned_from'])}. Patches: {report['patches']:,}."]
    lines += [f"Discarded task {one['id']}: {one['reason']}" for one in report["discarded"]]
    lines += [
        f"Withheld from {edit['file']}, as {edit['reason']}: {edit['new']}"
        for edit in report["withheld"]
    ]
    if held_out := report["held_out"]:
        lines.append(f"Held out, before: {_score(held_out['without'])}.")
        lines.append(f"Held out, after: {_score(held_out)}.")
        lines += [f"Regression: task {id}" for id in held_out["regressions"]]
    return lines


def _score(scores: Json) -> str:
    spent = f"{output.counted(scores['steps'], 'step')}, {scores['tokens']:,} tokens"
    return f"{scores['passed']:,} of {len(scores['tasks']):,} passed, {spent}"


def _outcome(report: Json, agent: str) -> str:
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
