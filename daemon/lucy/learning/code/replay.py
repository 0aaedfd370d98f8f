"""Trying new or edited code on a task. Its calls are made for the agent, which then finishes."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from anyio.to_thread import run_sync

from lucy.errors import InvalidInputError
from lucy.learning.code.source import FlawError, Function, function_in, lint
from lucy.learning.code.tools import as_tool, by_function
from lucy.learning.practice.runner import PracticeRunner
from lucy.learning.practice.runs import Calls, Setup
from lucy.learning.practice.suite import Task
from lucy.memory.agent_memory import AgentMemory
from lucy.model.messages import Json
from lucy.prompts import Prompts
from lucy.store.rows import Lesson
from lucy.tool_api import ToolContext
from lucy.toolbox.bound_tool import BoundTool
from lucy.toolbox.toolbox import Toolbox

UNVERIFIED = "it was edited, and has not been replayed or approved since"


async def edit_code(
    memory: AgentMemory, toolbox: Toolbox, prompts: Prompts, lesson: Lesson, text: str
) -> None:
    """An edit starts a new version, which is not offered until it is replayed or approved.

    Text that fails the lint raises InvalidInputError, and changes nothing.
    """
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").strip()
    if text == lesson.text:
        return
    await toolbox.refresh()
    try:
        function = function_in(text)
        specs = {name: one.spec for name, one in by_function(toolbox.tools).items()}
        specs[function.name] = as_tool(function).spec
        # A suite's tools, and another target's skills, are not in the toolbox.
        known = [one.details for one in memory.store.lessons.all(["code"])]
        elsewhere = {name for details in known for name in details.get("calls", ())}
        elsewhere |= {(details.get("interface") or "").partition("(")[0] for details in known}
        flaws = list(lint(function, specs, elsewhere))
        interface = lesson.details.get("interface")
        if function.title != lesson.title or interface not in (None, function.interface):
            flaws.append(FlawError("renamed", interface or lesson.title))
    except FlawError as flaw:
        flaws = [flaw]
    if flaws:
        reasons = " ".join(dict.fromkeys(flaw.explain(prompts) for flaw in flaws))
        raise InvalidInputError(f"{lesson.title} was not changed. {reasons}")
    version = lesson.details.get("version", 1) + 1
    lesson.details = lesson.details | function.details | {"version": version}
    lesson.text, lesson.applies, lesson.edited = text, function.description, True
    memory.lessons.move(lesson, "retired" if lesson.state == "retired" else "proposed", UNVERIFIED)


async def replay(
    runner: PracticeRunner,
    task: Task,
    functions: Sequence[Function],
    calls: Calls,
    max_steps: int | None,
) -> str:
    """Returns why the functions are rejected, or an empty string if they pass."""
    titles = [function.title for function in functions]
    changed: dict[str, bool] = {}

    def watched(skill: BoundTool) -> BoundTool:
        async def call(given: Json, context: ToolContext) -> str:
            before = await run_sync(_fingerprint, context.workspace)
            result = await skill.call(given, context)
            after = await run_sync(_fingerprint, context.workspace)
            changed[skill.name] = changed.get(skill.name, False) or before != after
            return result

        return replace(skill, call=call) if skill.name in titles else skill

    tools = [watched(skill) for skill in runner.code([(None, one.text) for one in functions])]
    run = await runner.run(task, Setup(tools=tools, opening=calls, max_steps=max_steps))
    for step in run.episode.steps[: len(calls)]:
        if step["failed"]:
            return f"{step['tool']} failed in the replay: {' '.join(step['result'].split())[:300]}"
    if not run.passed:
        return "the replay failed the task's check"
    for title in titles:
        if title not in changed:
            return f"{title} was not called in the replay"
        # A helper that only other skills call need not change anything.
        if not changed[title] and any(name == title for name, _ in calls):
            return f"{title} had no effect: it left the workspace as it was"
    return ""


async def replay_edits(runner: PracticeRunner, task: Task, max_steps: int | None) -> list[Json]:
    """Each edited skill that was learned from this task is put to the same test again."""
    memory, results = runner.memory, []
    for lesson in memory.store.lessons.all(["code"], ["proposed"]):
        details, proof = lesson.details, lesson.details.get("replay", {})
        is_due = lesson.reason == UNVERIFIED and proof.get("request") == task.request
        if not is_due or details["target"] not in (None, runner.target):
            continue
        rejected = await replay(runner, task, [function_in(lesson.text)], proof["calls"], max_steps)
        now = memory.store.lessons.get(lesson.id)  # the owner may have acted meanwhile
        if not rejected and now and (now.text, now.reason) == (lesson.text, UNVERIFIED):
            state = "proposed" if runner.learner.candidates.need_approval else "candidate"
            memory.lessons.move(now, state, "its edit passed a replay")
        results.append({"name": lesson.title, "rejected": rejected or None})
    return results


def _fingerprint(workspace: Path) -> list[tuple[Path, int, object]]:
    found = []
    for path in sorted(workspace.rglob("*")):
        content: object = None
        with suppress(OSError):
            if path.is_symlink():
                content = path.readlink()
            elif path.is_file():
                with path.open("rb") as file:
                    content = hashlib.file_digest(file, "sha256").digest()
            found.append((path, os.lstat(path).st_mode, content))
    return found
