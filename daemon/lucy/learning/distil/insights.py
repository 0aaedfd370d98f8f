"""ReasoningBank: a few general lessons from a success or a failure, or from contrasting runs."""

from collections.abc import Sequence

from pydantic import BaseModel

from lucy.agent.deps import AgentDeps
from lucy.learning.asking import ask, transcripts
from lucy.learning.candidates import admit
from lucy.model.tokens import clip
from lucy.store.rows import Episode, Lesson

FROM_ONE, FROM_SEVERAL = 3, 5
LONGEST = 120  # tokens


class Item(BaseModel):
    title: str
    description: str
    content: str


class Items(BaseModel):
    items: list[Item]


async def distil(deps: AgentDeps, episode: Episode) -> None:
    await _draw(deps, f"from_{episode.verdict}", [episode], FROM_ONE)


async def contrast(deps: AgentDeps, runs: Sequence[Episode]) -> None:
    """Parallel MaTTS."""
    await _draw(deps, "contrast", runs, FROM_SEVERAL)


async def _draw(deps: AgentDeps, template: str, episodes: Sequence[Episode], most: int) -> None:
    most = 1 if deps.budget.small else most  # its reply has room for no more
    answer = await ask(deps, template, Items, episodes=transcripts(deps, episodes), most=most)
    for item in answer.items[:most] if answer else ():
        if item.content.strip():
            insight = Lesson(
                kind="insight",
                title=clip(item.title.strip(), LONGEST // 4),
                applies=clip(item.description.strip(), LONGEST // 2),
                text=clip(item.content.strip(), LONGEST),
                cue=episodes[0].task,
            )
            await admit(deps, insight, episodes)
