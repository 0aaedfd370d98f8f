"""The tools that an agent has, and the calls that wait for the owner."""

from typing import get_args

from lucy.agent.agent import Agent
from lucy.agent.people import rights_of
from lucy.errors import InvalidInputError
from lucy.model.messages import Json
from lucy.service.methods.table import Call, Id, method
from lucy.settings.permissions import Source
from lucy.store.rows import Approval
from lucy.toolbox.permissions import idle_rules, permission


@method("tools.list")
async def list_tools(call: Call) -> Json:
    toolbox, rules = call.daemon.toolbox, call.daemon.settings.permissions
    rights = [rights_of(source, call.name, None) for source in get_args(Source)]
    if call.daemon.home.has_agent(call.name):
        async with call.agent() as agent:
            toolbox, rights = agent.deps.toolbox, [agent.deps.rights(one.source) for one in rights]
            await toolbox.refresh()
    else:
        await toolbox.refresh()
    names = [tool.name for tool in toolbox.tools]
    problems = toolbox.problems | idle_rules(rules, names, call.daemon.home.agents())
    if problem := await call.daemon.sandbox.problem():
        problems["run_command"] = problem
    described = [
        {
            "name": tool.name,
            "description": tool.spec.description,
            "origin": tool.origin,
            "permissions": {one.source: permission(rules, tool, one) for one in rights},
        }
        for tool in toolbox.tools
    ]
    return {"tools": described, "problems": problems}


@method("approvals.list")
async def list_approvals(call: Call, all_agents: bool = False) -> Json:
    found = []
    for name in call.daemon.home.agents() if all_agents else [call.name]:
        async with call.daemon.agent(name) as agent:
            found += [_describe(agent, one) for one in agent.store.approvals.pending()]
    return {"approvals": found}


@method("approvals.allow")
async def allow(call: Call, id: Id, task: bool = False, wait: bool = True) -> Json:
    return await _answer(call, id, "allowed", wait, for_task=task)


@method("approvals.deny")
async def deny(call: Call, id: Id, wait: bool = True) -> Json:
    return await _answer(call, id, "denied", wait)


async def _answer(call: Call, id: int, answer: str, wait: bool, *, for_task: bool = False) -> Json:
    """A sender on a queue gets the replies. Otherwise the owner does, unless a task asked."""
    async with call.agent() as agent:
        deps = agent.deps
        deps.approvals.expire()
        call.daemon.pool.wake(agent.name)
        if not (approval := next((a for a in deps.store.approvals.pending() if a.id == id), None)):
            raise InvalidInputError(f"No call {id} is waiting. `lucy approvals` lists them.")
        if for_task and not _describe(agent, approval)["task"]:
            raise InvalidInputError(f"Call {id} is not part of a task. Allow it by itself.")
        message = deps.approvals.settle(approval, answer, for_task=for_task)
        if message.reply_to or message.task_id:
            return {"replies": []}
        if not wait:
            await call.daemon.intake.leave(agent.name, message)
            return {"replies": []}
        sending = call.daemon.intake.send_and_wait(agent.name, message)
        return (await call.until_answered.enter_async_context(sending)).result


def _describe(agent: Agent, approval: Approval) -> Json:
    asker = agent.store.inbox.get(approval.event_id).message
    about = approval.model_dump(include={"id", "tool", "arguments", "expires"})
    return about | {"agent": agent.name, "source": asker.rights, "task": asker.task_id}
