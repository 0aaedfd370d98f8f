"""The episodes that forgetting covers, and the lessons that may put them in other words."""

from collections.abc import Collection

from lucy.memory.forgetting.matcher import TextMatcher
from lucy.store.rows import Lesson
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.erasure import Erasure, Row


def plan_experience(
    store: AgentStore, matcher: TextMatcher | None, turns: Collection[int], records: Collection[Row]
) -> tuple[list[int], list[Lesson]]:
    erasure, lessons = Erasure(store.database), store.lessons
    events = {*turns, *(record.event_id for record in records if record.event_id)}
    episodes = {episode.id for episode in store.episodes.among(events, "event_id")}
    episodes.update(erasure.episodes_holding(matcher) if matcher else ())
    planned = {lesson.id for lesson in lessons.linked_to(episodes, "evidence")}
    planned.update(erasure.lessons_holding(matcher) if matcher else ())

    def add_guidelines(origin: Lesson, role: str) -> None:
        drawn = lessons.linked_to(lessons.episodes(origin.id, role), "evidence")
        planned.update(one.id for one in drawn if one.kind == "guideline" and one.id > origin.id)

    # Oldest first, as a guideline is written from a reflection and from the earlier guidelines.
    gone, everything = {record.id for record in records}, lessons.all()
    for lesson in everything:
        if lesson.kind == "reflection":
            if lesson.id in planned or not gone.isdisjoint(lesson.details.get("messages", ())):
                planned.add(lesson.id)
                add_guidelines(lesson, "evidence")
        elif lesson.kind == "guideline" and lesson.id in planned:
            add_guidelines(lesson, "trial")
    return sorted(episodes), [lesson for lesson in everything if lesson.id in planned]
