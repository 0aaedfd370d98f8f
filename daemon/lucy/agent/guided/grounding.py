"""Checking a small model's words against the text that they should have come from."""

import re

from lucy.memory.search.english import SMALL_TALK, STOP_WORDS
from lucy.memory.search.languages import WORD
from lucy.memory.search.time_words import MONTHS, WEEKDAYS
from lucy.store.sqlite.folding import fold

# Capitalised, but not for standing first in a sentence.
_NAME = re.compile(r"(?<=[\w,;] )[^\W\d_a-z][^\W\d_]+")
_NAME_FIRST = re.compile(r"^([A-Z]\w+)(?: is| was|'s|,) (?:my|our|your)\b")
_APPENDED = re.compile(r"(?<=\w{3})(?<!Yes),(?: and| in)? ([A-Z]\w+(?: [A-Z]\w+)*)(?=[,.]|$)")
_NUMBER = re.compile(r"[\w-]*\d[\w-]*")
# Neither a date nor an amount, such as 2026-03-01, 10mg or 21st.
_CODE = re.compile(r"(?!\d+-?[a-z]{1,5}$|\d{4}-\d\d-\d\d)(?=.*[a-z]|\d{5})[\w-]{4,}", re.I)
_WE = re.compile(r"\bwe(?:'re| are| have| do| offer| sell| stock| open| close)\b")
_STEM = 4  # letters; enough to match "moved" with "move", in a check that need not be exact


def subject_words(text: str) -> set[str]:
    return {word[0] for word in WORD.finditer(fold(text))} - STOP_WORDS - SMALL_TALK


def names(text: str) -> list[str]:
    return [name for name in dict.fromkeys(_NAME.findall(text)) if name[0].isupper()]


def people(text: str) -> list[str]:
    """Names that may be those of people, pets or places, which more may have been said of."""
    found = [*_NAME_FIRST.findall(text), *names(text)]
    return [name for name in found if fold(name) not in (*MONTHS, *WEEKDAYS, *STOP_WORDS)]


def codes(text: str) -> list[str]:
    """Ids and keys, in order."""
    return [found for found in _NUMBER.findall(text) if _CODE.fullmatch(found)]


def absent(words: set[str], source: str) -> set[str]:
    """Those of the words that the source holds in no form."""
    stems = {_stem(word[0]) for word in WORD.finditer(fold(source))}
    return {word for word in words if _stem(word) not in stems}


def adds_specifics(text: str, source: str) -> bool:
    """Whether the text holds a name or a number that the source does not."""
    folded = fold(source)
    numbers = {_plain(number) for number in _NUMBER.findall(folded)} | set(
        re.findall(r"\d+", folded)
    )
    new_number = any(_plain(number) not in numbers for number in _NUMBER.findall(fold(text)))
    return new_number or any(fold(name) not in folded for name in names(text))


def without_added_names(text: str, source: str) -> str:
    """Drops a name that only rounds off another, as "Portugal" does in "Porto, Portugal"."""
    folded = fold(source)
    return _APPENDED.sub(lambda found: found[0] if fold(found[1]) in folded else "", text)


def without_invented_offers(text: str, source: str) -> str:
    """Drops each sentence that speaks for a business, mostly in words that the source lacks."""

    def is_invented(sentence: str) -> bool:
        words = subject_words(sentence)
        return bool(_WE.search(fold(sentence))) and len(absent(words, source)) > len(words) / 2

    sentences = re.split(r"(?<=[.!?])(?=\s)", text)
    return "".join(sentence for sentence in sentences if not is_invented(sentence)).strip()


def _stem(word: str) -> str:
    return word if word.isdigit() else re.sub(r"(?<=\w{3})(?:ing|ed|es|s|e)$", "", word)[:_STEM]


def _plain(number: str) -> str:
    return re.sub(r"(?<=\d)(?:st|nd|rd|th)$", "", number.strip("-"))
