"""How an episode went. A checker outranks the owner's feedback, which outranks the model."""

from typing import Literal

from pydantic import BaseModel

from lucy.agent.desk import Desk
from lucy.errors import InvalidInputError
from lucy.learning import trust
from lucy.learning.asking import ask, told
from lucy.store.tables import Episode


class Judgement(BaseModel):
    verdict: Literal["success", "failure", "unclear"]


async def judge(desk: Desk, episode: Episode) -> None:
    if episode.verdict or not episode.steps:
        return
    if all(step["failed"] for step in episode.steps):
        verdict = "failure"  # whatever the answer claims
    else:
        answer = await ask(desk, "judge", Judgement, episode=told(desk, [episode])[0])
        verdict = answer.verdict if answer else "unclear"
    if verdict != "unclear":
        episode.verdict, episode.judge = verdict, "model"
        desk.store.episodes.save(episode)


def give_feedback(desk: Desk, episode: Episode, verdict: str, note: str) -> None:
    """What was learned from the opposite verdict is retired, and the episode is studied again."""
    if episode.judge == "checker":
        raise InvalidInputError(f"Episode {episode.id} was judged by its check, which stands.")
    with desk.store.transaction():
        if episode.verdict not in (None, verdict):
            for lesson in desk.store.lessons.linked_to([episode.id], "evidence"):
                trust.retire(desk, lesson, f"the verdict on episode {episode.id} was overturned")
        if episode.verdict != verdict or note:
            episode.stage = "ended"
        episode.verdict, episode.judge, episode.note = verdict, "owner", note or episode.note
        desk.store.episodes.save(episode)
        trust.review(desk)
