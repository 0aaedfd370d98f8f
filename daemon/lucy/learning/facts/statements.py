"""What of a message is worth a model call, and the question that it answers."""

import re
from dataclasses import dataclass

from lucy.agent.context.budget import TokenBudget
from lucy.learning.facts.events import when_in
from lucy.memory.answers import QUESTION, YES, asked_in, is_short
from lucy.memory.search.english import FIRST_PERSON, SMALL_TALK, STOP_WORDS
from lucy.memory.vocabulary import vocabulary, words
from lucy.model.tokens import both_ends, count
from lucy.store.rows import Record

# Tokens. A longer message holds a paste, with what someone says at one end or the other.
LONGEST_READ, LONGEST_READ_SMALL = 2000, 400
_WHAT_IS_YOUR = re.compile(r"\b(?:what|who|which|when)(?:'s| (is|are)) your ([^?,]+)", re.I)
_ARE_YOU = re.compile(
    r"(?:(?:and|so|also),? )?(are|do) you (?!know|mean)((?:(?! or )[^?,])+)\?", re.I
)
_ASKS_ABOUT_YOU = re.compile(r"\b(?:what|who|which|when|where|how)\b.*\byour?\b", re.I)
_LEAD_IN = re.compile(r"^(?:(?:that|it)(?: would be|'d be|'ll be|'s| is)|they're|mine is) ", re.I)
_TURNED = {"are you": "am I", "were you": "was I", "your": "my", "yours": "mine", "you": "I"}


@dataclass(frozen=True)
class Statement:
    message: Record
    text: str  # as the model reads it
    question: Record | None = None

    @property
    def speaker(self) -> str:
        return self.message.speaker or "user"

    @property
    def asked(self) -> str:
        return asked_in(self.question.text) if self.question else ""


def statement_in(budget: TokenBudget, message: Record, question: Record | None) -> Statement | None:
    """A small model would make false facts of questions and chat, so it is shown neither."""
    most = LONGEST_READ_SMALL if budget.small else LONGEST_READ
    text = both_ends(message.text, min(most, budget.room))
    stated = QUESTION.sub("", text).strip()
    if not budget.small:
        is_worth = question or count(stated) > 2 or len(words(stated) - STOP_WORDS - SMALL_TALK) > 1
        return Statement(message, text, question) if is_worth else None
    if question and is_short(stated) and (whole := _in_full(asked_in(question.text), stated)):
        return Statement(message, whole, question)
    # Many languages have no word for "I" to look for, so any statement in one is read.
    is_personal = FIRST_PERSON.search(stated.lower()) or vocabulary().is_foreign(stated)
    return Statement(message, stated) if is_personal or _is_diary_entry(stated, message) else None


def _in_full(asked: str, answer: str) -> str | None:
    """A short answer as the kind of statement that a small model has examples of."""
    asked, answer = asked.replace("’", "'"), _LEAD_IN.sub("", answer.replace("’", "'"))
    if vocabulary().opens_with("request", answer):
        return None
    if vocabulary().is_foreign(asked):
        return None if YES.match(answer) else f"{asked} {answer}"
    if found := _ARE_YOU.match(asked):
        is_plain_yes = YES.match(answer) and not words(answer) - STOP_WORDS - SMALL_TALK
        if not is_plain_yes or vocabulary().has("denial", answer) or "no" in words(answer):
            return None
        return f"I {'am ' * (found[1].lower() == 'are')}{_turned(found[2])}."
    if re.match(r"(?i)(?:i|my|we|our|no|none|nothing|not)\b", answer) or YES.match(answer):
        return None  # it stands alone, or gives nothing
    if found := _WHAT_IS_YOUR.search(asked):
        return f"My {_turned(found[2])} {found[1] or 'is'} {answer}"
    return f"{_turned(asked)} {answer}" if _ASKS_ABOUT_YOU.search(asked) else None


def _turned(question: str) -> str:
    pattern = rf"\b(?:{'|'.join(_TURNED)})\b"
    return re.sub(pattern, lambda found: _TURNED[found[0].lower()], question, flags=re.I)


def _is_diary_entry(text: str, message: Record) -> bool:
    """Such as "Hip surgery tomorrow"."""
    known = vocabulary()
    is_event = is_short(text) and known.has("event", text) and not known.opens_with("request", text)
    return is_event and bool(when_in(text, message.time.astimezone()))
