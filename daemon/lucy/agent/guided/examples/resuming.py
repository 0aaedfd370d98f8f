"""Going on with a job for which Lucy had to ask something, when the message is just the answer."""

import re
from dataclasses import dataclass

from lucy.agent.context.exchanges import Exchange
from lucy.agent.deps import AgentDeps
from lucy.agent.guided.grounding import absent, subject_words
from lucy.agent.guided.previous import EarlierTurn, earlier_turns

LONGEST_ANSWER = 8  # words
_DECLINES = re.compile(r"(?i)\?|n['\u2019]t\b|\b(?:no|not|none|neither|cancel|stop|forget|never)")


@dataclass(frozen=True)
class Resumed:
    request: str  # followed by the answers
    steps: list[Exchange]  # that earlier turns made for it


def resumed(deps: AgentDeps, event_id: int, message: str) -> Resumed | None:
    if len(message.split()) > LONGEST_ANSWER:
        return None
    found = Resumed(message, [])
    for turn in earlier_turns(deps, event_id):
        if not (_asks(deps, turn) and is_an_answer(message, turn.replied)):
            break
        message = turn.said
        found = Resumed(f"{message}, {found.request}", turn.steps + found.steps)
    return found if found.request != message else None


def was_asked(deps: AgentDeps, event_id: int) -> bool:
    """Whether the turn before this one left a job waiting for an answer."""
    turn = next(earlier_turns(deps, event_id), None)
    return bool(turn and _asks(deps, turn))


def _asks(deps: AgentDeps, turn: EarlierTurn) -> bool:
    opening = deps.prompts("replies/ask_for", names=["\0"], items=[]).partition("\0")[0]
    return turn.replied.startswith(opening)


def is_an_answer(message: str, question: str) -> bool:
    """It adds one value at most, so that a new request is not taken for it."""
    as_one = re.sub(r"(?<=[a-z]) (?=[A-Z][a-z])", "", message)  # a full name
    new = absent(absent(subject_words(as_one), question), "make it use take one")
    is_short = len(message.split()) <= LONGEST_ANSWER
    is_plain = is_short and not _DECLINES.search(message)
    return is_plain and bool(subject_words(message)) and len(new) <= 1
