"""Starting a task, and keeping it up to date."""

from datetime import datetime
from pathlib import PurePosixPath
from typing import Literal

from anyio.to_thread import run_sync

from lucy.agent.call_context import CallContext
from lucy.agent.guided.grounding import absent, subject_words
from lucy.agent.schedules.when import next_due
from lucy.agent.tasks import folders
from lucy.agent.tasks.checks import run_check
from lucy.errors import InvalidInputError
from lucy.model.tokens import count
from lucy.store.rows import Task
from lucy.tool_api import ToolError, tool

State = Literal["open", "blocked", "done", "failed", "cancelled"]
_DAY = 86400
_ONLY_LOOK = ("read_file", "list_files", "task_update")


@tool(repeatable=True)
async def task_add(agent: CallContext, text: str, fresh: bool = False) -> str:
    """Start a background task: a long job, a plan to carry out, or keeping watch on a folder or a
    page. text: all that it needs to know. fresh: keep its steps out of this conversation."""
    deps, tasks = agent.deps, agent.deps.tasks
    if (running := tasks.of(agent.turn)) and running.parent_id:
        raise ToolError("side work cannot start more side work. Do it here.")
    if same := [one for one in tasks.visible_to(agent.turn.message) if one.text == text.strip()]:
        raise ToolError(f"that is task {same[0].id} already.")
    if agent.rights.source == "heartbeat" and not running and tasks.has_had_enough_from_beats(text):
        raise ToolError("heartbeats have started that task, or enough others, within a day.")
    try:
        task = tasks.draft(text, agent.turn)
    except InvalidInputError as error:
        raise ToolError(str(error)) from None
    task.fresh = fresh
    agent.write(lambda _: tasks.add(task))
    return deps.prompts("tasks/added", task=task, start=tasks.start_of(task))


@tool(repeatable=True, timeout=_DAY)  # the sandbox has its own, for the check
async def task_update(
    agent: CallContext,
    id: int,
    notes: str | None = None,
    state: State | None = None,
    message: str = "",
    wait_until: str = "",
    watch_folder: str = "",
) -> str:
    """Replace a task's notes, end it, or make it wait. blocked: it needs the user. message: what
    the user is told. wait_until: such as 'in 2 hours'."""
    deps, tasks, task = agent.deps, agent.deps.tasks, _find(agent, id)
    watch_folder = watch_folder and str(PurePosixPath(watch_folder))
    is_own = id == agent.turn.message.task_id
    if notes and (size := count(notes)) > deps.budget.notes:
        raise ToolError(
            f"notes may have {deps.budget.notes} tokens, not {size}. Keep more in files."
        )
    if state == "done" and task.check:
        verdict = await run_check(task.check, deps.sandbox, agent.workspace, deps.folders())
        if not verdict.passed:
            if is_own:
                note = deps.prompts("tasks/checked", verdict=verdict)
                await deps.store.database.writable()
                deps.episodes.note_failed_check(agent.turn, note)
            raise ToolError(deps.prompts("tasks/unchecked", verdict=verdict).strip("[]"))
    is_ending = state in ("done", "failed", "cancelled")
    until = _time(agent, wait_until) if wait_until and not is_ending else None
    files = await _files(agent, task, watch_folder) if watch_folder and not is_ending else None
    is_waiting = bool(until) or files is not None

    def apply(_: object) -> None:
        # Results add up. A question or a failure takes the place of whatever was said before.
        is_added = is_own and (is_waiting or state in (None, "open", "done"))
        if is_added and message.strip():
            deps.progress.note_words(agent.turn, message.strip())
        if not (task := deps.store.tasks.get(id)) or task.has_ended:  # the owner was quicker
            return
        if notes is not None:
            task.notes, task.noted_in = notes.strip(), agent.turn.id
        if is_waiting:
            task.folder, task.files, task.arrived = watch_folder or None, files or {}, []
            tasks.wait(task, "time" if files is None else "folder", until)
        elif state and state != "open":
            _stop(agent, task, state, "" if is_added else message.strip())
        elif state and not is_own and not tasks.approvals(task):
            tasks.resume(task, message)
        else:
            deps.store.tasks.save(task)

    agent.write(apply)
    return deps.prompts(
        "tasks/updated", id=id, state=state, until=until, is_watching=files is not None
    )


def _stop(agent: CallContext, task: Task, state: str, message: str) -> None:
    """Another turn's reply tells of it, so only the task's own turn leaves a report to be sent."""
    tasks, is_own = agent.deps.tasks, task.id == agent.turn.message.task_id
    task.report, task.owes_report = message or task.report or task.notes, is_own
    if state != "blocked":
        tasks.end(task, state)
    elif is_own and not _has_asked(agent, task):
        tasks.wait(task, "answer")
    else:  # they have been asked, so their every message need not wake it
        task.owes_report = False
        tasks.wait(task, "resume")


def _has_asked(agent: CallContext, task: Task) -> bool:
    said = agent.deps.store.outbox.last_of_task(task.id)
    return bool(said) and not absent(subject_words(task.report), said)


def _find(agent: CallContext, id: int) -> Task:
    """A task's turn may change that task alone, and a heartbeat only what heartbeats have set."""
    message = agent.turn.message
    found = [t for t in agent.deps.tasks.visible_to(message) if message.task_id in (None, t.id)]
    found = [task for task in found if message.rights in ("owner", task.source)]
    if task := next((one for one in found if one.id == id), None):
        return task
    known = ", ".join(str(one.id) for one in found) or "none"
    raise ToolError(f"there is no open task {id} that you can change here. There are: {known}.")


def _time(agent: CallContext, words: str) -> datetime:
    try:
        return next_due(words, agent.deps.memory.clock())
    except InvalidInputError as error:
        raise ToolError(str(error)) from None


async def _files(agent: CallContext, task: Task, path: str) -> folders.Snapshot:
    """What the folder holds, but for files that have come unseen while the task was working."""
    deps, turn = agent.deps, agent.turn
    if not any(one.name == "list_files" for one in deps.permitted(turn.message.rights)):
        raise ToolError("you may not look at files in this turn.")
    folder = deps.locate(path, turn.message.rights)
    if await run_sync(folders.is_too_large, folder):
        raise ToolError(f"it holds over {folders.MOST_FILES} files. Watch a folder within it.")
    records = deps.store.records.of_event(turn.id)
    if path != task.folder:
        seen = "\n".join(record.text for record in records)
        since = turn.message.time if task.steps > turn.steps else task.time
        return await run_sync(folders.snapshot, folder, since, seen)
    calls = (r.text for r in records if r.kind == "call" and not r.text.startswith(_ONLY_LOOK))
    return await run_sync(folders.caught_up, folder, task.files, "\n".join(calls))
