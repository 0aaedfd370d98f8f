"""The turn before this one, which a message such as "and her husband?" or "at five" leans on."""

import re
from dataclasses import dataclass

from lucy.agent.context.exchanges import exchanges
from lucy.agent.deps import AgentDeps
from lucy.agent.guided import wording
from lucy.agent.guided.choices import CONFIRMED
from lucy.agent.guided.reminders import is_only_a_time, with_corrected_time
from lucy.model.tokens import clip

LONGEST = 60  # tokens of each side


@dataclass(frozen=True)
class InContext:
    message: str  # with the request that it completes, if it only gives a time that was asked for
    question: str  # as it would be asked with nothing before it
    before: str = ""  # a line that retells the previous turn, if the message may not stand alone


def in_context(deps: AgentDeps, event_id: int, message: str) -> InContext:
    message = with_corrected_time(message, deps.memory.clock())
    entries = [entry for entry in deps.store.window.entries() if entry.event_id != event_id]
    turn = [entry for entry in entries if entry.event_id == entries[-1].event_id]
    if len(turn) < 2 or turn[0].role != "user" or turn[-1].role != "assistant":
        return InContext(message, message)
    said = clip(re.sub(r"^\[.*\]\n", "", turn[0].text), LONGEST)
    replied = clip(turn[-1].text, LONGEST)
    doubted = deps.prompts("replies/unclear_time", doubt="\0?").partition("\0")[0]
    asked_when = turn[-1].text == deps.prompts("replies/ask_when")
    if (asked_when or (doubted and turn[-1].text.startswith(doubted))) and is_only_a_time(message):
        return InContext(said + (" " if asked_when else "\n") + message, message)
    if not wording.follows_on(message, turn[-1].text):
        return InContext(message, message)
    calls = [call for one in exchanges(turn) for call in one.calls if call.name not in CONFIRMED]
    before = deps.prompts("guided/before", said=said, replied=replied, calls=calls[-1:])
    if wording.points_back(message):
        return InContext(message, wording.standing_alone(message, said, replied), before)
    return InContext(message, message, before)
