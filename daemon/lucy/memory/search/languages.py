"""What search knows of other languages: how to tell them from English, and their words' forms.

No stemmer is used, because it would need to be told the language. A word is matched by ever
shorter beginnings instead, which serves any language that inflects at the end.
"""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from itertools import groupby, pairwise, product
from pathlib import Path
from typing import NamedTuple

from lucy.memory.search import english
from lucy.store.sqlite.folding import UNSPACED, clusters, respell

ENOUGH = 1.5  # signs of another language, where one of its function words is 1

# Indic vowel signs belong to their word, though `\w` leaves them out.
WORD = re.compile(rf"([{UNSPACED}]+)|(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")
_NOT_LATIN = re.compile("[\u0370-\u1dff\u1f00-\u1fff\u3041-\ud7af\U00020000-\U0003ffff]")
_BORROWED = re.compile("[a-zàâäçèéêëîïñôöûü]+").fullmatch  # as English may spell a loan
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_IS_HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003ffff]").match
_IS_HANGUL = re.compile("[\uac00-\ud7af]").match
# Arabic and Hebrew write "and", "the" and most prepositions as part of the next word.
_CLITICS = {
    re.compile("[\u0620-\u064a]"): ("", "ال", "و", "ب", "ل", "ف", "لل", "وال", "بال", "كال", "فال"),
    re.compile("[\u05d0-\u05ea]"): ("", "ה", "ו", "ב", "ל", "מ", "ש", "כ", "וה", "מה", "שה", "וב"),
}


def _words(*texts: str) -> frozenset[str]:
    return frozenset(respell(" ".join(texts)).split())


_LISTS = tomllib.loads(Path(__file__).with_name("common_words.toml").read_text(encoding="utf-8"))
_ENGLISH = english.STOP_WORDS | english.SMALL_TALK
_LATIN = [_words(words) for words in _LISTS["latin"].values()]
_ALSO_ENGLISH = _words(_LISTS["also_english"])
_SIGNS = {w: 0.5 if w in _ALSO_ENGLISH else 1 for words in _LATIN for w in words - _ENGLISH}
_ANYWHERE = _words(_LISTS["anywhere"])
_SPACED = _words(*_LISTS["spaced"].values())
_UNSPACED = _words(*_LISTS["unspaced"].values())
_LONGEST = max(len(clusters(word)) for word in _UNSPACED)


class Language(NamedTuple):
    english: bool | None  # None if there is too little to tell by, as in a name or two keywords
    common: frozenset[str]  # its words that say nothing of a subject, beside those of English
    length: int  # in words


def language_of(text: str) -> Language:
    """By its script, its accents and its function words. A name or a quoted phrase is too few."""
    latin: list[str] = []
    unlike_english, others = 0.0, 0.0
    for word in WORD.finditer(text):
        if word[1]:
            others += len(clusters(word[1])) / 2
        elif _NOT_LATIN.match(word[0]):
            others += len(word[0]) > 1  # not a Greek letter in a formula
        elif word[0].isalpha():
            if not word[0].isascii() and (word[0].islower() or not latin):
                unlike_english += 1 if _BORROWED(word[0].lower()) else ENOUGH
            latin.append(respell(word[0]))
    signs = [word for word in latin if word in _SIGNS]
    best: frozenset[str] = frozenset()
    if signs or unlike_english:
        best = max(_LATIN, key=lambda words: sum(_SIGNS.get(w, 0.1) for w in latin if w in words))
    theirs = others + unlike_english + sum(_SIGNS[word] for word in signs if word in best)
    rest = [word for word in latin if word not in best and word not in _ANYWHERE]
    ours = ENOUGH * sum(word in _ENGLISH for word in rest)
    if theirs > ours and (theirs >= ENOUGH or (not rest and (others or theirs >= 1))):
        return Language(False, _common_in(best), len(latin) + int(others))
    return Language(True if ours > theirs else None, _SPACED, len(latin) + int(others))


@cache
def _common_in(words: frozenset[str]) -> frozenset[str]:
    return _SPACED | words | _ANYWHERE


def telling_parts(run: str) -> Iterator[str]:
    """Of a run of unspaced letters: what is not a common word, in pairs, and singly if short."""
    parts = clusters(run)
    is_common: list[bool] = []
    while (at := len(is_common)) < len(parts):
        sizes = range(min(_LONGEST, len(parts) - at), 0, -1)
        size = next((n for n in sizes if "".join(parts[at : at + n]) in _UNSPACED), 0)
        is_common += [True] * size or [False]
    for common, group in groupby(range(len(parts)), is_common.__getitem__):
        places = list(group)
        if common:
            continue
        rest = parts[places[0] : places[-1] + 1]
        yield from map("".join, pairwise(rest))
        if len(ideographs := list(filter(_IS_HAN, rest))) <= 3:  # more would only slow the search
            yield from ideographs
        if len(rest) == 1 or (len(rest) == 2 and _IS_HANGUL(run)):  # a noun and its particle
            yield rest[0]


def forms(word: str) -> list[tuple[float, list[str]]]:
    """Beginnings of words that may be forms of this one, likeliest first, with how likely."""
    if _IS_UNSPACED(word) or not word[-1:].strip("0123456789"):
        return []
    clitics = next((found for script, found in _CLITICS.items() if script.match(word)), ("",))
    bare = [word.removeprefix(c) for c in clitics if word.startswith(c) and word[len(c) + 2 :]]
    stems = list(dict.fromkeys([word, *bare]))
    shortest = min(map(len, stems))
    least = 3 if shortest <= 5 or word >= "\u0590" else 4  # past Cyrillic, few vowels are letters
    cuts = [cut for cut in (0, 1, 2, 3, 4, 6, 9) if shortest - cut >= max(least, shortest / 3)]
    return [
        (
            (1 - cut / shortest) ** 0.5,
            [clitic + stem[: len(stem) - cut] for clitic, stem in product(clitics, stems)],
        )
        for cut in cuts
    ]
