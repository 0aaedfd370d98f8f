"""What the agent has on: its tasks, and for a heartbeat all else that might call for action."""

from datetime import timedelta

from lucy.agent.context.budget import TokenBudget
from lucy.agent.context.tool_listing import tool_line
from lucy.agent.deps import AgentDeps
from lucy.agent.silence import SILENT
from lucy.memory.core import STANDING_ORDERS
from lucy.messages import TurnState
from lucy.model.tokens import both_ends, clip, within
from lucy.store.rows import Task

SOON = timedelta(days=1)  # for reminders
NEAR = timedelta(days=2)  # before and after a dated event; an idle agent beats once a day
LONGEST_LINE = 60  # tokens


def agenda(deps: AgentDeps, turn: TurnState) -> str:
    message, prompts = turn.message, deps.prompts
    if task := deps.tasks.of(turn):
        notes = both_ends(task.notes, deps.budget.notes)
        text = "" if message.kind == "task" else both_ends(task.text, deps.budget.notes)
        return prompts("tasks/brief", task=task, text=text, notes=notes, limits=deps.settings.tasks)
    parts = [_open_tasks(deps, deps.tasks.visible_to(message))]
    if message.kind == "heartbeat":
        parts.append(_for_heartbeat(deps))
    elif message.kind == "schedule":
        parts.append(prompts("notices/may_be_silent", word=SILENT))
    return "\n".join(filter(None, parts))


def events_near(deps: AgentDeps) -> list[str]:
    now = deps.memory.clock()
    found = deps.store.facts.events_between(now - NEAR, now + NEAR)
    lines = (
        deps.prompts("agenda/event", text=text, days=(day - now.astimezone().date()).days)
        for text, day in found
    )
    return _lines(deps.budget, list(lines))


def _open_tasks(deps: AgentDeps, tasks: list[Task]) -> str:
    if not (tasks and (update := deps.toolbox.get("task_update"))):
        return ""
    lines = _lines(deps.budget, [deps.prompts("agenda/task", task=task) for task in tasks[::-1]])
    tool = tool_line(deps.budget, update)
    return deps.prompts("agenda/tasks", lines=lines, more=len(tasks) - len(lines), tool=tool)


def _for_heartbeat(deps: AgentDeps) -> str:
    store, now = deps.store, deps.memory.clock()
    reminders = [
        f"{one.due.astimezone():%a %H:%M}: {one.text}"
        for one in store.schedules.soonest(20)
        if one.due <= now + SOON
    ]
    orders = deps.memory.core.blocks().get(STANDING_ORDERS)
    return deps.prompts(
        "agenda/heartbeat",
        silence=silence(deps),
        reminders=_lines(deps.budget, reminders),
        events=events_near(deps),
        said=_lines(deps.budget, deps.outbox.recent_nudges(of_guests=deps.is_guests)),
        orders=orders and orders.text and orders.name,
    )


def _lines(budget: TokenBudget, texts: list[str]) -> list[str]:
    return within(budget.agenda, (clip(" ".join(text.split()), LONGEST_LINE) for text in texts))


def silence(deps: AgentDeps) -> str:
    """How long ago the user wrote, if they have."""
    if not (spoke := deps.store.inbox.last_heard(deps.is_guests)):
        return ""
    span = deps.memory.clock() - spoke
    minutes = max(0, int(span.total_seconds() // 60))
    if minutes < 120:
        return f"{minutes} minutes"
    return f"{minutes // 60} hours" if span.days < 2 else f"{span.days} days"
