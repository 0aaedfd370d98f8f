"""What a task has done lately, read back from recall."""

from collections.abc import Callable
from dataclasses import dataclass

from lucy.model.messages import Json, ToolCall
from lucy.store.rows import Task
from lucy.store.sqlite.agent import AgentStore

MOST_TURNS = 20


@dataclass(frozen=True)
class Step:
    tool: str  # empty for news, such as an answer or a change in a page
    arguments: Json
    result: str

    @property
    def failed(self) -> bool:
        return self.result.startswith("Error")

    @property
    def is_wait(self) -> bool:
        return self._updates("watch_folder") or self._updates("wait_until")

    @property
    def ends_an_item(self) -> bool:
        """If a task that had failed goes on, it was resumed, and starts that item again."""
        return self.is_wait or self._updates("notes") or self.arguments.get("state") == "failed"

    def _updates(self, name: str) -> bool:
        return self.tool == "task_update" and name in self.arguments and not self.failed


def trail_of(store: AgentStore, task: Task) -> list[Step]:
    """Without the calls that were not run."""
    steps = []
    for turn in store.tasks.turns(task.id)[-MOST_TURNS:]:
        unanswered = []
        for record in store.records.of_event(turn):
            if record.kind == "call":
                unanswered.append(ToolCall("", *record.text.split(" ", 1)))
            elif record.kind == "result" and unanswered:
                call = unanswered.pop(0)
                steps.append(Step(call.name, call.parsed() or {}, record.text))
            elif record.kind == "notice" and (news := record.text.partition(task.text)[2].strip()):
                steps.append(Step("", {}, news))
    return [step for step in steps if not step.result.startswith("Not run")]


def since_last(steps: list[Step], is_mark: Callable[[Step], bool]) -> list[Step]:
    marks = [at for at, step in enumerate(steps, 1) if is_mark(step)]
    return steps[max(marks, default=0) :]
