"""Where an example's values came from, and whether a new call's come from the same places."""

import re
from collections.abc import Sequence
from functools import reduce

from lucy.agent.values import as_text, holds, is_plain, without
from lucy.memory.search.languages import language_of
from lucy.memory.search.time_words import NUMBER, number
from lucy.model.messages import Json
from lucy.store.rows import Lesson

_ID = re.compile(r"\b[^\W\d]+-\d[\w-]*|\b[A-Z]+\d\w*")
_WRITTEN = re.compile(r"(\d+(?:[.,]\d+)*)([kK]\b)?")
_QUANTITY = re.compile(
    rf"(?i)\d|\b(?:{NUMBER}|hundred|thousand|grand|dozen|half|quarter|couple|pair|twice|double"
    r"|(?:hour|day|night|week|month|year)s?\b|fortnight|noon|midday|midnight|max|min(?:imum)?\b|full)"
)
_STANDING = re.compile(r"(?i)\b(?:always|default|from now on|unless)\b")
_BOUND = re.compile(
    r"(?i)n['\u2019]t\b|\b(?:never|not|over|under|above|below|than|least|most|up to|for|if|when)\b"
)


def sources_of(example: Lesson, at: int, value: object) -> list[int]:
    """The steps before that one whose results gave the value. One character proves nothing."""
    if not is_plain(value) or len(as_text(value)) < 2 or holds(example.task, value):
        return []
    return [one for one in range(at) if holds(example.details["steps"][one]["result"], value)]


def is_known(known: str, value: object) -> bool:
    """A number may be spelled out, or written as in 1,250.00 or 2k. The 6 of I-6 is none."""
    if not _is_number(value):
        return holds(known, value)
    numbers = {float(number(words)) for words in re.findall(rf"\b{NUMBER}", known.lower())}
    for digits, thousands in _WRITTEN.findall(_ID.sub("", known)):
        plain = re.sub(r",(?=\d{3}\b)", "", digits).replace(",", ".")
        numbers |= {float(plain) * (1000 if thousands else 1)} if _is_number(plain) else set()
    return abs(float(as_text(value))) in numbers


def made_up(example: Lesson, tool: str, arguments: Json, message: str, known: str) -> list[str]:
    """The parameters that were given a number, by a message that lacks the one its example had."""
    if _QUANTITY.search(_ID.sub("", message)) or language_of(message).english is False:
        return []
    steps = example.details["steps"]
    used = [value for step in steps for value in step["arguments"].values()]
    is_any_worked_out = re.search(r"\d", without(example.task, used))
    told = {
        name
        for step in steps
        for name, value in step["arguments"].items()
        if step["tool"] == tool and (is_any_worked_out or is_known(example.task, value))
    }
    return [
        name
        for name, value in arguments.items()
        if name in told and _is_number(value) and as_text(value) not in ("0", "1")
        if not is_known(known, value)
    ]


def copied_names(
    example: Lesson, tool: str, arguments: Json, known: str, skills: Sequence[str]
) -> list[str]:
    """The parameters that the request should name, and that were given a name from a skill."""
    elsewhere = reduce(lambda text, skill: text.replace(skill, ""), skills, known)
    return [
        name
        for name, value in arguments.items()
        if isinstance(value, str) and value.istitle()
        if holds(known, value) and not holds(elsewhere, value)
        if any(
            step["tool"] == tool and holds(example.task, step["arguments"][name])
            for step in example.details["steps"]
            if name in step["arguments"]
        )
    ]


def by_rule(name: str, rules: Sequence[str]) -> float | None:
    """The number that the first such rule gives a parameter, as in "always fire at cone 6"."""
    for rule in rules:
        numbers = re.findall(r"\d+(?:\.\d+)?", rule)
        if holds(rule, name.split("_")) and _STANDING.search(rule) and len(numbers) == 1:
            kind = float if "." in numbers[0] else int
            return None if _BOUND.search(rule) else kind(numbers[0])
    return None


def doubtful(example: Lesson, tool: str, arguments: Json, known: str) -> list[str]:
    """The parameters whose values the example read somewhere, while this call's are nowhere."""
    names = []
    for at, step in enumerate(example.details["steps"]):
        for name, theirs in step["arguments"].items() if step["tool"] == tool else ():
            if is_plain(value := arguments.get(name)) and not is_known(known, value):
                is_copied = as_text(value).lower() == as_text(theirs).lower()
                is_told = holds(example.task, theirs) and (is_copied or not _is_composed(value))
                names += [name] if is_told or sources_of(example, at, theirs) else []
    return [*dict.fromkeys(names)]


def replaces(example: Lesson, first: object, second: object, known: str) -> bool:
    """Whether a second answer is the better. Of two numbers, only a copied one is surely wrong."""
    return is_known(known, second) and (not _is_number(first) or holds(example.task, first))


def _is_number(value: object) -> bool:
    return is_plain(value) and bool(re.fullmatch(r"-?\d+(?:\.\d+)?", as_text(value)))


def _is_composed(value: object) -> bool:
    """A date, a code or a sentence may have been put into form."""
    return not _is_number(value) and bool(re.search(r"\d|\s\S+\s+\S+\s", as_text(value)))
