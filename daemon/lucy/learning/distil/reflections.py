"""Episodic memory: when a conversation goes quiet, its gist, what worked and what did not."""

from datetime import datetime

from pydantic import BaseModel

from lucy.agent.deps import AgentDeps
from lucy.learning.asking import ask, transcripts
from lucy.learning.candidates import admit
from lucy.learning.distil import guidelines
from lucy.learning.transient_failures import without_outages
from lucy.model.tokens import clip
from lucy.store.rows import Lesson

MOST_MESSAGES, MOST_EPISODES = 40, 6
LONGEST = 60  # tokens of each part


class Reflection(BaseModel):
    tags: list[str]
    summary: str
    worked: str
    avoid: str


async def reflect_when_quiet(deps: AgentDeps) -> datetime | None:
    """Only on a conversation with a judged task in it, so that small talk costs nothing."""
    store = deps.store
    if "reflection" not in deps.experience.kinds:
        return None
    start = store.state().reflected
    latest = store.records.newest(["message"], None, MOST_MESSAGES)
    messages = [one for one in reversed(latest) if one.id > start and one.event_id]
    turns = {message.event_id for message in messages if message.event_id}
    judged = [one for one in store.episodes.among(turns, "event_id") if one.verdict]
    episodes = [*filter(None, map(without_outages, judged))][-MOST_EPISODES:]
    if not episodes:
        return None
    if (quiet := messages[-1].time + deps.settings.learning.quiet_after) > deps.memory.clock():
        return quiet
    each = deps.request_limit // 3 // len(messages)
    said = [f"{message.role}: {clip(message.text, each)}" for message in messages]
    answer = await ask(
        deps, "reflect", Reflection, said=said, episodes=transcripts(deps, episodes, 0.5)
    )
    if answer and answer.summary.strip():
        parts = {
            name: clip(getattr(answer, name), LONGEST) for name in ("summary", "worked", "avoid")
        }
        tags = clip(", ".join(answer.tags), LONGEST)
        text = deps.prompts("learning/reflection", **parts)
        reflection = Lesson(
            kind="reflection", title=tags, text=text, cue=f"{tags}. {parts['summary']}"
        )
        reflection.details = {"messages": (read := [message.id for message in messages])}
        # Forgetting any of them takes the reflection too, or the one that it merely repeats.
        if (kept := await admit(deps, reflection, episodes)) is not reflection:
            kept.details = {"messages": sorted({*kept.details.get("messages", ()), *read})}
            store.lessons.save(kept)
        # A tool's result can hold anyone's words, and so can a message that is not the owner's.
        strangers = any(store.inbox.get(turn).source != "owner" for turn in turns)
        doubtful = strangers or any(episode.steps for episode in episodes)
        await guidelines.rewrite(deps, text, episodes, doubtful=doubtful)
    store.set_state(reflected=messages[-1].id)
    return None
