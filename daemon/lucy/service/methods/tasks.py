"""Setting tasks, looking at them, and stopping or resuming them."""

from typing import Annotated

from pydantic import Field

from lucy.agent.agent import Agent
from lucy.agent.tasks.board import LONGEST_TEXT
from lucy.errors import InvalidInputError
from lucy.model.messages import Json
from lucy.service.methods.table import Id, agent_method
from lucy.store.rows import Task

Words = Annotated[str, Field(max_length=LONGEST_TEXT, pattern=r"\S")]
_SHOWN = {"id", "text", "state", "notes", "check", "report", "waits_for", "folder"}
_SHOWN |= {"time", "source", "parent_id", "steps", "tokens", "allowed"}


@agent_method("task.add", create=True, wake=True)
async def add(agent: Agent, text: Words, check: Words | None = None, fresh: bool = False) -> Json:
    if check and (problem := await agent.deps.sandbox.problem()):
        raise InvalidInputError(f"A check cannot run. {problem}")
    task = agent.deps.tasks.draft(text)
    task.check, task.fresh = check, fresh
    agent.deps.tasks.add(task)
    agent.interrupt()
    return _describe(agent, task)


@agent_method("task.list")
async def list_tasks(
    agent: Agent, ended: Annotated[int, Field(ge=1, le=10_000)] | None = None
) -> Json:
    """With `ended`, only so many of those that have ended."""
    rows, limits = agent.store.tasks, agent.deps.settings.tasks
    unended = rows.unended()
    over = [
        task for task in rows.newest(len(unended) + ended + 1 if ended else -1) if task.has_ended
    ]
    listed = sorted([*unended, *over[:ended]], key=lambda task: -task.id)
    return {
        "tasks": [_describe(agent, task) for task in listed],
        "more": len(over[:ended]) < len(over),
        "budget": {"steps": limits.max_steps, "tokens": limits.max_tokens},
    }


@agent_method("task.cancel", wake=True)
async def cancel(agent: Agent, id: Id) -> Json:
    """One that has ended stays as it is."""
    if not (task := _find(agent, id)).has_ended:
        agent.cancel_task(task)
    return _describe(agent, task)


@agent_method("task.resume", wake=True)
async def resume(agent: Agent, id: Id, text: Words | None = None) -> Json:
    agent.deps.tasks.resume(task := _find(agent, id), text or "")
    agent.interrupt()
    return _describe(agent, task)


def _find(agent: Agent, id: int) -> Task:
    if task := agent.store.tasks.get(id):
        return task
    raise InvalidInputError(f"There is no task {id}. `lucy task` lists them.")


def _describe(agent: Agent, task: Task) -> Json:
    return task.model_dump(include=_SHOWN) | {"due": agent.deps.tasks.start_of(task)}
