"""The steps of an example that a message or a standing rule does not want."""

import re
from collections.abc import Sequence

from lucy.agent.guided.examples.wording import (
    DO_NOT,
    INQUIRES,
    POLITELY,
    lookups,
    opening_of,
    verb_of,
    words_of,
)
from lucy.agent.guided.grounding import absent, subject_words
from lucy.agent.values import holds

_GO_WITHOUT = (
    r"(?:\bno need (?:for|of)|\bskip|\bleave (?:out|off)|n['\u2019]?t (?:need|want|bother with)"
    r"|(?:[,;.] |\bbut |\bwith |\()no|(?<!\bis )(?<!\bare )\bwithout)"
)
_REFUSED = re.compile(
    r"(?i)\b(?:don['\u2019]?t|do not|never|no need to|stop(?= \w+ing\b))"
    r" (?!forget|know|have|mind|care|think|remember)"
    r"(.+?)(?=[,.;!]| (?:and|but|just|when|if|unless|until|before|after|about|for|on|to) |$)"
)
_OPPOSITE = {"on": "off", "off": "on", "up": "down", "down": "up"}


def forbids(message: str, tool: str) -> bool:
    """As "don't send it yet" does send_invoice, "no label" print_label, and "unlock" lock_door."""
    stem = re.escape(verb_of(tool).removesuffix("e"))
    forms = [rf"{DO_NOT} (?!forget)(?:\w+ )?{stem}(?:e|\w?ing)?", rf"\b(?:un|de|dis){stem}e?"]
    words, said = words_of(tool), message.lower()
    once = (word for word in subject_words(" ".join(words)) if said.count(word) == 1)
    forms += (rf"(?:{DO_NOT}|{_GO_WITHOUT}(?: an?| the| any)?) {word}s?" for word in once)
    if not holds(message, words):
        forms += (rf"\b{stem}\b.*\b{_OPPOSITE[one]}" for one in words if one in _OPPOSITE)
    return bool(stem) and any(re.search(rf"(?i){form}\b", message) for form in forms)


def rules_out(
    message: str, example: str, tools: Sequence[str], rules: Sequence[str] = ()
) -> set[str]:
    """Those of the example's tools that it forbids, or that go beyond what it asks for.

    A standing rule forbids a tool too, unless the message asks for that one by its verb.
    """
    by_rule = {tool for rule in rules for tool in _forbidden(rule, tools)}
    return {
        *(tool for tool in by_rule if not holds(message, verb_of(tool))),
        *(_forbidden(message, tools) - _forbidden(example, tools)),
        *_past_the_end(message, example, tools),
    }


def _forbidden(text: str, tools: Sequence[str]) -> set[str]:
    """With another verb, "don't tell her parents" still names what only notify_parent does."""
    refused = " ".join(_REFUSED.findall(text))
    words = {tool: subject_words(" ".join(words_of(tool))) for tool in tools}
    found = {tool for tool in tools if forbids(text, tool)}
    for tool in tools[len(lookups(tools)) :]:
        own = words[tool].difference(*(words[other] for other in words if other != tool))
        found |= {tool} if own - absent(own, refused) else set()
    return found


def _past_the_end(message: str, example: str, tools: Sequence[str]) -> Sequence[str]:
    """The tools after one that is all it asks for, as "Draft an invoice" does draft_invoice."""
    if INQUIRES.match(message) and not INQUIRES.match(example):
        return tools[len(lookups(tools)) :]
    if re.search(r"(?i)\b(?:and|then|so)\b|[.,;:] \w", POLITELY.sub("", message, count=1)):
        return []
    for at, tool in reversed([*enumerate(tools)]):
        if holds(message, verb_of(tool)):
            is_named = opening_of(message) == verb_of(tool) and holds(message, words_of(tool))
            is_new = not holds(example, verb_of(tool))
            return [one for one in tools if one not in tools[: at + 1] and is_named and is_new]
    return []
