"""What a method distils becomes a candidate, or a proposal that waits for the owner."""

from collections.abc import Sequence

from lucy.memory.agent_memory import AgentMemory
from lucy.memory.lessons import BLAMELESS
from lucy.memory.search.catalogue import Catalogue
from lucy.memory.search.query import clean
from lucy.store.rows import Episode, Lesson

DUPLICATE = 0.93  # cosine
MOST_COMPARED = 2000
_TRUSTED_SOURCES = ("owner", "practice")
_ALWAYS_SHOWN = ("guideline", "workflow", "code")


class Candidates:
    def __init__(self, memory: AgentMemory, catalogue: Catalogue, *, need_approval: bool) -> None:
        self.need_approval = need_approval
        self._memory = memory
        self._catalogue = catalogue

    async def admit(
        self, lesson: Lesson, evidence: Sequence[Episode], *, doubtful: bool = False
    ) -> Lesson:
        """Returns the lesson, or an existing one that it repeats, which then gains its evidence."""
        ids, lesson.cue = [episode.id for episode in evidence], clean(lesson.cue)
        if existing := await self._duplicate_of(lesson):
            return self._memory.store.lessons.save(existing, ids)
        strangers = any(episode.source not in _TRUSTED_SOURCES for episode in evidence)
        if doubtful or (strangers and lesson.kind in _ALWAYS_SHOWN):
            lesson.state, lesson.reason = "proposed", "it may come from an untrusted source"
        elif self.need_approval:
            lesson.state, lesson.reason = "proposed", "learning.approval is set"
        self._memory.lessons.add(lesson, ids)
        return lesson

    async def _duplicate_of(self, lesson: Lesson) -> Lesson | None:
        """Retired lessons count too, so that what failed its trial is not simply learned again."""
        others = [
            other
            for other in self._memory.store.lessons.all([lesson.kind])[-MOST_COMPARED:]
            if other.state != "retired" or not other.reason.startswith(BLAMELESS)
        ]
        if lesson.kind in ("code", "example"):  # a small change to these makes a new one
            return next((o for o in others if (o.cue, o.text) == (lesson.cue, lesson.text)), None)
        cosines = await self._catalogue.cosines(_gist(lesson), tuple(map(_gist, others)))
        return others[cosines.index(max(cosines))] if max(cosines, default=0) >= DUPLICATE else None


def _gist(lesson: Lesson) -> str:
    return f"{lesson.applies} {lesson.text}".strip()
