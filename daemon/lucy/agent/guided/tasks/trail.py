"""What a task has done lately, read back from recall, since its turns leave no context behind."""

from dataclasses import dataclass

from lucy.model.messages import Json, ToolCall
from lucy.store.rows import Task
from lucy.store.sqlite.agent import AgentStore

MOST_TURNS = 20


@dataclass(frozen=True)
class Step:
    tool: str  # empty for news, such as an answer or a change in a folder
    arguments: Json
    result: str

    @property
    def failed(self) -> bool:
        return self.result.startswith(("Error", "Not run", "This call was interrupted"))

    @property
    def is_wait(self) -> bool:
        waits = self.arguments.keys() & {"watch_folder", "wait_until"}
        return self.tool == "task_update" and bool(waits) and not self.failed

    @property
    def ends_an_item(self) -> bool:
        return self.tool == "task_update" and "state" not in self.arguments and not self.failed


def trail_of(store: AgentStore, task: Task) -> list[Step]:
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
    return steps


def since_last(steps: list[Step], quality: str) -> list[Step]:
    marks = [at for at, step in enumerate(steps, 1) if getattr(step, quality)]
    return steps[max(marks, default=0) :]
