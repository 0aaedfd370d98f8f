"""Finding the experience closest to a new task, by how alike the tasks are."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import accumulate

from lucy.memory.search.catalogue import Catalogue
from lucy.memory.search.query import Query
from lucy.model.tokens import count
from lucy.store.rows import Lesson
from lucy.store.sqlite.lessons import Lessons

# In the order in which they get room.
RECALLED = ("example", "insight", "reflection")
ALIKE = 0.4
MOST_COMPARED = 2000  # of each kind, newest first
MOST_OF_A_TASK = 5
BEARS_ON, MOST_OTHER_RULES = 0.2, 3


@dataclass(frozen=True)
class Experience:
    lessons: Lessons
    catalogue: Catalogue
    kinds: Collection[str]  # those that may be used
    notes: tuple[str, ...] = ()  # on earlier tries at this very task

    def guidelines(self) -> list[tuple[int, str]]:
        return self.lessons.in_use("guideline", "text")[::-1] if "guideline" in self.kinds else []

    def rules(self, room: int) -> tuple[list[str], list[str]]:
        """The owner's rules that fit in so many tokens, oldest first; and the rest.

        The newest get room first, after those with a title. Those are about every answer, such as
        its language, and no request would call them to mind.
        """
        rules = self.lessons.in_use("rule", "text", MOST_COMPARED)
        titles = dict(self.lessons.in_use("rule", "title", MOST_COMPARED)) if rules else {}
        rules.sort(key=lambda rule: not titles[rule[0]])
        fitting = sum(size <= room for size in accumulate(count(text) + 2 for _, text in rules))
        return [text for _, text in sorted(rules[:fitting])], [text for _, text in rules[fitting:]]

    async def other_rules(self, query: Query, room: int) -> list[str]:
        """Of those that do not fit, the few that bear most on the query."""
        if not (others := tuple(self.rules(room)[1])):
            return []
        ranked = sorted(zip(await self.catalogue.likeness(query, others), others, strict=True))
        return [text for score, text in ranked[::-1][:MOST_OTHER_RULES] if score >= BEARS_ON]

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
