"""Cutting a success down to the calls that it needed, by replaying it with no model.

A check says that the task was done, not that nothing else was, so the rest is not taught.
"""

from collections.abc import Sequence

from lucy.agent.values import holds
from lucy.learning.practice.runner import PracticeRunner
from lucy.learning.practice.runs import Setup, as_calls
from lucy.learning.practice.suite import Task
from lucy.store.rows import Episode, Step


async def trimmed(
    runner: PracticeRunner, task: Task, episode: Episode, *, anywhere: bool = False
) -> Episode:
    """Only the end is cut, as an earlier call may have been a precaution that no check looks for.

    With `anywhere`, so is every call that neither the check nor a later call depends on.
    """
    if episode.verdict != "success":
        return episode
    steps = episode.steps
    needed = [at for at, step in enumerate(steps) if not step["failed"]]
    worked = len(needed)
    for at in needed[::-1] if worked > 1 else ():
        others = [one for one in needed if one != at]
        later = [steps[one] for one in others if one > at]
        earlier = "\n".join([task.request, *(steps[one]["result"] for one in others if one < at)])
        again = [steps[one] for one in others]
        results = [step["result"] for step in again]
        replay = Setup(opening=as_calls(again), recorded=results, way="shown")
        is_idle = others and not _feeds(steps[at], later, earlier)
        if is_idle and (await runner.run(task, replay)).passed:
            needed = others
        elif not anywhere:
            break
    if len(needed) == worked:
        return episode
    tools = {steps[at]["tool"] for at in needed}
    kept = [
        step
        for at, step in enumerate(steps[: needed[-1] + 1])
        if at in needed or (step["failed"] and (step["tool"] in tools or not anywhere))
    ]
    shorter = episode.with_steps(kept)
    shorter.answer = kept[-1]["result"]
    return shorter


def _feeds(step: Step, later: Sequence[Step], known: str) -> bool:
    values = (value for one in later for value in one["arguments"].values())
    return any(holds(step["result"], value) and not holds(known, value) for value in values)
