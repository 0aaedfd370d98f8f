"""What an owner can type in a chat, or press, that no model reads."""

import re
from dataclasses import dataclass

from lucy.agent.agent import Agent
from lucy.errors import InvalidInputError
from lucy.service.daemon import Daemon

COMMANDS = {
    "stop": "Stop what is running, or /stop TASK to cancel a task",
    "tasks": "List the open tasks",
    "allow": "Allow a call that waits: /allow ID, or /allow ID task",
    "deny": "Refuse a call that waits: /deny ID",
    "reply": "Answer a guest who was handed over: /reply AGENT/ID TEXT",
    "close": "Close a hand-over: /close AGENT/ID",
    "help": "List these commands",
}
FORGET = "That was not stored. To erase something, run `lucy forget TEXT` where Lucy runs."
# Some clients keep the slash for their own commands.
_COMMAND = re.compile(
    rf"[/!]({'|'.join(COMMANDS)}|forget|start|pair|leave)(?:\s+(.*))?", re.IGNORECASE | re.DOTALL
)
_NAMED = re.compile(rf"(?<![^\s`])/(?=(?:{'|'.join(COMMANDS)})\b(?!/))")
_TARGET = re.compile(r"(?:([\w.-]+)/)?([0-9]{1,18})(?:\s+(.*))?", re.DOTALL)


@dataclass(frozen=True)
class Command:
    name: str
    argument: str


def command_in(text: str) -> Command | None:
    found = _COMMAND.fullmatch(text.strip())
    return Command(found[1].lower(), found[2] or "") if found else None


def with_sign(text: str, sign: str) -> str:
    """Lucy's own words, with each command that they name spelled as it is typed in that chat."""
    return _NAMED.sub(sign, text)


def notice_with_sign(text: str, sign: str) -> str:
    """Only the closing advice changes. What comes before it may quote a call or a guest."""
    before, newline, last = text.rpartition("\n")
    return before + newline + with_sign(last, sign) if last.startswith("Answer with ") else text


async def run_command(daemon: Daemon, agent: str, command: Command) -> str:
    """For an owner, in private. Returns the answer."""
    if command.name == "forget":
        return FORGET
    if command.name in ("help", "start", "pair", "leave"):
        listed = (f"/{name}: {meaning}" for name, meaning in COMMANDS.items())
        return "\n".join(("Write to me as you would to a person, or use a command.", *listed))
    target = _TARGET.fullmatch(command.argument)
    if command.argument and not target:
        raise InvalidInputError(f"That was not understood. {COMMANDS[command.name]}.")
    named, id, rest = (target[1], int(target[2]), target[3] or "") if target else (None, None, "")
    name = daemon.home.existing_agent(named) if named else agent
    async with daemon.agent(name, create=True) as opened:
        try:
            match command.name:
                case "stop":
                    return stop(opened, id)
                case "tasks":
                    return _tasks(opened)
                case "allow" | "deny":
                    return _settle(opened, id, command.name, for_task=rest.lower() == "task")
                case _:
                    return _hand_over(opened, id, command.name, rest)
        finally:
            daemon.pool.wake(name)
            daemon.delivery.dispatch(name, opened.store)


def stop(agent: Agent, task_id: int | None = None) -> str:
    if task_id is None:
        return "Stopped." if agent.cancel() else "Nothing is running."
    if not (task := agent.store.tasks.get(task_id)) or task.has_ended:
        raise InvalidInputError(f"There is no open task {task_id}. /tasks lists them.")
    agent.cancel_task(task)
    return f"Task {task_id} is cancelled."


def _tasks(agent: Agent) -> str:
    tasks = agent.store.tasks.unended()
    lines = (f"{one.id} ({one.state}): {' '.join(one.text.split())[:200]}" for one in tasks)
    return "\n".join(lines) or "There are no open tasks."


def _settle(agent: Agent, id: int | None, verb: str, *, for_task: bool) -> str:
    """Without an id, it settles nothing: the call that waits may not be the one that they saw."""
    agent.deps.approvals.expire()
    pending = agent.store.approvals.pending()
    if not (approval := next((one for one in pending if one.id == id), None)):
        waiting = ", ".join(f"{one.id} ({one.tool})" for one in pending)
        if id is None and waiting:
            raise InvalidInputError(f"Say which, as in /{verb} ID. Waiting: {waiting}.")
        raise InvalidInputError(f"No call {id} is waiting." if id else "No call is waiting.")
    answer = "allowed" if verb == "allow" else "denied"
    agent.deps.approvals.settle(approval, answer, for_task=for_task and verb == "allow")
    agent.retry_now()
    return f"Call {id} is {answer}."


def _hand_over(agent: Agent, id: int | None, verb: str, text: str) -> str:
    if not (handover := next((one for one in agent.store.handovers.open() if one.id == id), None)):
        raise InvalidInputError(f"There is no such open hand-over. {COMMANDS[verb]}.")
    if verb == "close":
        agent.deps.handovers.close(handover)
        return "It is closed."
    if not text:
        raise InvalidInputError(f"There is nothing to send. {COMMANDS[verb]}.")
    agent.deps.handovers.answer(handover, text)
    return "Your answer is on its way."
