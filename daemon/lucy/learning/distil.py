"""Turning judged episodes into lessons, with one method for each kind of lesson."""

import re
from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from lucy.agent.values import as_text, holds, is_plain, without
from lucy.learning.asking import Asker
from lucy.learning.candidates import Candidates
from lucy.learning.routines.naming import Naming, name_for
from lucy.learning.routines.routine import Trace, routine_of, tools_of, worked
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.experience import TOOLS_FOLLOW
from lucy.memory.skills.skill import well_formed
from lucy.model.tokens import clip
from lucy.store.rows import Episode, Lesson, Step
from lucy.toolbox.bound_tool import BoundTool

MOST_EXAMPLE_STEPS = 12
BRIEF, LONGEST_RESULT, LONGEST_TASK, LONGEST_INSIGHT = 30, 45, 100, 120  # tokens
INSIGHTS_FROM_ONE, INSIGHTS_FROM_SEVERAL = 3, 5
MOST_SHOWN = 3  # of the episodes in which a routine recurs


class Item(BaseModel):
    title: str
    description: str
    content: str


class Items(BaseModel):
    items: list[Item]


class Workflow(Naming):
    steps: list[str]


class Distiller:
    def __init__(
        self, asker: Asker, memory: AgentMemory, candidates: Candidates, tools: Iterable[BoundTool]
    ) -> None:
        self._descriptions = {tool.name: tool.spec.description for tool in tools}
        self._asker = asker
        self._memory = memory
        self._candidates = candidates

    async def example(self, episode: Episode, redone: Sequence[Step] = ()) -> None:
        """Trajectory retrieval: a success without its wrong turns and repeats, or as `redone`."""
        if example := self.as_example(episode, redone):
            await self._candidates.admit(example, [episode])

    def as_example(self, episode: Episode, redone: Sequence[Step] = ()) -> Lesson | None:
        made = redone or worked(episode)
        steps = [
            step | {"result": _shortened(step["result"], made[at + 1 :])}
            for at, step in enumerate(made)
            if step not in made[:at] and not _is_overwritten(step, made[at + 1 :])
        ]
        if episode.verdict != "success" or not 0 < len(steps) <= MOST_EXAMPLE_STEPS:
            return None
        # A run that went in circles was stopped, and its answer says only that.
        answer = (
            episode.answer if all(made.count(step) == 1 for step in made) else steps[-1]["result"]
        )
        task = clip(episode.task, LONGEST_TASK)
        return Lesson(
            kind="example",
            title=clip(task, BRIEF),
            text=self._asker.prompts("learning/example", steps=steps),
            cue=self._cue(episode),
            details={
                "task": task,
                "steps": steps,
                "answer": clip(answer, BRIEF),
                "routine": tools_of(episode),
            },
        )

    async def insights(self, episode: Episode) -> None:
        """ReasoningBank: a few general lessons from a success or a failure."""
        await self._draw(f"from_{episode.verdict}", [episode], INSIGHTS_FROM_ONE)

    async def contrast(self, runs: Sequence[Episode]) -> None:
        """Parallel MaTTS: insights from comparing several runs of one task."""
        await self._draw("contrast", runs, INSIGHTS_FROM_SEVERAL)

    async def workflow(self, episode: Episode) -> None:
        """Workflow memory: a routine that recurs in successes becomes a text skill."""
        store, tools = self._memory.store, tools_of(episode)
        if episode.verdict != "success" or len(tools) < 2:
            return
        if any(known.details["routine"] == tools for known in store.lessons.all(["workflow"])):
            return
        earlier = store.episodes.leading_to(episode.id)
        alike = [e for e in earlier if e.verdict == "success" and tools_of(e) == tools]
        if len({one.task for one in alike[-MOST_SHOWN:]}) < 2:
            return
        if not (written := await self._write_down(alike[-MOST_SHOWN:])):
            return
        naming, steps = written
        name = well_formed(naming.name[:50]) or "routine"
        taken = {skill.name for skill in self._memory.skills.all()}
        taken |= {known.title for known in store.lessons.all(["workflow"])}
        workflow = Lesson(
            kind="workflow",
            title=f"{name}-{episode.id}" if name in taken else name,
            applies=clip(naming.description, 100),
            text=steps,
            cue=self._cue(episode),
            details={"routine": tools, "task": clip(episode.task, LONGEST_TASK)},
        )
        await self._candidates.admit(workflow, alike[-MOST_SHOWN:])

    def _cue(self, episode: Episode) -> str:
        """Two requests for one job may share no word, but both are like the tools that do it.

        The names in the task are left out, or any talk of the same person would resemble it.
        """
        values = (str(one) for step in episode.steps for one in step["arguments"].values())
        task = without(episode.task, (one for one in values if one.istitle()))
        used = (self._descriptions.get(tool, "") for tool in dict.fromkeys(tools_of(episode)))
        tools = " ".join(clip(text.partition("\n")[0], BRIEF) for text in used)
        return TOOLS_FOLLOW.join(clip(text, LONGEST_TASK) for text in (task, tools) if text.strip())

    async def _write_down(self, episodes: Sequence[Episode]) -> tuple[Naming, str] | None:
        """A small model only names the steps, which are worked out for it."""
        asker = self._asker
        if asker.budget.small:
            routine = routine_of([Trace.of(episode) for episode in episodes])
            return await name_for(asker, routine), asker.prompts("learning/steps", routine=routine)
        answer = await asker.ask("workflow", Workflow, episodes=asker.transcripts(episodes))
        if not answer or len(answer.steps) < 2 or not answer.description.strip():
            return None
        return answer, "\n".join(f"{n}. {step}" for n, step in enumerate(answer.steps, 1))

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
                    cue=self._cue(episodes[0]),
                    details={"routine": tools_of(episodes[0])},
                )
                await self._candidates.admit(insight, episodes)


def _shortened(result: str, later: Sequence[Step]) -> str:
    """Its start, and what stands around each value further on that a later call took."""
    kept = clip(result, LONGEST_RESULT)
    for value in (value for step in later for value in step["arguments"].values()):
        if is_plain(value) and holds(result, value) and not holds(kept, value):
            near = rf"(?i)(?<!\S)\S.{{0,40}}?{re.escape(as_text(value))}\S*(?:.{{0,30}}\S(?!\S))?"
            around = re.search(near, result)
            kept += (
                f" … {clip(around[0], LONGEST_RESULT) if around else clip(as_text(value), BRIEF)}"
            )
    return kept


def _is_overwritten(step: Step, later: Sequence[Step]) -> bool:
    """As when a task's check turned the first version of a file down."""
    writes = (one for one in later if one["tool"] == step["tool"] == "write_file" and one != step)
    return any(one["arguments"].get("path") == step["arguments"].get("path") for one in writes)
