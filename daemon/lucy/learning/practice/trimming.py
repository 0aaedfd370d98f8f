"""A check says that a task was done, not that nothing else was. What came after is not taught."""

import json

from lucy.learning.practice.runner import PracticeRunner, Setup
from lucy.learning.practice.suite import Task
from lucy.model.messages import ToolCall
from lucy.store.rows import Episode


async def trimmed(runner: PracticeRunner, task: Task, episode: Episode) -> Episode:
    """Up to the first point at which a replay, with no model, passes the check.

    Only the end is cut: an earlier call may have been needed for what it told the model.
    """
    worked = [at for at, step in enumerate(episode.steps) if not step["failed"]]
    steps = episode.steps
    for last in reversed(worked[:-1] if episode.verdict == "success" else []):
        fewer = episode.steps[: last + 1]
        calls = [ToolCall("", step["tool"], json.dumps(step["arguments"])) for step in fewer]
        if not (await runner.run(task, Setup(opening=calls, max_steps=1))).passed:
            break
        steps = fewer
    if steps is episode.steps:
        return episode
    shorter = episode.with_steps(steps)
    shorter.answer = steps[-1]["result"]
    return shorter
