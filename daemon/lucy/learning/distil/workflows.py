"""Workflow memory: a routine that recurs in successes becomes a text skill."""

from pydantic import BaseModel

from lucy.agent.deps import AgentDeps
from lucy.learning.asking import ask, transcripts
from lucy.learning.candidates import admit
from lucy.memory.skills.reader import well_formed
from lucy.model.tokens import clip
from lucy.store.rows import Episode, Lesson

LOOK_BACK = 200
MOST_SHOWN = 3


class Workflow(BaseModel):
    name: str
    description: str
    steps: list[str]


async def distil(deps: AgentDeps, episode: Episode) -> None:
    store, routine = deps.store, _routine(episode)
    if episode.verdict != "success" or len(routine) < 2:
        return
    if any(known.details["routine"] == routine for known in store.lessons.all(["workflow"])):
        return
    earlier = store.episodes.after(episode.id - LOOK_BACK, LOOK_BACK)
    alike = [e for e in earlier if e.verdict == "success" and _routine(e) == routine][-MOST_SHOWN:]
    if len({one.task for one in alike}) < 2:
        return
    answer = await ask(deps, "workflow", Workflow, episodes=transcripts(deps, alike))
    if answer and len(answer.steps) >= 2 and answer.description.strip():
        name = well_formed(answer.name[:50]) or "routine"
        taken = {skill.name for skill in deps.memory.skills.all()}
        taken |= {known.title for known in store.lessons.all(["workflow"])}
        workflow = Lesson(
            kind="workflow",
            title=f"{name}-{episode.id}" if name in taken else name,
            applies=clip(answer.description, 100),
            text="\n".join(f"{n}. {step}" for n, step in enumerate(answer.steps, 1)),
            details={"routine": routine},
        )
        await admit(deps, workflow, alike)


def _routine(episode: Episode) -> list[str]:
    return [step["tool"] for step in episode.steps if not step["failed"]]
