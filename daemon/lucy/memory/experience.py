"""Finding the experience closest to a new task, by how alike the tasks are."""

from collections.abc import Collection
from dataclasses import dataclass

from lucy.memory.search.catalogue import Catalogue
from lucy.memory.search.query import Query
from lucy.store.rows import Lesson
from lucy.store.sqlite.lessons import Lessons

# In the order in which they get room.
RECALLED = ("example", "insight", "reflection")
ALIKE = 0.4
MOST_COMPARED = 2000  # of each kind, newest first
MOST_OF_A_TASK = 5


@dataclass(frozen=True)
class Experience:
    lessons: Lessons
    catalogue: Catalogue
    kinds: Collection[str]  # those that may be used
    notes: tuple[str, ...] = ()  # on earlier tries at this very task

    def guidelines(self) -> list[tuple[int, str]]:
        return self.lessons.in_use("guideline", "text")[::-1] if "guideline" in self.kinds else []

    async def closest(self, query: Query) -> list[Lesson]:
        """Lessons of each kind from the single most similar task. Recalling more does harm."""
        found: list[Lesson] = []
        for kind in RECALLED if query.has_subject else ():
            rows = self.lessons.in_use(kind, "cue", MOST_COMPARED) if kind in self.kinds else []
            if not (cues := tuple(dict.fromkeys(cue for _, cue in rows))):
                continue
            likeness = await self.catalogue.likeness(query, cues)
            if max(likeness) >= ALIKE:
                nearest = cues[likeness.index(max(likeness))]
                lessons = filter(None, (self.lessons.get(id) for id, cue in rows if cue == nearest))
                ranked = sorted(lessons, key=lambda lesson: lesson.state != "trusted")
                found += ranked[: MOST_OF_A_TASK if kind == "insight" else 1]
        return found
