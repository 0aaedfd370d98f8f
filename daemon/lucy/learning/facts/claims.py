"""Asking the model what people said about themselves and others, and checking it against them."""

import json
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, ValidationError

from lucy.agent.context.budget import TokenBudget
from lucy.home import shipped
from lucy.learning.asking import json_in
from lucy.logs import log
from lucy.model.messages import Message, Request
from lucy.store.rows import Record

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


# What is known about attributes and wording, so that a model need not be asked.
_KNOWN = tomllib.loads(shipped("config", "facts.toml").read_text(encoding="utf-8"))
_NAMES = {alias: name for name, aliases in _KNOWN["attributes"].items() for alias in aliases}
ONE_AT_A_TIME = re.compile("|".join(_KNOWN["single"]))
CHANGE, ADDITION, ENDING, DENIAL = (
    re.compile(rf"\b(?:{'|'.join(_KNOWN['wording'][kind])})\b", re.IGNORECASE)
    for kind in ("change", "addition", "ending", "denial")
)


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold())) - {"a", "an", "the"}


def _attribute(written: str) -> str:
    name = " ".join(re.findall(r"\w+", re.sub(r"['’]s\b|_", " ", written.casefold())))[:80]
    name = name.replace("favorite", "favourite").replace("color", "colour")
    return str(_NAMES.get(name, name))


def _subject(written: str | None, speaker: str) -> str:
    name = " ".join((written or "").casefold().split())[:80]
    return speaker.casefold() if not name or name in _KNOWN["selves"] else name


def clause_with(value: str, text: str) -> str:
    clauses = re.split(
        r"[.,;:!?\n]\s| - | (?:but|and|so|for) |(?<!used) to ", text.replace("’", "'")
    )
    return max(clauses, key=lambda clause: len(words(clause) & words(value)))


@dataclass(frozen=True)
class Claim:
    subject: str
    attribute: str
    value: str
    ended: bool  # it is said to be no longer so
    message: Record


class _Stated(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    subject: str | None = None
    attribute: str
    value: str
    ended: bool | None = None  # a small model is not asked


def extraction(budget: TokenBudget, said: Sequence[tuple[str, str]]) -> Request:
    """A small model gets one message at a time, after worked examples, and names no subject."""
    if not budget.small:
        text = budget.prompts("facts/messages", messages=said)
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
        messages=[*turns, Message("user", " ".join(text for _, text in said))],
        answer_schema=_SCHEMA,
        max_tokens=96,
        purpose="facts",
    )


def read_claims(answer: str, messages: Sequence[Record]) -> list[Claim]:
    """Keeps only claims found in a message, since a model may invent one or copy an example."""
    stated = json_in(answer)
    if not isinstance(stated, list):
        log.warning("facts.unreadable")
        return []
    claims = []
    for item in stated:
        try:
            claim = _Stated.model_validate(item)
        except ValidationError:
            continue
        source = _source(claim.value, messages)
        attribute = _attribute(claim.attribute)
        if source and attribute and len(claim.value) <= 500:
            speaker = source.speaker or "user"
            subject = _subject(claim.subject, speaker)
            ended = claim.ended
            if ended is None:
                ended = bool(ENDING.search(clause_with(claim.value, source.text)))
            claims.append(Claim(subject, attribute, claim.value, ended, source))
    return sorted(claims, key=lambda claim: claim.message.id)


def _source(value: str, messages: Sequence[Record]) -> Record | None:
    """The message that holds most of the value's words, if it holds over half of them."""
    wanted = words(value)

    def share(message: Record) -> float:
        text = message.text.casefold()
        found = (word for word in wanted if not word.isascii() or re.search(rf"\b{word}", text))
        return sum(word in text for word in found) / max(len(wanted), 1)

    best = max(messages, key=share)
    return best if share(best) > 0.5 else None
