"""Changing lessons. A lesson's state follows how the tasks that used it went, unless the owner
has decided otherwise. A workflow in use is also a skill, which is kept while it is retired."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from lucy.clock import Clock
from lucy.errors import InvalidInputError
from lucy.memory.cause import Cause
from lucy.memory.skills import Draft, Skills
from lucy.memory.skills.skill import Skill
from lucy.store.rows import IN_USE, Episode, Lesson
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.lessons import TrackRecord

WINS_TO_TRUST = 2
LOSSES_TO_RETIRE = 3
LONGEST_RULE = 80  # tokens
GRACE = 100  # episodes before disuse counts
# Reasons for retiring that say nothing against a lesson, which may then be learned again.
UNUSED, REPLACED = BLAMELESS = ("it went unused", "it was replaced")
# A lesson of any other kind was written from all its episodes together, and needs every one.
_EVIDENCE_NEEDED = {"example": 1, "insight": 1, "workflow": 2}


class LessonMemory:
    def __init__(self, store: AgentStore, skills: Skills, clock: Clock) -> None:
        self._store = store
        self._skills = skills
        self._clock = clock

    def add(self, lesson: Lesson, evidence: Sequence[int]) -> None:
        lesson.time, lesson.since = self._clock(), self._store.episodes.last_id()
        with self._store.transaction():
            self._store.lessons.save(lesson, evidence)
            if lesson.state in IN_USE:
                self._give_skill(lesson)

    def add_episodes(self, episodes: Sequence[Episode]) -> list[int]:
        with self._store.transaction():
            return [self._store.episodes.save(episode).id for episode in episodes]

    def evidence(self, lesson: Lesson) -> list[Episode]:
        return self._store.episodes.among(self._store.lessons.episodes(lesson.id, "evidence"))

    def move(self, lesson: Lesson, state: str, reason: str) -> None:
        """Saves the lesson in that state. One that comes into use starts with a clean record."""
        with self._store.transaction():
            if state in IN_USE and lesson.state not in IN_USE:
                self._give_skill(lesson)
                lesson.since = self._store.episodes.last_id()
            lesson.state, lesson.reason = state, reason
            self._store.lessons.save(lesson)

    def edit(self, lesson: Lesson, text: str) -> None:
        """The owner's words. A workflow's skill gets them as a new version, and keeps its files."""
        lesson.text, lesson.edited = text, True
        with self._store.transaction():
            self._store.lessons.save(lesson)
            now = self._skills.own.current(lesson.title) if self._has_skill(lesson) else None
            if now and (edited := replace(now, body=text).checked()) != now:
                self._skills.save(edited, Cause("owner", "edited"))

    def remove_skill(self, name: str) -> Skill:
        """If it was learned, its lesson is retired, and approving that makes the skill anew."""
        skill = self._skills.remove(name)
        for lesson in self._store.lessons.all(["workflow"]):
            if lesson.details.get("skill") == skill.name and not self._has_skill(lesson):
                lesson.details = {k: v for k, v in lesson.details.items() if k != "skill"}
                self.move(lesson, "retired", "the owner removed its skill")
        return skill

    def retire(self, lesson: Lesson, reason: str) -> None:
        """Does nothing to a lesson that the owner has edited or pinned."""
        if not (lesson.pinned or lesson.edited or self._is_adopted(lesson.details.get("skill"))):
            self.move(lesson, "retired", reason)

    def keep_rule(self, title: str, text: str, event_id: int, replaced: Sequence[Lesson]) -> None:
        """What the owner said in that turn. It needs no trial, and only they can end it."""
        if any(old.details.get("event") == event_id for old in replaced):
            return  # the turn is being tried again
        details = {"event": event_id, "replaced": [old.id for old in replaced]}
        rule = Lesson(kind="rule", title=title, text=text, details=details)
        rule.state, rule.reason = "trusted", "the owner said so"
        self.add(rule, [])
        for old in replaced:
            old.pinned = False
            self.move(old, "retired", f"{REPLACED} by rule {rule.id}")

    def withdraw_rule(self, rule: Lesson, *, as_if_unsaid: bool) -> None:
        """`as_if_unsaid` brings back the rules that it replaced."""
        rule.pinned = False
        self.move(rule, "retired", "the owner withdrew it")
        ids = rule.details.get("replaced", ()) if as_if_unsaid else ()
        for old in filter(None, map(self._store.lessons.get, ids)):
            if old.text != rule.text:
                self.move(old, "trusted", "the owner said so")

    def review(self) -> None:
        """Trusts, demotes or retires each lesson in use, according to its record."""
        records, latest = self._store.lessons.records(), self._store.episodes.last_id()
        for lesson in self._store.lessons.all(states=IN_USE):
            if lesson.kind == "rule":
                continue
            state, reason = _earned_state(lesson, records[lesson.id], latest - lesson.since)
            if state == "retired":
                self.retire(lesson, reason)
            elif state != lesson.state:
                self.move(lesson, state, reason)

    def give_feedback(self, episode: Episode, verdict: str, note: str) -> list[int]:
        """The owner's verdict outranks the model's, but not a check's.

        The episode will be studied again. Returns the lessons that the new verdict retired.
        """
        if episode.judge == "checker":
            raise InvalidInputError(f"Episode {episode.id} was judged by its check, which stands.")
        with self._store.transaction():
            retired = self._overturn(episode) if episode.verdict not in (None, verdict) else []
            if episode.verdict != verdict or note:
                episode.stage = "ended"
            episode.verdict, episode.judge, episode.note = verdict, "owner", note or episode.note
            self._store.episodes.save(episode)
            self.review()
        return retired

    def _overturn(self, episode: Episode) -> list[int]:
        reason, retired = f"the verdict on episode {episode.id} was overturned", []
        for lesson in self._store.lessons.linked_to([episode.id], "evidence"):
            if lesson.state != "retired" and not self._stands_without(lesson, episode):
                self.retire(lesson, reason)
                retired += [lesson.id] if lesson.state == "retired" else []
            elif lesson.reason == reason:  # overturned back again, so it may be relearned
                self.move(lesson, "retired", REPLACED)
        return retired

    def _stands_without(self, lesson: Lesson, episode: Episode) -> bool:
        evidence = self.evidence(lesson)
        others = sum(one.id != episode.id and one.verdict == episode.verdict for one in evidence)
        return lesson.kind in _EVIDENCE_NEEDED and others >= _EVIDENCE_NEEDED[lesson.kind]

    def _is_adopted(self, name: str | None) -> bool:
        """Whether the owner has pinned, edited or evolved a workflow's skill."""
        skill = next((s for s in self._skills.all() if s.name == name), None) if name else None
        if not skill:
            return False
        reasons = (version.reason for version in self._store.skills.versions(name))
        return skill.pinned or not skill.own or any(one.startswith("evolved") for one in reasons)

    def _give_skill(self, lesson: Lesson) -> None:
        """To a workflow that comes into use, unless it still has one. It takes a free name."""
        skills, kept = self._skills, self._has_skill(lesson)
        if kept and (rival := self._hiding(lesson.title)):
            raise InvalidInputError(
                f"The skill in {rival.folder} has the same name, and would hide it. "
                "Rename or remove that one first."
            )
        if lesson.kind == "workflow" and not kept:
            while skills.is_taken(lesson.title):
                lesson.title += f"-{lesson.id}"
            with suppress(InvalidInputError):  # a model's words may make no valid skill
                skills.save(_draft(lesson), Cause("lucy", "learned"))
                lesson.details = lesson.details | {"skill": lesson.title}
            self._store.lessons.save(lesson)

    def _has_skill(self, lesson: Lesson) -> bool:
        return "skill" in lesson.details and lesson.title in self._store.skills.state().latest

    def _hiding(self, name: str) -> Skill | None:
        return next((s for s in self._skills.all() if s.name == name and s.origin != "agent"), None)


def _draft(workflow: Lesson) -> Draft:
    return Draft(workflow.title, workflow.applies, workflow.text).checked()


def _earned_state(lesson: Lesson, record: TrackRecord, episodes: int) -> tuple[str, str]:
    wins, losses = record.wins, record.losses
    score = f"{wins:g} won, {losses:g} lost"
    if losses >= LOSSES_TO_RETIRE and losses > 2 * wins:
        return "retired", score
    if episodes > GRACE and record.uses < 0.5 * math.log10(episodes):  # TroVE's rule
        return "retired", UNUSED
    if wins >= WINS_TO_TRUST and wins >= 2 * losses:
        return "trusted", score
    return ("candidate", score) if losses > wins else (lesson.state, lesson.reason)
