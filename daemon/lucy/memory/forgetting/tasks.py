"""What forgetting takes from tasks."""

from collections.abc import Callable, Collection

from lucy.memory.forgetting.cuts import Cuts, Redact, Sentences, said_in
from lucy.memory.forgetting.words import lost
from lucy.store.rows import Task
from lucy.store.sqlite.agent import AgentStore


def plan_tasks(
    store: AgentStore, turns: Collection[int], cuts: Cuts, redaction: Callable[[int], Redact]
) -> list[Task]:
    """Those that change, as they will be. One whose orders change is cancelled, since what is left
    of them might mean something else."""
    if not (tasks := store.tasks.newest()):
        return []
    gone = Sentences(
        sentence
        for row in cuts.rows.values()
        if row.event_id
        for sentence in lost(said_in(row.kind, row.text), said_in(row.kind, cuts.text(row)))
    )
    changed = []
    for task in tasks:
        before, redact = task.model_dump(), redaction(task.id)
        task.text = "" if task.event_id in turns else redact(task.text)
        task.check = task.check if redact(task.check or "") == (task.check or "") else None
        task.folder = task.folder if redact(task.folder or "") == (task.folder or "") else None
        task.arrived = [name for name in task.arrived if redact(name) == name]
        task.allowed = [grant for grant in task.allowed if redact(grant) == grant]
        task.notes, task.news, task.report = (
            gone.redact(redact(text)) for text in (task.notes, task.news, task.report)
        )
        is_altered = any(
            getattr(task, name) != before[name] for name in ("text", "check", "folder")
        )
        if is_altered and not task.has_ended:
            _cancelled(task)
        if task.model_dump() != before:
            changed.append(task)
    return changed


def _cancelled(task: Task) -> Task:
    task.state, task.waits_for, task.due, task.folder = "cancelled", None, None, None
    return task


def erase_tasks(store: AgentStore, tasks: list[Task]) -> None:
    """Side work ends with its parent, and a parent does not wait for side work that has ended."""
    for task in tasks:
        task.results, task.files = {}, task.files if task.folder else {}
        store.tasks.save(task)
    ended = {task.id for task in tasks if task.has_ended}
    for task in store.tasks.unended():
        if task.parent_id in ended:
            store.tasks.save(_cancelled(task))
    for parent in store.tasks.unended():
        has_side_work = any(one.parent_id == parent.id for one in store.tasks.unended())
        if parent.waits_for == "side work" and not has_side_work:
            parent.waits_for, parent.due = None, parent.time
            store.tasks.save(parent)
    running = {task.id for task in store.tasks.unended()} | {None}
    asked = ((one.id, store.inbox.get(one.event_id)) for one in store.approvals.pending())
    store.approvals.remove([id for id, turn in asked if turn.message.task_id not in running])
    store.tasks.remove([task.id for task in tasks if not task.text])
