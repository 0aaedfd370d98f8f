"""Running a task's check, which alone says whether such a task is done."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lucy.agent.people import without_notes
from lucy.model.tokens import both_ends
from lucy.tool_api import ToolError
from lucy.toolbox.sandbox import Sandbox

LONGEST_OUTPUT = 150  # tokens


@dataclass(frozen=True)
class Verdict:
    passed: bool
    output: str


async def run_check(
    command: str, sandbox: Sandbox, workspace: Path, granted: Sequence[Path]
) -> Verdict:
    try:
        outcome = await sandbox.run(command, workspace, folders=granted)
    except ToolError as error:
        return Verdict(passed=False, output=str(error))
    ending = "It timed out." if outcome.timed_out else f"Exit code {outcome.code}."
    output = without_notes(both_ends(outcome.output.strip(), LONGEST_OUTPUT))
    return Verdict(not (outcome.code or outcome.timed_out), f"{ending} {output}".strip())
