"""Turning judged episodes into lessons, with one method for each kind of lesson."""

from collections.abc import Sequence

from pydantic import BaseModel

from lucy.learning.asking import Asker
from lucy.learning.candidates import Candidates
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.skills.skill import well_formed
from lucy.model.tokens import clip
from lucy.store.rows import Episode, Lesson

MOST_EXAMPLE_STEPS = 12
BRIEF, LONGEST_TASK, LONGEST_INSIGHT = 30, 100, 120  # tokens
INSIGHTS_FROM_ONE, INSIGHTS_FROM_SEVERAL = 3, 5
LOOK_BACK = 200  # episodes among which a routine may recur
MOST_SHOWN = 3  # of those in which it does


class Item(BaseModel):
    title: str
    description: str
    content: str


class Items(BaseModel):
    items: list[Item]


class Workflow(BaseModel):
    name: str
    description: str
    steps: list[str]


class Distiller:
    def __init__(self, asker: Asker, memory: AgentMemory, candidates: Candidates) -> None:
        self._asker = asker
        self._memory = memory
        self._candidates = candidates

    async def example(self, episode: Episode) -> None:
        """Trajectory retrieval: a success, without its wrong turns and repeats."""
        worked = [step for step in episode.steps if not step["failed"]]
        steps = [
            step | {"result": clip(step["result"], BRIEF)}
            for at, step in enumerate(worked)
            if step not in worked[:at]
        ]
        if episode.verdict != "success" or not 0 < len(steps) <= MOST_EXAMPLE_STEPS:
            return
        # A run that went in circles was stopped, and its answer says only that.
        answer = episode.answer if len(steps) == len(worked) else steps[-1]["result"]
        task = clip(episode.task, LONGEST_TASK)
        example = Lesson(
            kind="example",
            title=clip(task, BRIEF),
            text=self._asker.prompts("learning/example", steps=steps),
            cue=task,
            details={"steps": steps, "answer": clip(answer, BRIEF)},
        )
        await self._candidates.admit(example, [episode])

    async def insights(self, episode: Episode) -> None:
        """ReasoningBank: a few general lessons from a success or a failure."""
        await self._draw(f"from_{episode.verdict}", [episode], INSIGHTS_FROM_ONE)

    async def contrast(self, runs: Sequence[Episode]) -> None:
        """Parallel MaTTS: insights from comparing several runs of one task."""
        await self._draw("contrast", runs, INSIGHTS_FROM_SEVERAL)

    async def workflow(self, episode: Episode) -> None:
        """Workflow memory: a routine that recurs in successes becomes a text skill."""
        store, routine = self._memory.store, _routine(episode)
        if episode.verdict != "success" or len(routine) < 2:
            return
        if any(known.details["routine"] == routine for known in store.lessons.all(["workflow"])):
            return
        earlier = store.episodes.after(episode.id - LOOK_BACK, LOOK_BACK)
        alike = [e for e in earlier if e.verdict == "success" and _routine(e) == routine][
            -MOST_SHOWN:
        ]
        if len({one.task for one in alike}) < 2:
            return
        answer = await self._asker.ask(
            "workflow", Workflow, episodes=self._asker.transcripts(alike)
        )
        if answer and len(answer.steps) >= 2 and answer.description.strip():
            name = well_formed(answer.name[:50]) or "routine"
            taken = {skill.name for skill in self._memory.skills.all()}
            taken |= {known.title for known in store.lessons.all(["workflow"])}
            workflow = Lesson(
                kind="workflow",
                title=f"{name}-{episode.id}" if name in taken else name,
                applies=clip(answer.description, 100),
                text="\n".join(f"{n}. {step}" for n, step in enumerate(answer.steps, 1)),
                details={"routine": routine},
            )
            await self._candidates.admit(workflow, alike)

    async def _draw(self, template: str, episodes: Sequence[Episode], most: int) -> None:
        most = 1 if self._asker.budget.small else most  # a small model's reply has room for no more
        answer = await self._asker.ask(
            template, Items, episodes=self._asker.transcripts(episodes), most=most
        )
        for item in answer.items[:most] if answer else ():
            if item.content.strip():
                insight = Lesson(
                    kind="insight",
                    title=clip(item.title.strip(), LONGEST_INSIGHT // 4),
                    applies=clip(item.description.strip(), LONGEST_INSIGHT // 2),
                    text=clip(item.content.strip(), LONGEST_INSIGHT),
                    cue=episodes[0].task,
                )
                await self._candidates.admit(insight, episodes)


def _routine(episode: Episode) -> list[str]:
    return [step["tool"] for step in episode.steps if not step["failed"]]
