"""What forgetting takes from the agent's episodes, lessons and skills."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from lucy.memory.forgetting.cuts import Redact
from lucy.memory.forgetting.derived import texts_of
from lucy.memory.forgetting.matcher import TextMatcher
from lucy.store.rows import Lesson, SkillVersion
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.erasure import Row

_PASTED = re.compile(r"\s*\n *(?:>|```|---|\[)|(?:(?<=[.!?。！？])|(?=\s*\n))[^:：]*[:：]")


def plan_experience(
    store: AgentStore, matcher: TextMatcher | None, turns: Collection[int], records: Collection[Row]
) -> tuple[list[int], list[Lesson]]:
    """The episodes that are erased, and the lessons that may say the same in other words."""
    erasure, lessons = store.erasure, store.lessons
    events = {*turns, *(record.event_id for record in records if record.event_id)}
    events.update(store.tasks.first_turns(events))
    episodes = {episode.id for episode in store.episodes.among(events, "event_id")}
    episodes.update(erasure.episodes_holding(matcher) if matcher else ())
    # A complaint in chat is copied to the episode that it is about.
    said = [record.text for record in records if record.author == "person"]
    notes = store.episodes.owners_notes() if said else []
    episodes.update(id for id, note in notes if any(_quotes(note, text) for text in said))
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
        elif lesson.kind == "rule" and lesson.details.get("event") in events:
            planned.add(lesson.id)
    return sorted(episodes), [lesson for lesson in everything if lesson.id in planned]


def _quotes(note: str, message: str) -> bool:
    """A note is one message or several that were read together, up to anything pasted."""
    message, lines = message.strip(), note.split("\n")
    endings = ("\n".join(lines[at:]) for at in range(len(lines)))
    is_cut = any(message.startswith(one) and _PASTED.match(message, len(one)) for one in endings)
    return is_cut or f"\n{message}\n" in f"\n{note}\n"


@dataclass
class SkillPlan:
    histories: dict[str, list[SkillVersion]] = field(default_factory=dict)  # those that change
    lines: set[str] = field(default_factory=set)  # that the turns wrote


def plan_skills(
    versions: list[SkillVersion],
    redact: Callable[[str, str], str],
    turns: Collection[int],
    whole: Collection[str],
) -> SkillPlan:
    """Drops the versions that the turns wrote, and their lines from every later version.

    `redact` takes a skill's name and one of its texts.
    """
    plan = SkillPlan()
    for name, group in groupby(versions, lambda version: version.name):
        history, kept = list(group), []
        written: set[str] = set()
        earlier: set[str] = set()
        for version in history:
            texts = texts_of(version)
            lines = {line for text in texts for line in text.split("\n") if line.strip()}
            if version.event_id in turns:
                written |= lines - earlier
            elif (left := _redacted(version, partial(redact, name), written)).description.strip():
                kept.append(left)
            earlier = lines
        if name in whole:
            kept = []
        if [one.model_dump() for one in kept] != [one.model_dump() for one in history]:
            plan.histories[name] = kept
        plan.lines |= written
    return plan


def _redacted(version: SkillVersion, redact: Redact, written: set[str]) -> SkillVersion:
    def rest(text: str) -> str:
        return redact("\n".join(line for line in text.split("\n") if line not in written))

    left = SkillVersion(**version.model_dump())
    left.description, left.body = rest(version.description), rest(version.body)
    left.files = {path: rest(text) for path, text in left.files.items() if rest(path) == path}
    return left
