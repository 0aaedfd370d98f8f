"""What a turn does to its task: the budget that it uses, whether it got anywhere, and what follows.

Progress is new notes, or a call that is new or has a new result. All of this runs within the
commits of the journal.
"""

import hashlib
import json
from datetime import datetime, timedelta

from lucy.agent.tasks.board import Tasks
from lucy.agent.tasks.checks import Verdict
from lucy.memory.agent_memory import AgentMemory
from lucy.messages import TurnState
from lucy.model.messages import SPEAK, ToolCall, Usage
from lucy.model.tokens import both_ends
from lucy.prompts import Prompts
from lucy.settings.schema import Settings
from lucy.store.rows import Task
from lucy.toolbox.toolbox import Result, without_thought

PAUSES = (0, 1, 4, 16)  # after each turn in a row without progress; the next such turn ends it
PAUSE_UNIT = timedelta(minutes=1)  # or heartbeat.every, if that is less
CAP_RETRY = timedelta(hours=1)
_NO_WORK = (SPEAK, "pause_heartbeats")
MOST_RESULTS = 500
LONGEST_REPORT = 2000  # tokens
LONGEST_REASON = 100


class Progress:
    def __init__(
        self, tasks: Tasks, memory: AgentMemory, prompts: Prompts, settings: Settings
    ) -> None:
        self._tasks = tasks
        self._store = memory.store
        self._now = memory.clock
        self._prompts = prompts
        self._limits = settings.tasks
        self._pause = min(PAUSE_UNIT, settings.heartbeat.every or PAUSE_UNIT)

    def has_stopped(self, turn: TurnState) -> bool:
        """Whether the turn must end for its task's sake. News is told in a turn of its own."""
        if not (task := self._tasks.of(turn)) or self.was_stopped(turn):
            return bool(turn.message.task_id)
        has_more = task.news or self._store.tasks.last_turn(task.id) != turn.id
        return bool(has_more or self._used_up(task))

    def was_stopped(self, turn: TurnState) -> bool:
        """Whether its task has ended or waits. Even then, a call that was approved runs."""
        if not (task := self._tasks.of(turn)) or task.has_ended:
            return bool(turn.message.task_id)
        return bool(task.waits_for) and not (turn.message.kind == "allowed" and not turn.steps)

    def put_off(self, turn: TurnState, until: datetime) -> None:
        """For a spending cap. It looks again every so often, as the cap may have been raised."""
        if (task := self._tasks.of(turn)) and task.state == "open":
            self._tasks.wait(task, "cap", min(until, self._now() + CAP_RETRY))

    def note_step(self, turn: TurnState, usage: Usage) -> None:
        """Only a model call counts. Side work is charged to its parent too."""
        task = self._tasks.of(turn) if usage.prompt else None
        while task:
            task.steps += 1
            task.tokens += usage.prompt + usage.completion
            self._store.tasks.save(task)
            task = self._store.tasks.get(task.parent_id)

    def note_result(self, turn: TurnState, call: ToolCall, result: Result) -> None:
        if not (task := self._tasks.of(turn)) or result.failed or call.name in _NO_WORK:
            return
        asked = _digest(call.name, json.dumps(without_thought(call), sort_keys=True))
        answer = _digest(result.text)
        if call.name == "task_update":
            asked, answer = "notes", _digest(task.notes)
        if task.results.get(asked, _digest("")) != answer and not task.has_ended:
            kept = [*task.results.items()][-MOST_RESULTS:]
            task.results, task.progressed = {**dict(kept), asked: answer}, True
            self._store.tasks.save(task)

    def note_words(self, turn: TurnState, text: str) -> None:
        """They are sent when the task ends or waits, so that it reports once."""
        if (task := self._tasks.of(turn)) and task.state != "cancelled" and text not in task.report:
            task.report = both_ends(f"{task.report}\n\n{text}".strip(), LONGEST_REPORT)
            self._store.tasks.save(task)

    def give_up(self, turn: TurnState, reason: str) -> None:
        if (task := self._tasks.of(turn)) and not task.has_ended:
            self._fail(task, reason)

    def found_nothing(self, turn: TurnState) -> bool:
        """Whether it woke with no news, looked in vain, and went back to waiting."""
        task = self._tasks.of(turn)
        if not task or task.waits_for not in ("time", "cap") or task.progressed or task.report:
            return False
        is_first = self._store.tasks.turns(task.id)[0] == turn.id
        return not is_first and turn.message.text == self._prompts("tasks/event", task=task)

    def conclude(self, turn: TurnState, verdict: Verdict | None, last_words: str) -> str:
        """Decides what follows the turn. Returns anything that its conversation is to be told."""
        if not (task := self._tasks.of(turn)):
            return ""
        if verdict and verdict.passed and self._tasks.approvals(task):
            verdict = None  # the owner has been asked, so their answer comes first
        if verdict and verdict.passed and task.state not in ("done", "cancelled"):
            task.report = last_words or (task.report if task.state == "open" else "")
            task.owes_report = True
            self._tasks.end(task, "done")
        elif task.state == "open":
            self._go_on(task, verdict, last_words)
        told = self._prompts("tasks/report", task=task) if task.owes_report else ""
        if told and task.state == "open":
            task.report = ""
        task.owes_report = task.progressed = False
        self._store.tasks.save(task)
        return told

    def _go_on(self, task: Task, verdict: Verdict | None, last_words: str) -> None:
        has_news = bool(task.news)
        if task.check:  # whatever it said, it is not done
            task.report = ""
        if verdict:
            task.news = f"{task.news}\n{self._prompts('tasks/unchecked', verdict=verdict)}".strip()
        why = {"verdict": verdict, "said": both_ends(last_words, LONGEST_REASON)}
        if self._tasks.approvals(task):
            self._tasks.wait(task, "approval")
        elif setting := self._used_up(task):
            limit = getattr(self._limits, setting)
            self._fail(task, self._prompts("tasks/used_up", setting=setting, limit=limit, **why))
        elif task.waits_for:
            task.stalls, task.owes_report = 0, bool(task.report) and not task.parent_id
        elif task.progressed or has_news:
            task.stalls, task.due = 0, self._now()
        elif task.stalls < len(PAUSES):
            task.due = self._now() + PAUSES[task.stalls] * self._pause
            task.stalls += 1
        else:
            self._fail(task, self._prompts("tasks/no_progress", turns=task.stalls + 1, **why))

    def _fail(self, task: Task, reason: str) -> None:
        task.report, task.owes_report = reason, True
        self._tasks.end(task, "failed")

    def _used_up(self, task: Task) -> str | None:
        """The setting whose limit it has reached."""
        task = self._store.tasks.get(task.parent_id) or task
        if task.steps >= self._limits.max_steps:
            return "max_steps"
        return "max_tokens" if task.tokens >= self._limits.max_tokens else None


def _digest(*texts: str) -> str:
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:8]
