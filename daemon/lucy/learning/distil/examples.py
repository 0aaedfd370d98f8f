"""Trajectory retrieval: a success, without its wrong turns, is a worked example."""

from lucy.agent.desk import Desk
from lucy.learning.candidates import admit
from lucy.model.tokens import clip
from lucy.store.tables import Episode, Lesson

MOST_STEPS = 12
BRIEF, LONGEST_TASK = 30, 100  # tokens


async def distil(desk: Desk, episode: Episode) -> None:
    steps = [
        step | {"result": clip(step["result"], BRIEF)}
        for step in episode.steps
        if not step["failed"]
    ]
    if episode.verdict != "success" or not 0 < len(steps) <= MOST_STEPS:
        return
    task = clip(episode.task, LONGEST_TASK)
    example = Lesson(
        kind="example",
        title=clip(task, BRIEF),
        text=desk.prompts("learning/example", steps=steps),
        cue=task,
        details={"steps": steps, "answer": clip(episode.answer, BRIEF)},
    )
    await admit(desk, example, [episode])
