"""Procedural memory: at most ten standing guidelines, rewritten after each reflection."""

from collections.abc import Sequence

from pydantic import BaseModel

from lucy.agent.deps import AgentDeps
from lucy.learning import trust
from lucy.learning.asking import ask
from lucy.learning.candidates import admit
from lucy.model.tokens import clip
from lucy.store.rows import IN_USE, Episode, Lesson

MOST = 10
LONGEST = 40  # tokens


class Guidelines(BaseModel):
    guidelines: list[str]


async def rewrite(
    deps: AgentDeps, reflection: str, evidence: Sequence[Episode], *, doubtful: bool
) -> None:
    """Where the owner has to approve, the standing ones stay as they are until then."""
    if "guideline" not in deps.experience.kinds:
        return
    standing = _standing(deps)
    texts = [guideline.text for guideline in standing]
    answer = await ask(
        deps, "guidelines", Guidelines, standing=texts, reflection=reflection, most=MOST
    )
    if not answer or not (wanted := [" ".join(t.split()) for t in answer.guidelines if t.strip()]):
        return
    waits = doubtful or deps.settings.learning.approval
    for guideline in () if waits else standing:
        if guideline.text not in wanted[:MOST] and guideline.state != "trusted":
            trust.retire(deps, guideline, trust.REPLACED)
    for text in wanted[:MOST]:
        if text not in texts and len(_standing(deps, ["proposed"] if waits else IN_USE)) < MOST:
            guideline = Lesson(kind="guideline", title="", text=clip(text, LONGEST))
            await admit(deps, guideline, evidence, doubtful=doubtful)


def _standing(deps: AgentDeps, states: Sequence[str] = IN_USE) -> list[Lesson]:
    return deps.store.lessons.all(["guideline"], states)
