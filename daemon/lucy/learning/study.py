"""Judging each episode and learning from it. If interrupted, it resumes at the same episode."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from lucy.agent.deps import AgentDeps
from lucy.events import Activity
from lucy.learning.asking import Asker
from lucy.learning.candidates import Candidates
from lucy.learning.distil import Distiller
from lucy.learning.reflection import Reflector
from lucy.learning.transient_failures import disproves, without_transient_failures
from lucy.store.rows import Episode
from lucy.toolbox.bound_tool import BoundTool


class Judgement(BaseModel):
    verdict: Literal["success", "failure", "unclear"]


async def study(deps: AgentDeps) -> datetime | None:
    """The idle-time chore. Returns when to come back, if a conversation has yet to go quiet."""
    if not deps.settings.background.learning:
        return None
    learner, kinds = Learner(deps), deps.experience.kinds
    while episode := deps.store.episodes.next_to_study():
        await learner.learn_from(episode)
    if "reflection" not in kinds:
        return None
    reflector = Reflector(learner.asker, deps.memory, learner.candidates)
    return await reflector.reflect(deps.settings.learning.quiet_after, kinds)


class Learner:
    def __init__(self, deps: AgentDeps, more_tools: Sequence[BoundTool] = ()) -> None:
        tools = (*deps.toolbox.tools, *more_tools)
        approval = deps.settings.learning.approval
        self.asker = Asker(deps.model, deps.budget)
        self.candidates = Candidates(deps.memory, deps.catalogue, need_approval=approval)
        self.distiller = Distiller(self.asker, deps.memory, self.candidates, tools)
        self.kinds = deps.experience.kinds
        self._store, self._lessons, self._publish = deps.store, deps.memory.lessons, deps.publish

    async def learn_from(
        self, episode: Episode, *, trimmed: Episode | None = None, skip: str = ""
    ) -> None:
        """Lessons are drawn from the `trimmed` copy if there is one, and none of kind `skip`."""
        await self._judge(episode)
        self._retire_disproved(episode)
        if episode.verdict and (cleaned := without_transient_failures(trimmed or episode)):
            for kind, distil in (
                ("example", self.distiller.example),
                ("insight", self.distiller.insights),
                ("workflow", self.distiller.workflow),
            ):
                if kind in self.kinds and kind != skip:
                    await distil(cleaned)
        episode.stage = "studied"
        self._store.episodes.save(episode)
        self._lessons.review()
        if learned := self._store.lessons.linked_to([episode.id], "evidence"):
            self._publish(Activity("studied", len(learned)))

    async def _judge(self, episode: Episode) -> None:
        """The model is asked only if neither a check nor the owner has given a verdict."""
        if episode.verdict or not episode.steps:
            return
        if all(step["failed"] for step in episode.steps):
            verdict = "failure"  # whatever the answer claims
        else:
            transcript = self.asker.transcript(episode)
            answer = await self.asker.ask("judge", Judgement, episode=transcript)
            verdict = answer.verdict if answer else "unclear"
        if verdict != "unclear":
            episode.verdict, episode.judge = verdict, "model"
            self._store.episodes.save(episode)

    def _retire_disproved(self, episode: Episode) -> None:
        """A warning drawn from failures is retired when the call that failed turns out to work."""
        reason = f"the call that had failed worked in episode {episode.id}"
        for lesson in self._store.lessons.linked_to([episode.id], "trial"):
            evidence = self._lessons.evidence(lesson)
            failures = [e for e in evidence if e.verdict == "failure" and e.judge != "owner"]
            if evidence and failures == evidence and all(disproves(episode, e) for e in failures):
                self._lessons.retire(lesson, reason)
