"""A small model's heartbeat. It is shown only what could call for a message."""

from lucy.agent.context.agenda import events_near, silence
from lucy.agent.deps import AgentDeps
from lucy.agent.guided import choices
from lucy.agent.guided.grounding import absent, subject_words
from lucy.agent.guided.standing_orders import applying
from lucy.memory.core import STANDING_ORDERS
from lucy.model.dialects.guided import WAIT
from lucy.model.messages import Completion, Message, Request
from lucy.model.tokens import clip


async def speak_or_wait(deps: AgentDeps, *, has_tools: bool) -> Completion | None:
    """None if the standing orders may call for one of those tools."""
    said = deps.outbox.recent_nudges(of_guests=deps.is_guests)
    events = [line for line in events_near(deps) if not _is_mentioned(line, said)]
    block = deps.memory.core.blocks().get(STANDING_ORDERS)
    now = deps.memory.clock().astimezone()
    quiet_for = now - (deps.store.inbox.last_heard(deps.is_guests) or now)
    orders = clip(applying(block.text, now, quiet_for), deps.budget.notes) if block else ""
    if not (orders or events):
        return Completion()  # asked with nothing to go on, it would make something up
    if has_tools and not events:
        return None
    text = deps.prompts(
        "guided/beat_input", now=now, silence=silence(deps), event=events[:1], orders=orders
    )
    return await deps.model.complete(
        Request(
            instructions=deps.prompts("guided/beat"),
            messages=[Message("user", text)],
            tools=[choices.REPLY, WAIT],
            track="heartbeat",
            purpose="heartbeat",
        )
    )


def _is_mentioned(event: str, said: list[str]) -> bool:
    words = subject_words(event.partition(": ")[2]) - {"user", "event", "appointment"}
    return any(len(absent(words, text)) < len(words) for text in said)
