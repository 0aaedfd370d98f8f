"""Words that may be names, in scripts that have capitals."""

import re

from lucy.memory.search.english import SMALL_TALK, STOP_WORDS
from lucy.memory.search.time_words import MONTHS, WEEKDAYS

_NOT_NAMES = STOP_WORDS | SMALL_TALK | {*MONTHS, *WEEKDAYS}
_CAPITALISED = r"[^\W\d_a-z][^\W\d_]{2,}"
_ANYWHERE = re.compile(rf"\b{_CAPITALISED}")
_MID_SENTENCE = re.compile(rf" (?<=[\w,] )({_CAPITALISED})")
_CLAUSE_END = re.compile(r"[,.!?;:\n—]| - ")


def names_in(text: str, *, sure: bool = False) -> list[str]:
    """With `sure`, not those that may have their capital for standing first in a sentence."""
    found = dict.fromkeys((_MID_SENTENCE if sure else _ANYWHERE).findall(text))
    return [word for word in found if word[0].isupper() and word.lower() not in _NOT_NAMES]


def only_addresses(text: str, name: str) -> bool:
    """As "Thanks Ana!" and "Well done, Ana" do, which tell nothing of Ana."""
    clauses = (re.findall(r"\w+", clause) for clause in _CLAUSE_END.split(text) if name in clause)
    return all(word == name or word.lower() in SMALL_TALK for words in clauses for word in words)
