"""The blind suites can be solved. A failure gives a task's line number and nothing of its text."""

import ast
import inspect
import json
import runpy
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from lucy.learning.practice.suite import read_suite
from lucy.tool_api import Tool

pytestmark = pytest.mark.parametrize(
    "suite",
    [Path(__file__).with_name(name) for name in ("frozen", "held_out")],
    ids=lambda suite: suite.name,
)


def read_tasks(suite: Path) -> list[dict]:
    return [json.loads(line) for line in (suite / "tasks.jsonl").read_text().splitlines()]


def play(call: str, tools: dict[str, Tool], workspace: Path) -> None:
    node = ast.parse(call, mode="eval").body
    tool = tools[node.func.id]
    arguments = {keyword.arg: ast.literal_eval(keyword.value) for keyword in node.keywords}
    if "agent" in inspect.signature(tool.function).parameters:
        arguments["agent"] = SimpleNamespace(workspace=workspace)
    tool(**arguments)


def passes(check: str, workspace: Path) -> bool:
    return subprocess.run(check, shell=True, cwd=workspace, capture_output=True).returncode == 0


def fault(check: str, calls: list[str], tools: dict[str, Tool], workspace: Path) -> str | None:
    if not 3 <= len(calls) <= 6:
        return "it does not take three to six calls"
    workspace.mkdir()
    for call in calls:
        if passes(check, workspace):
            return "the check passes before the job is done"
        try:
            play(call, tools, workspace)
        except Exception as error:
            return f"a call raised {type(error).__name__}"
    return None if passes(check, workspace) else "the check fails after the last call"


def test_six_families_of_seven_take_turns_and_the_first_of_each_has_a_demo(suite):
    ids = [task.id for task in read_suite(suite).tasks]
    families = [name.removesuffix("-1") for name in ids[:6]]
    if ids != [f"{family}-{number}" for number in range(1, 8) for family in families]:
        pytest.fail("The ids are out of order.", pytrace=False)
    demos = [line for line, task in enumerate(read_tasks(suite), 1) if "demo" in task]
    assert demos == [1, 2, 3, 4, 5, 6]


def test_each_check_passes_only_once_the_solution_or_the_demo_is_finished(suite, tmp_path):
    names = runpy.run_path(str(suite / "tools.py"))
    tools = {name: value for name, value in names.items() if isinstance(value, Tool)}
    solutions = json.loads((suite / "solutions.json").read_text())
    for line, task in enumerate(read_tasks(suite), 1):
        ways = {"solution": solutions.get(task["id"], [])}
        if "demo" in task:
            ways["demo"] = task["demo"]
        for way, calls in ways.items():
            if problem := fault(task["check"], calls, tools, tmp_path / f"{way}-{line}"):
                pytest.fail(f"The {way} for line {line}: {problem}.", pytrace=False)
