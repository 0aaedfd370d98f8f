"""Reading a tool's result: whether it is bad news, which item is meant, and how to report it."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from lucy.agent.guided.grounding import absent, subject_words
from lucy.agent.values import holds
from lucy.prompts import Prompts
from lucy.store.rows import Lesson

LONGEST_REPORT = 300  # characters
_SETBACK = re.compile(
    r"n['\u2019]t\b|^0\b|\w+\W+false\b|\b(?:no|not|not_\w+|none|nothing|cannot|already|warning"
    r"|error|unknown|invalid|denied|failed|expired|unavailable|closed|blocked|suspended|overdue"
    r"|full|taken|occupied|sold out)\b(?!-)"
)
_COLOURS_AND_SIZES = {
    *("black", "white", "grey", "red", "orange", "yellow", "green", "blue", "purple", "pink"),
    *("brown", "silver", "gold", "small", "medium", "large"),
}
_VAGUE_SIZES = {"big", "huge", "little", "tiny", "regular"}
_BETWEEN_ITEMS = (r"\n", r"\}", r";", r"\. ", r", (?![^()]*\))| or | and ")


def is_worse(now: str, then: str) -> bool:
    """Whether it has a word such as "not" or "expired" that the example's result lacked."""
    return bool(set(_SETBACK.findall(now.lower())) - set(_SETBACK.findall(then.lower())))


def items_of(result: str, ids: Sequence[str]) -> dict[str, str]:
    """What the result says of each id. Empty if it is no list."""
    for separator in _BETWEEN_ITEMS:
        parts = re.split(f"{separator}|…", result)  # an example's long result has gaps
        items = {id: next((part for part in parts if holds(part, id)), "") for id in ids}
        if len(set(items.values())) == len(ids):
            return items
    return {}


def shared_words(message: str, item: str, aside: str) -> set[str]:
    """Those of the message that the item has too, but for any that the text `aside` has."""
    bare = re.sub(r"^[^\d]*:\s+(?=\S*\d)|^\W*\d{1,2}[.)] ", "", item)  # a heading or a number
    joined = r"(?<=\d):(?=\d)|(?<=[^\W\d])-(?=\d)"  # 10:30 and I-2 are each one word
    message, bare = (re.sub(joined, "", text) for text in (message, bare))
    words = absent(subject_words(message), aside.replace("_", " "))
    return words - absent(words, bare)


def most_like(message: str, items: dict[str, str], aside: str) -> list[str]:
    """All but the ids whose item the message describes less fully than another."""
    shared = {id: shared_words(message, item, aside) for id, item in items.items()}
    return [id for id in items if not any(shared[id] < other for other in shared.values())]


def are_other_kinds(message: str, items: Sequence[str], aside: str) -> bool:
    """As a green mug and a white one are, to a message about a "red mug".

    A lone item may be the "chipped mug", so only its colour or size can rule it out.
    """

    def is_own_kind(noun: str, text: str, other: str) -> bool:
        before = re.findall(rf"(?<=\W)([a-z]+) (?i:{noun.removesuffix('s')}s?)\b", text)
        kinds = absent(subject_words(" ".join(before)), f"{other} {aside.replace('_', ' ')}")
        return bool(kinds - _VAGUE_SIZES if len(items) > 1 else kinds & _COLOURS_AND_SIZES)

    def is_other(item: str) -> bool:
        nouns = shared_words(message, item, aside).intersection(re.findall("[a-z]+", message))
        lowered = f" {item.lower()}"
        return any(
            is_own_kind(n, message, item) and is_own_kind(n, lowered, message) for n in nouns
        )

    return all(map(is_other, items))


def tell_apart(words: set[str], items: Sequence[str]) -> bool:
    """Whether they are no label that every item has. A number may be written in other ways."""
    plain = {word for word in words if word.isalpha()}
    return any(absent(plain, item) for item in items)


def in_words(text: str) -> str:
    """Without the marks of JSON or of a list."""
    return re.sub(r'[][{}"]', "", text).strip(" ,;\n-*")


def only_repeats(example: Lesson) -> bool:
    """Whether its answer is its last result, as it stands or as `report` words it."""
    answer, result = example.details["answer"], example.details["steps"][-1]["result"]
    said = subject_words(answer)
    return bool(answer) and len(absent(said, result)) <= min(2, len(said) // 2)


def report(prompts: Prompts, result: str) -> str:
    """The result as a reply, if it is a short sentence or a few named values."""
    if len(result := result.strip()) > LONGEST_REPORT or "\n" in result:
        return ""
    if not re.search(r"[{}\[\]<>=|]", result):
        return result if len(result.split()) > 2 else ""
    fields = {}
    if all(re.fullmatch(r"\w+=[^=]+", pair) for pair in result.split()):
        fields = dict(pair.rstrip(",;").split("=") for pair in result.split())
    with suppress(ValueError, TypeError):
        fields = dict(json.loads(result).items()) if result.startswith("{") else fields
    is_flat = fields and not any(isinstance(value, list | dict) for value in fields.values())
    return prompts("replies/result", fields=fields) if is_flat else ""
