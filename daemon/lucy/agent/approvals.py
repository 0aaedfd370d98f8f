"""Asking the owner about a call. The turn ends meanwhile, and their answer starts another."""

import json
import secrets
from dataclasses import replace
from datetime import timedelta

from lucy.agent.tasks.board import Tasks
from lucy.memory.agent_memory import AgentMemory
from lucy.messages import Incoming, Text, TurnState
from lucy.model.messages import Json
from lucy.prompts import Prompts
from lucy.store.rows import Approval, Task
from lucy.toolbox.web.addresses import host_of

MOST_PENDING = 100
_ASKER = ("rights", "reply_to", "task_id")


def grant_for(tool: str, arguments: Json) -> str:
    """What an approval for the rest of a task covers: the tool, for that site or agent alone."""
    reach = (host_of(str(arguments.get("url", ""))), arguments.get("agent"))
    return " ".join(map(str, filter(None, (tool, *reach))))


def _grant(approval: Approval) -> str:
    return grant_for(approval.tool, json.loads(approval.arguments))


class Approvals:
    def __init__(
        self, memory: AgentMemory, prompts: Prompts, tasks: Tasks, timeout: timedelta
    ) -> None:
        self._tasks = tasks
        self._store = memory.store
        self._now = memory.clock
        self._prompts = prompts
        self._timeout = timeout

    def request(self, turn: TurnState, tool: str, arguments: str) -> Approval | None:
        """None if too many are waiting. The same call from the same asker is asked about once."""
        pending, asker = self._store.approvals.pending(), turn.message
        for earlier in pending:
            if (earlier.tool, earlier.arguments) == (tool, arguments):
                other = self._store.inbox.get(earlier.event_id).message
                if all(getattr(other, same) == getattr(asker, same) for same in _ASKER):
                    return earlier
        if len(pending) >= MOST_PENDING:
            return None
        expires = self._now() + self._timeout
        approval = Approval(event_id=turn.id, tool=tool, arguments=arguments, expires=expires)
        self._store.approvals.save(approval)
        return approval

    def settle(self, approval: Approval, answer: str, *, for_task: bool = False) -> Incoming:
        """Commits the turn that follows "allowed", "denied" or "expired", as the asker's.

        `for_task` allows the tool for the rest of the task that asked.
        """
        store = self._store
        asker = store.inbox.get(approval.event_id).message
        text = self._prompts(
            "notices/answered",
            answer=answer,
            arguments=approval.arguments,
            in_task=bool(asker.task_id),
            tool=approval.tool,
        )
        message = replace(
            asker,
            key=f"approval-{secrets.token_hex(8)}",
            kind="allowed" if answer == "allowed" else "denied",
            parts=(Text(text),),
            time=self._now(),
            receipt=None,
        )
        with store.transaction():
            turn = store.inbox.add(message)
            store.calls.answer(approval.id, answer, turn.id)
            if answer == "allowed":
                approval.answer_id = turn.id
                store.approvals.save(approval)
            else:
                store.approvals.remove([approval.id])
            if (task := self._tasks.of(turn)) and not task.has_ended:
                self._go_on(task, _grant(approval) if for_task else None)
        return message

    def _go_on(self, task: Task, grant: str | None) -> None:
        """Once none of its calls is waiting."""
        if grant:
            task.allowed = [*task.allowed, grant]
            self._store.tasks.save(task)
        if not (waiting := self._tasks.approvals(task)):
            self._tasks.wake(task)
        for covered in (one for one in waiting if _grant(one) == grant):
            self.settle(covered, "allowed")

    def expire(self) -> None:
        for approval in self._store.approvals.pending():
            if approval.expires <= self._now():
                self.settle(approval, "expired")
