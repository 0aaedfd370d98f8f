"""A lesson's standing follows how the tasks that used it went. The owner's word outranks that."""

import math
from contextlib import suppress

from lucy.agent.deps import AgentDeps
from lucy.errors import InvalidInputError
from lucy.learning.transient_failures import disproves
from lucy.memory.cause import Cause
from lucy.memory.skills import Draft
from lucy.store.rows import IN_USE, Episode, Lesson
from lucy.store.sqlite.lessons import TrackRecord

WINS_TO_TRUST = 2
LOSSES_TO_RETIRE = 3
GRACE = 100  # episodes before disuse counts
# Reasons for retiring that say nothing against a lesson, which may then be learned again.
UNUSED, REPLACED = BLAMELESS = ("it went unused", "it was replaced")


def review(deps: AgentDeps) -> None:
    records, latest = deps.store.lessons.records(), deps.store.episodes.last_id()
    for lesson in deps.store.lessons.all(states=IN_USE):
        state, reason = _standing(lesson, records[lesson.id], latest - lesson.since)
        if state == "retired":
            retire(deps, lesson, reason)
        elif state != lesson.state:
            move(deps, lesson, state, reason)


def _standing(lesson: Lesson, record: TrackRecord, episodes: int) -> tuple[str, str]:
    wins, losses = record.wins, record.losses
    score = f"{wins:g} won, {losses:g} lost"
    if losses >= LOSSES_TO_RETIRE and losses > 2 * wins:
        return "retired", score
    if episodes > GRACE and record.uses < 0.5 * math.log10(episodes):  # TroVE's rule
        return "retired", UNUSED
    if wins >= WINS_TO_TRUST and wins >= 2 * losses:
        return "trusted", score
    return ("candidate", score) if losses > wins else (lesson.state, lesson.reason)


def drop_disproved(deps: AgentDeps, episode: Episode) -> None:
    """A warning drawn from failures goes when the call that failed turns out to work."""
    store = deps.store
    for lesson in store.lessons.linked_to([episode.id], "trial"):
        evidence = store.episodes.among(store.lessons.episodes(lesson.id, "evidence"))
        failures = [e for e in evidence if e.verdict == "failure" and e.judge != "owner"]
        if evidence and failures == evidence and all(disproves(episode, e) for e in failures):
            retire(deps, lesson, f"the call that had failed worked in episode {episode.id}")


def retire(deps: AgentDeps, lesson: Lesson, reason: str) -> None:
    """Unless a person wrote or pinned it. It can be brought back."""
    if not (lesson.pinned or lesson.edited or _is_adopted(deps, lesson.details.get("skill"))):
        move(deps, lesson, "retired", reason)


def _is_adopted(deps: AgentDeps, name: str | None) -> bool:
    """The owner has pinned, edited or evolved a workflow's skill."""
    skill = next((s for s in deps.memory.skills.all() if s.name == name), None) if name else None
    if not skill:
        return False
    reasons = (version.reason for version in deps.store.skills.versions(name))
    return skill.pinned or not skill.own or any(one.startswith("evolved") for one in reasons)


def move(deps: AgentDeps, lesson: Lesson, state: str, reason: str) -> None:
    """One that comes into use starts its trial afresh."""
    if state in IN_USE and lesson.state not in IN_USE:
        lesson.since = deps.store.episodes.last_id()
    lesson.state, lesson.reason = state, reason
    with deps.store.transaction():
        deps.store.lessons.save(lesson)
        publish(deps, lesson)


def publish(deps: AgentDeps, lesson: Lesson) -> None:
    """A workflow is a skill for as long as it is in use."""
    if lesson.kind != "workflow":
        return
    skills, name = deps.memory.skills, lesson.title
    details = {key: value for key, value in lesson.details.items() if key != "skill"}
    is_out = "skill" in lesson.details
    if lesson.state in IN_USE:
        with suppress(InvalidInputError):  # a person's skill has the name
            draft = Draft(name, lesson.applies, lesson.text).checked()
            if not is_out:
                skills.save(skills.draft_create(name, draft.description, draft.body), _CAUSE)
            elif lesson.edited and draft != skills.own_draft(name):
                skills.save(draft, Cause("owner", "edited"))
            details["skill"] = name
    elif is_out and any(skill.name == name and skill.own for skill in skills.all()):
        deps.store.skills.rewrite(name, [])
    lesson.details = details
    deps.store.lessons.save(lesson)


_CAUSE = Cause("lucy", "learned")
