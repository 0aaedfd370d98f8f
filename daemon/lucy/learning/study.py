"""The pipeline, run in idle time. Interrupted, it takes the same episode up again."""

from datetime import datetime

from lucy.agent.deps import AgentDeps
from lucy.events import Activity
from lucy.learning import trust
from lucy.learning.distil import examples, insights, reflections, workflows
from lucy.learning.transient_failures import without_outages
from lucy.learning.verdicts import judge
from lucy.store.rows import Episode

METHODS = {"example": examples.distil, "insight": insights.distil, "workflow": workflows.distil}


async def study(deps: AgentDeps) -> datetime | None:
    """Returns when to come back, if a conversation has yet to go quiet."""
    if not deps.settings.background.learning:
        return None
    while episode := deps.store.episodes.next_to_study():
        await learn_from(deps, episode)
    return await reflections.reflect_when_quiet(deps)


async def learn_from(
    deps: AgentDeps, episode: Episode, *, as_told: Episode | None = None, skip: str = ""
) -> None:
    await judge(deps, episode)
    trust.drop_disproved(deps, episode)
    if episode.verdict and (telling := without_outages(as_told or episode)):
        for kind, distil in METHODS.items():
            if kind in deps.experience.kinds and kind != skip:
                await distil(deps, telling)
    episode.stage = "studied"
    deps.store.episodes.save(episode)
    trust.review(deps)
    if learned := deps.store.lessons.linked_to([episode.id], "evidence"):
        deps.publish(Activity("studied", len(learned)))
