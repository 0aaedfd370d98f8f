"""The episodes that forgetting covers, and the lessons that may put them in other words."""

from collections.abc import Collection

from lucy.memory.forgetting.needle import Needle
from lucy.store.rows import Lesson
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.erasure import Erasure, Row


def plan_experience(
    store: AgentStore, needle: Needle | None, turns: Collection[int], records: Collection[Row]
) -> tuple[list[int], list[Lesson]]:
    erasure, lessons = Erasure(store.database), store.lessons
    events = {*turns, *(record.event_id for record in records if record.event_id)}
    episodes = {episode.id for episode in store.episodes.among(events, "event_id")}
    episodes.update(erasure.episodes_holding(needle) if needle else ())
    doomed = {lesson.id for lesson in lessons.linked_to(episodes, "evidence")}
    doomed.update(erasure.lessons_holding(needle) if needle else ())

    def doom_guidelines(origin: Lesson, role: str) -> None:
        drawn = lessons.linked_to(lessons.episodes(origin.id, role), "evidence")
        doomed.update(one.id for one in drawn if one.kind == "guideline" and one.id > origin.id)

    # Oldest first. A guideline is written from a reflection, and from those that stood by then.
    gone, everything = {record.id for record in records}, lessons.all()
    for lesson in everything:
        if lesson.kind == "reflection":
            if lesson.id in doomed or not gone.isdisjoint(lesson.details.get("messages", ())):
                doomed.add(lesson.id)
                doom_guidelines(lesson, "evidence")
        elif lesson.kind == "guideline" and lesson.id in doomed:
            doom_guidelines(lesson, "trial")
    return sorted(episodes), [lesson for lesson in everything if lesson.id in doomed]
