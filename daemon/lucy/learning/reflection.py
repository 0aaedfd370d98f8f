"""When a conversation goes quiet, it is summed up as a reflection (episodic memory). The standing
guidelines (procedural memory) are then rewritten in the light of it."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from pydantic import BaseModel

from lucy.learning.asking import Asker
from lucy.learning.candidates import Candidates
from lucy.learning.transient_failures import without_transient_failures
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.lessons import REPLACED
from lucy.model.tokens import clip
from lucy.store.rows import IN_USE, Episode, Lesson, Record

MOST_MESSAGES, MOST_EPISODES, MOST_GUIDELINES = 40, 6, 10
LONGEST_PART, LONGEST_GUIDELINE = 60, 40  # tokens


class Reflection(BaseModel):
    tags: list[str]
    summary: str
    worked: str
    avoid: str


class Guidelines(BaseModel):
    guidelines: list[str]


class Reflector:
    def __init__(self, asker: Asker, memory: AgentMemory, candidates: Candidates) -> None:
        self._asker = asker
        self._memory = memory
        self._candidates = candidates

    async def reflect(self, quiet_after: timedelta, kinds: Collection[str]) -> datetime | None:
        """Returns when to come back, if the conversation has yet to go quiet.

        A conversation with no judged task in it is passed over, so that small talk costs nothing.
        """
        store = self._memory.store
        start = store.state().reflected
        latest = store.records.newest(["message"], None, MOST_MESSAGES)
        messages = [one for one in reversed(latest) if one.id > start and one.event_id]
        turns = {message.event_id for message in messages if message.event_id}
        judged = [one for one in store.episodes.among(turns, "event_id") if one.verdict]
        episodes = [*filter(None, map(without_transient_failures, judged))][-MOST_EPISODES:]
        if not episodes:
            return None
        if (quiet := messages[-1].time + quiet_after) > self._memory.clock():
            return quiet
        if (text := await self._write_reflection(messages, episodes)) and "guideline" in kinds:
            # A tool's result can hold anyone's words, and so can a message that is not the owner's.
            strangers = any(store.inbox.get(turn).message.rights != "owner" for turn in turns)
            doubtful = strangers or any(episode.steps for episode in episodes)
            await self._rewrite_guidelines(text, episodes, doubtful=doubtful)
        store.set_state(reflected=messages[-1].id)
        return None

    async def _write_reflection(self, messages: list[Record], episodes: list[Episode]) -> str:
        asker, read = self._asker, [message.id for message in messages]
        each = asker.limit // 3 // len(messages)
        said = [f"{message.role}: {clip(message.text, each)}" for message in messages]
        transcripts = asker.transcripts(episodes, 0.5)
        answer = await asker.ask("reflect", Reflection, said=said, episodes=transcripts)
        if not answer or not answer.summary.strip():
            return ""
        parts = {name: clip(text, LONGEST_PART) for name, text in answer if name != "tags"}
        tags = clip(", ".join(answer.tags), LONGEST_PART)
        text, cue = asker.prompts("learning/reflection", **parts), f"{tags}. {parts['summary']}"
        new = Lesson(kind="reflection", title=tags, text=text, cue=cue, details={"messages": read})
        # Forgetting any of these messages erases the reflection, or the one that it repeats.
        if (kept := await self._candidates.admit(new, episodes)) is not new:
            kept.details = {"messages": sorted({*kept.details.get("messages", ()), *read})}
            self._memory.store.lessons.save(kept)
        return text

    async def _rewrite_guidelines(
        self, reflection: str, evidence: Sequence[Episode], *, doubtful: bool
    ) -> None:
        """Where the owner has to approve the new ones, the standing ones stay until then."""
        standing = self._guidelines(IN_USE)
        texts = [guideline.text for guideline in standing]
        answer = await self._asker.ask(
            "guidelines", Guidelines, standing=texts, reflection=reflection, most=MOST_GUIDELINES
        )
        if not answer or not (
            wanted := [" ".join(t.split()) for t in answer.guidelines if t.strip()]
        ):
            return
        waits = doubtful or self._candidates.need_approval
        for guideline in () if waits else standing:
            if guideline.text not in wanted[:MOST_GUIDELINES] and guideline.state != "trusted":
                self._memory.lessons.retire(guideline, REPLACED)
        for text in wanted[:MOST_GUIDELINES]:
            if (
                text not in texts
                and len(self._guidelines(["proposed"] if waits else IN_USE)) < MOST_GUIDELINES
            ):
                guideline = Lesson(kind="guideline", title="", text=clip(text, LONGEST_GUIDELINE))
                await self._candidates.admit(guideline, evidence, doubtful=doubtful)

    def _guidelines(self, states: Sequence[str]) -> list[Lesson]:
        return self._memory.store.lessons.all(["guideline"], states)
