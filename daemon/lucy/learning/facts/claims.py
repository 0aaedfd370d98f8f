"""Asking the model what people said about themselves and others, and checking it against them."""

import json
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime

from pydantic import BaseModel, ConfigDict, ValidationError

from lucy.agent.context.budget import TokenBudget
from lucy.learning.asking import json_in
from lucy.learning.facts.events import dated, when_in, without_dates
from lucy.learning.facts.statements import Statement
from lucy.logs import log
from lucy.memory.answers import QUESTION, is_short
from lucy.memory.vocabulary import NAME, clause_with, is_named, phrase_with, vocabulary, words
from lucy.model.messages import Message, Request
from lucy.store.rows import Record
from lucy.store.sqlite.folding import fold

_TEXT = {"type": "string", "maxLength": 60}
_SCHEMA = {
    "type": "array",
    "maxItems": 3,
    "items": {
        "type": "object",
        "properties": {"attribute": _TEXT, "value": _TEXT},
        "required": ["attribute", "value"],
        "additionalProperties": False,
    },
}
_BESIDE = (  # what may stand between a value and a detail of it
    r"[ ,(–—-]+(?:(?:just|right|up|down|out|in|on|at|by|near|next|close|to|off|outside|behind"
    r"|opposite|north|south|east|west|of|the|an?) )*"
)
_ENDED_ROLE = re.compile(r"(?:no longer|not|n't|stopped being) (?:my|our) (.+?)(?: any ?more)?\W*$")


@dataclass(frozen=True)
class Claim:
    subject: str
    attribute: str
    value: str
    ended: bool  # it is said to be no longer so
    source: Statement
    ends: datetime | None = None  # of an event
    question: Record | None = None  # if the value is in the question, and not in the answer

    @property
    def message(self) -> Record:
        return self.source.message


class _Stated(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    attribute: str
    value: str
    # A small model is not asked for these.
    subject: str | None = None
    ended: bool | None = None
    message: str | None = None
    date: str | None = None


def extraction(budget: TokenBudget, said: Sequence[Statement]) -> Request:
    """A small model gets one message at a time, after worked examples, and names no subject."""
    if not budget.small:
        text = "\n".join(as_shown(budget, one, number) for number, one in enumerate(said, 1))
        instructions = budget.prompts("facts/extract")
        return Request(instructions=instructions, messages=[Message("user", text)], purpose="facts")
    primer = tomllib.loads(budget.prompts("facts/extract_guided"))
    turns = []
    for example in primer["example"]:
        facts = [{"attribute": a, "value": v} for a, v in example["facts"].items()]
        answer = json.dumps(facts, separators=(",", ":"))
        turns += [Message("user", example["said"]), Message("assistant", answer)]
    return Request(
        instructions=primer["instructions"],
        messages=[*turns, Message("user", " ".join(one.text for one in said))],
        answer_schema=_SCHEMA,
        max_tokens=96,
        purpose="facts",
    )


def as_shown(budget: TokenBudget, said: Statement, number: int) -> str:
    time = said.message.time.astimezone()
    heading = budget.prompts("facts/heading", number=number, time=time, asked=said.asked)
    return f"{heading}\n{budget.prompts('facts/messages', messages=[(said.speaker, said.text)])}"


def read_claims(answer: str, said: Sequence[Statement], *, trust_model: bool) -> list[Claim]:
    """Keeps only claims found in a message, since a model may invent one or copy an example."""
    items = json_in(answer)
    if not isinstance(items, list):
        log.warning("facts.unreadable")
        return []
    claims: list[Claim] = []
    for item in items:
        try:
            stated = _Stated.model_validate(item)
        except ValidationError:
            continue
        if not vocabulary().attribute(stated.attribute) or len(stated.value) > 500:
            continue
        sources = _sources(stated, said, trust_model=trust_model)
        if readings := [_claim(stated, one, trust_model=trust_model) for one in sources]:
            # Two people may have said the same.
            claims.append(next((one for one in readings if one not in claims), readings[0]))
    return sorted(_without_details(claims), key=lambda claim: claim.message.id)


def _without_details(claims: list[Claim]) -> list[Claim]:
    """There is one home in "Tromsø, near the harbour", and one employer in "Acme, in accounts".

    A model may give the detail as a second value, which would replace the first, or give it alone.
    """
    kept: list[Claim] = []
    for claim in claims:
        if claim.ended or not vocabulary().has_one_value(claim.attribute):
            kept.append(claim)
            continue
        value, text = claim.value, claim.source.text
        if claim.attribute in ("home", "employer") and not is_named(value):
            found = re.search(rf"\b(?:in|at|for|to) ({NAME}){_BESIDE}{re.escape(value)}", text)
            claim = replace(claim, value=found[1]) if found else claim
        twin = next((at for at, one in enumerate(kept) if _are_one(one, claim)), None)
        if twin is None:
            kept.append(claim)
        else:
            kept[twin] = min(
                kept[twin], claim, key=lambda c: (not is_named(c.value), text.find(c.value))
            )
    return kept


def _are_one(one: Claim, other: Claim) -> bool:
    if replace(one, value=other.value) != other:
        return False
    first, second = re.escape(one.value), re.escape(other.value)
    beside = f"{first}{_BESIDE}{second}|{second}{_BESIDE}{first}"
    return words(one.value) == words(other.value) or bool(re.search(beside, one.source.text, re.I))


def _claim(stated: _Stated, source: Statement, *, trust_model: bool) -> Claim:
    known, value, text = vocabulary(), stated.value, source.text
    subject, attribute = known.topic(stated.subject, stated.attribute, source.speaker, text)
    ended = stated.ended
    if ended is None:
        ended = known.has("ending", phrase_with(value, text))
    if not trust_model:  # it takes any name for a partner's, and any home for the speaker's
        clause = clause_with(value, text)
        if role := _ENDED_ROLE.search(fold(clause)):
            ended = True
            attribute = attribute if words(role[1]) & words(value) else known.attribute(role[1])
        if attribute == "job" and re.search(rf"\b(?:at|for) (?={NAME}){re.escape(value)}", clause):
            attribute = "employer"  # it reads "a job at Acme" as the job "Acme"
        relation = known.relation_opening(clause)
        is_theirs = known.is_lasting(attribute) and attribute not in ("partner", "manager", "pet")
        is_shared = words(clause) & {"i", "me", "we", "us"}
        if relation and is_theirs and not is_shared and subject == source.speaker.casefold():
            subject = known.owned(relation, source.speaker)
    in_question = _share(value, source.message.text) <= 0.5 < _share(value, source.asked)
    ends = None
    if not ended:
        given = _day(stated) if trust_model else None
        value, ends = dated(attribute, value, text, source.message.time, given)
    question = source.question if in_question else None
    return Claim(subject, attribute, value, ended, source, ends, question)


def _sources(stated: _Stated, said: Sequence[Statement], *, trust_model: bool) -> list[Statement]:
    """The messages that support the claim best. Each holds over half of its value's words."""
    undated, known = without_dates(stated.value), vocabulary()

    def support(number: int, one: Statement) -> tuple[float, ...]:
        is_named = stated.message == str(number)
        text = one.text
        if trust_model and is_short(text):
            text = f"{one.asked} {text}"
        elif not trust_model:
            text = QUESTION.sub("", text)
        share = _share(stated.value, text)
        if undated != stated.value and (trust_model or when_in(text, one.message.time)):
            # The model has worked out a date, which the message gives in other words.
            about = _share(undated or stated.attribute, f"{one.asked} {text}")
            share = max(share, about, is_named and not undated)
        return (
            share > 0.5,
            is_named,
            share,
            words(one.speaker) <= words(stated.subject or ""),
            bool(stated.ended) == known.has("ending", phrase_with(stated.value, text)),
            len(words(f"{stated.subject or ''} {stated.attribute}") & words(text)),
        )

    supports = [support(number, one) for number, one in enumerate(said, 1)]
    best = max(supports)
    return [one for one, given in zip(said, supports, strict=True) if given == best and best[0]]


def _share(value: str, text: str) -> float:
    """Of the value's words, in the text. Other languages inflect them: Москва, в Москве."""
    wanted, text = words(value), fold(text)

    def is_held(word: str) -> bool:
        if word.isascii():
            return bool(re.search(rf"(?<![a-z0-9]){re.escape(word)}", text))
        return word[: max(4, len(word) - 2)] in text

    return sum(map(is_held, wanted)) / max(len(wanted), 1)


def _day(stated: _Stated) -> date | None:
    if found := re.search(r"\b(?:19|2[01])\d\d-\d\d-\d\d", stated.date or ""):
        with suppress(ValueError):
            return date.fromisoformat(found[0])
    return None
