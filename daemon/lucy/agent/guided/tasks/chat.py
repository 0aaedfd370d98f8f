"""A message that asks how the tasks are going, or calls one off. The daemon answers it."""

import json
import re

from lucy.agent.deps import AgentDeps
from lucy.agent.guided.grounding import absent, subject_words
from lucy.messages import TurnState
from lucy.model.messages import Completion, ToolCall
from lucy.store.rows import Task

MOST_LISTED = 10
_WORK = r"\b(?:tasks?|watch(?:ing|er)|monitoring|polling|keeping an eye|background)\b"
_STOPS = re.compile(
    r"\b(?:stop|cancel|quit|abort|kill|end|drop|scrap|call off|give up|no need to|no longer"
    rf"|don'?t (?:bother|need))\b[^.?!]*(?:{_WORK}|\b(?:checking(?! in| up| on me)|looking|job)\b)"
)
_NO_ORDER = re.compile(
    r"\b(?:don'?t|do not|never|not to) (?:stop|cancel|quit|end|drop|give)\b"
    r"|^\W*(?:did|have|has|why|when|how|what|is|was|should|will it|does)\b"
)
_ASKS = re.compile(
    rf"^\W*(?:what|which|how|where|is|are|any|has|have|did|list|show|status)\b[^.?!]*{_WORK}"
    r"|\b(?:what|anything) (?:are )?(?:you|u)(?:'re| are)? (?:still )?working on\b"
)
_SAYS_NOTHING = re.compile(
    r"stop|cancel|quit|abort|kill|end|drop|scrap|call|give|need|longer|bother|tasks?|jobs?"
    r"|checking|looking|going|working|page|site|folder|running|current|open|anymore"
)


def about_tasks(deps: AgentDeps, turn: TurnState, message: str) -> Completion | None:
    """None if the message is about something else."""
    text = message.lower().replace("’", "'")
    if not (_STOPS.search(text) or _ASKS.search(text)):
        return None
    stops = _STOPS.search(text) and not _NO_ORDER.search(text)
    unended = deps.tasks.visible_to(turn.message)
    is_named = bool(re.search(r"\btasks?\b|working on", text))
    if not (meant := _meant(text, unended)) and not (is_named and deps.store.tasks.newest(1)):
        return None
    if stops and (len(meant) == 1 or (meant and re.search(r"\b(?:all|both)\b", text))):
        ends = (json.dumps({"id": task.id, "state": "cancelled"}) for task in meant)
        return Completion(calls=tuple(ToolCall("", "task_update", one) for one in ends))
    is_owner = turn.message.rights == "owner"
    listed = unended or (deps.store.tasks.newest(1) if is_owner else [])
    lines = [" ".join(deps.prompts("agenda/task", task=t).split()) for t in listed]
    asks_which = bool(stops and unended)
    return Completion(
        text=deps.prompts("replies/tasks", lines=lines[:MOST_LISTED], which=asks_which)
    )


def _meant(text: str, tasks: list[Task]) -> list[Task]:
    """By number, or by the most words in common. With no such words, "the task" is any."""
    if number := re.search(r"\b(?:task|number|no\.?) #?(\d+)\b", text):
        return [task for task in tasks if str(task.id) == number[1]]
    words = subject_words(_STOPS.sub(lambda found: re.sub(_WORK, "", found[0]), text))
    words = {word for word in words if not _SAYS_NOTHING.fullmatch(word)}
    shared = [(len(words - absent(words, task.text)), task) for task in tasks]
    best = max((count for count, _ in shared), default=0)
    return [task for count, task in shared if count == best and (best or not words)]
