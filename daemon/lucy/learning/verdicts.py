"""How an episode went. A checker outranks the owner's feedback, which outranks the model."""

from typing import Literal

from pydantic import BaseModel

from lucy.agent.deps import AgentDeps
from lucy.errors import InvalidInputError
from lucy.learning import trust
from lucy.learning.asking import ask, transcripts
from lucy.store.rows import Episode, Lesson

# Any other kind was written from all its episodes together, and falls with any one.
_EVIDENCE_NEEDED = {"example": 1, "insight": 1, "workflow": 2}


class Judgement(BaseModel):
    verdict: Literal["success", "failure", "unclear"]


async def judge(deps: AgentDeps, episode: Episode) -> None:
    if episode.verdict or not episode.steps:
        return
    if all(step["failed"] for step in episode.steps):
        verdict = "failure"  # whatever the answer claims
    else:
        answer = await ask(deps, "judge", Judgement, episode=transcripts(deps, [episode])[0])
        verdict = answer.verdict if answer else "unclear"
    if verdict != "unclear":
        episode.verdict, episode.judge = verdict, "model"
        deps.store.episodes.save(episode)


def give_feedback(deps: AgentDeps, episode: Episode, verdict: str, note: str) -> list[int]:
    """The episode is studied again. Returns the lessons that fell with an opposite verdict."""
    if episode.judge == "checker":
        raise InvalidInputError(f"Episode {episode.id} was judged by its check, which stands.")
    with deps.store.transaction():
        fallen = _overturn(deps, episode) if episode.verdict not in (None, verdict) else []
        if episode.verdict != verdict or note:
            episode.stage = "ended"
        episode.verdict, episode.judge, episode.note = verdict, "owner", note or episode.note
        deps.store.episodes.save(episode)
        trust.review(deps)
    return fallen


def _overturn(deps: AgentDeps, episode: Episode) -> list[int]:
    reason, fallen = f"the verdict on episode {episode.id} was overturned", []
    for lesson in deps.store.lessons.linked_to([episode.id], "evidence"):
        if lesson.state != "retired" and not _stands_without(deps, lesson, episode):
            trust.retire(deps, lesson, reason)
            fallen += [lesson.id] if lesson.state == "retired" else []
        elif lesson.reason == reason:  # the owner has changed their mind, so it may be relearned
            trust.move(deps, lesson, "retired", trust.REPLACED)
    return fallen


def _stands_without(deps: AgentDeps, lesson: Lesson, episode: Episode) -> bool:
    evidence = deps.store.episodes.among(deps.store.lessons.episodes(lesson.id, "evidence"))
    others = sum(one.id != episode.id and one.verdict == episode.verdict for one in evidence)
    return lesson.kind in _EVIDENCE_NEEDED and others >= _EVIDENCE_NEEDED[lesson.kind]
