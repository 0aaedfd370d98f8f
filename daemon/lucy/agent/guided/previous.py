"""The turn before this one, which a message such as "and her husband?" or "at five" leans on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from lucy.agent.context.exchanges import Exchange, exchanges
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


@dataclass(frozen=True)
class EarlierTurn:
    said: str
    replied: str
    steps: list[Exchange]  # those that made calls


def earlier_turns(deps: AgentDeps, event_id: int) -> Iterator[EarlierTurn]:
    """The latest first, for as long as each is a message and its reply."""
    entries = (one for one in reversed(deps.store.window.entries()) if one.event_id != event_id)
    for _, backwards in groupby(entries, lambda entry: entry.event_id):
        turn = [*backwards][::-1]
        if turn[0].role != "user" or turn[-1].role != "assistant":
            return
        steps = [one for one in exchanges(turn) if one.calls]
        yield EarlierTurn(re.sub(r"^\[.*\]\n", "", turn[0].text), turn[-1].text, steps)


def in_context(deps: AgentDeps, event_id: int, message: str) -> InContext:
    message = with_corrected_time(message, deps.memory.clock())
    if not (turn := next(earlier_turns(deps, event_id), None)):
        return InContext(message, message)
    said, replied = clip(turn.said, LONGEST), clip(turn.replied, LONGEST)
    doubted = deps.prompts("replies/unclear_time", doubt="\0?").partition("\0")[0]
    asked_when = turn.replied == deps.prompts("replies/ask_when")
    if (asked_when or (doubted and turn.replied.startswith(doubted))) and is_only_a_time(message):
        return InContext(said + (" " if asked_when else "\n") + message, message)
    if not wording.follows_on(message, turn.replied):
        return InContext(message, message)
    calls = [call for one in turn.steps for call in one.calls if call.name not in CONFIRMED]
    before = deps.prompts("guided/before", said=said, replied=replied, calls=calls[-1:])
    if wording.points_back(message):
        return InContext(message, wording.standing_alone(message, said, replied), before)
    return InContext(message, message, before)
