"""What a method distils becomes a candidate, or a proposal that waits for the owner."""

from collections.abc import Sequence

from lucy.agent.deps import AgentDeps
from lucy.learning import trust
from lucy.memory.search.query import clean
from lucy.store.rows import Episode, Lesson

DUPLICATE = 0.93  # cosine
MOST_COMPARED = 2000
_TRUSTED_SOURCES = ("owner", "practice")
_ALWAYS_SHOWN = ("guideline", "workflow", "code")


async def admit(
    deps: AgentDeps, lesson: Lesson, evidence: Sequence[Episode], *, doubtful: bool = False
) -> Lesson:
    """Returns the lesson, or the one that it merely repeats, which gains its evidence.

    A retired lesson counts, so that what failed its trial is not simply learned again.
    """
    lessons, ids = deps.store.lessons, [episode.id for episode in evidence]
    if twin := await _twin(deps, lesson):
        return lessons.save(twin, ids)
    strangers = any(episode.source not in _TRUSTED_SOURCES for episode in evidence)
    if doubtful or (strangers and lesson.kind in _ALWAYS_SHOWN):
        lesson.state, lesson.reason = "proposed", "it may come from an untrusted source"
    elif deps.settings.learning.approval:
        lesson.state, lesson.reason = "proposed", "learning.approval is set"
    lesson.cue = clean(lesson.cue)
    lesson.time, lesson.since = deps.memory.clock(), deps.store.episodes.last_id()
    with deps.store.transaction():
        lessons.save(lesson, ids)
        trust.publish(deps, lesson)
    return lesson


async def _twin(deps: AgentDeps, lesson: Lesson) -> Lesson | None:
    """Code is never a near-duplicate: a small change is a new version."""
    others = [
        other
        for other in deps.store.lessons.all([lesson.kind])[-MOST_COMPARED:]
        if other.state != "retired" or not other.reason.startswith(trust.BLAMELESS)
    ]
    if lesson.kind in ("code", "example"):
        return next((o for o in others if (o.cue, o.text) == (lesson.cue, lesson.text)), None)
    cosines = await deps.catalogue.cosines(_gist(lesson), tuple(map(_gist, others)))
    return others[cosines.index(max(cosines))] if max(cosines, default=0) >= DUPLICATE else None


def _gist(lesson: Lesson) -> str:
    return f"{lesson.applies} {lesson.text}".strip()
