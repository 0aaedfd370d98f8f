"""The pipeline, run in idle time. Interrupted, it takes the same episode up again."""

from datetime import datetime

from lucy.agent.desk import Desk
from lucy.events import Activity
from lucy.learning import trust
from lucy.learning.distil import examples, insights, reflections, workflows
from lucy.learning.outages import without_outages
from lucy.learning.verdicts import judge
from lucy.store.tables import Episode

METHODS = {"example": examples.distil, "insight": insights.distil, "workflow": workflows.distil}


async def study(desk: Desk) -> datetime | None:
    """Returns when to come back, if a conversation has yet to go quiet."""
    if not desk.settings.background.learning:
        return None
    while episode := desk.store.episodes.next_to_study():
        await learn_from(desk, episode)
    return await reflections.reflect_when_quiet(desk)


async def learn_from(
    desk: Desk, episode: Episode, *, as_told: Episode | None = None, skip: str = ""
) -> None:
    await judge(desk, episode)
    trust.drop_disproved(desk, episode)
    if episode.verdict and (telling := without_outages(as_told or episode)):
        for kind, distil in METHODS.items():
            if kind in desk.experience.kinds and kind != skip:
                await distil(desk, telling)
    episode.stage = "studied"
    desk.store.episodes.save(episode)
    trust.review(desk)
    if learned := desk.store.lessons.linked_to([episode.id], "evidence"):
        desk.publish(Activity("studied", len(learned)))
