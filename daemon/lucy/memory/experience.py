"""Finding the experience closest to a new task, by how alike the tasks are."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate

from lucy.memory.search.catalogue import Catalogue
from lucy.memory.search.query import Query
from lucy.model.tokens import count
from lucy.store.rows import Lesson
from lucy.store.sqlite.folding import fold
from lucy.store.sqlite.lessons import Lessons

TOOLS_FOLLOW = " Tools: "  # in a cue, which is matched both with and without them
ALIKE = 0.35
SAME_TOOL = 0.15  # added if a lesson's task used the tool that the new one is most like
SAME_ITEM = 0.12  # and if its lookups listed something that the new one names
MOST_COMPARED = 2000  # of each kind, newest first
MOST_TRIED = 10  # of the nearest tasks
MOST_OF_A_TASK = 5
BEARS_ON, MOST_OTHER_RULES = 0.2, 3
_WORD = re.compile(r"[^\W\d_]{3,}")


@dataclass(frozen=True)
class Tools:
    all: set[str]  # an example that calls any other is passed over
    likeliest: str | None = None  # for the task at hand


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

    def all_rules(self) -> list[str]:
        """Newest first."""
        return [text for _, text in self.lessons.in_use("rule", "text", MOST_COMPARED)]

    async def other_rules(self, query: Query, room: int) -> list[str]:
        """Of those that do not fit, the few that bear most on the query."""
        if not (others := tuple(self.rules(room)[1])):
            return []
        ranked = sorted(zip(await self.catalogue.likeness(query, others), others, strict=True))
        return [text for score, text in ranked[::-1][:MOST_OTHER_RULES] if score >= BEARS_ON]

    def has_lessons(self) -> bool:
        return any(self.lessons.in_use(kind, "title", 1) for kind in self.kinds)

    async def closest(
        self, kind: str, query: Query, tools: Tools, unstored: Sequence[Lesson] = ()
    ) -> list[Lesson]:
        """Those from the single most similar task. Recalling more does harm."""
        is_wanted = kind in self.kinds and query.has_subject
        given = {one.cue: [one] for one in unstored if one.kind == kind}
        by_cue = defaultdict(list, {cue: list[int]() for cue in given})
        for id, cue in self.lessons.in_use(kind, "cue", MOST_COMPARED) if is_wanted else ():
            if cue:
                by_cue[cue].append(id)
        texts = tuple(text for cue in by_cue for text in (cue, cue.partition(TOOLS_FOLLOW)[0]))
        both = await self.catalogue.likeness(query, texts) if texts else []
        likeness = map(max, both[::2], both[1::2])
        best, found = ALIKE, []
        for like, cue in sorted(zip(likeness, by_cue, strict=True), reverse=True)[:MOST_TRIED]:
            if like + SAME_TOOL + SAME_ITEM < best:
                break
            lessons = (*given.get(cue, ()), *map(self.lessons.get, by_cue[cue]))
            usable = [one for one in lessons if one and _calls(one) <= tools.all]
            used = {name for one in usable for name in (*_calls(one), *one.routine)}
            is_listed = any(_lists(one, query.terms) for one in usable)
            score = like + SAME_TOOL * (tools.likeliest in used) + SAME_ITEM * is_listed
            if usable and score > best:
                best, found = score, usable
        found.sort(key=lambda lesson: (len(_calls(lesson)), lesson.state != "trusted"))
        return found[: MOST_OF_A_TASK if kind == "insight" else 1]


def _calls(lesson: Lesson) -> set[str]:
    return set() if lesson.edited else set(lesson.tools)


def _lists(lesson: Lesson, words: Collection[str]) -> bool:
    """Whether a result on the way had one of them, other than in a word of the lesson's cue."""
    results = (step["result"] for step in lesson.details.get("steps", [])[:-1])
    listed, own = (set(_WORD.findall(fold(text))) for text in (" ".join(results), lesson.cue))
    return not (listed - own).isdisjoint(words)
