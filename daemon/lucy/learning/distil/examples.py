"""Trajectory retrieval: a success, without its wrong turns and repeats, is a worked example."""

from lucy.agent.deps import AgentDeps
from lucy.learning.candidates import admit
from lucy.model.tokens import clip
from lucy.store.rows import Episode, Lesson

MOST_STEPS = 12
BRIEF, LONGEST_TASK = 30, 100  # tokens


async def distil(deps: AgentDeps, episode: Episode) -> None:
    worked = [step for step in episode.steps if not step["failed"]]
    steps = [
        step | {"result": clip(step["result"], BRIEF)}
        for at, step in enumerate(worked)
        if step not in worked[:at]
    ]
    if episode.verdict != "success" or not 0 < len(steps) <= MOST_STEPS:
        return
    # A run that went in circles was stopped, and its answer says only that.
    answer = episode.answer if len(steps) == len(worked) else steps[-1]["result"]
    task = clip(episode.task, LONGEST_TASK)
    example = Lesson(
        kind="example",
        title=clip(task, BRIEF),
        text=deps.prompts("learning/example", steps=steps),
        cue=task,
        details={"steps": steps, "answer": clip(answer, BRIEF)},
    )
    await admit(deps, example, [episode])
