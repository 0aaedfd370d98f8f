"""Whether a sentence repeats one that is being erased, judged by the words that they share.

Shared words count only if nothing that stays in memory held them together before, since the agent
could have had them from there.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise

from lucy.memory.forgetting.words import IS_UNSPACED, words
from lucy.memory.search.english import SMALL_TALK, STOP_WORDS
from lucy.model.tokens import count

_FILLER = STOP_WORDS | SMALL_TALK | {"user", "noted", "saved", "actually", "really", "anyway"}
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|e|(?<!s)s)$")
_ORDINARY_NUMBER = re.compile(r"(?:19|20)\d\d|\d+00|\d+(?:st|nd|rd|th|am|pm|s)")
_LONG = 8  # letters; few common words have so many
_NEARLY_ALL = 0.8


class Verdict(IntEnum):
    UNRELATED = 0
    DOUBTFUL = 1
    REPEATS = 2


def terms(text: str) -> set[str]:
    """The stems of the content words. In a script without spaces, each pair of characters."""
    found = words(text)
    pairs = () if text.isascii() else pairwise(found)
    joined = {one + other for one, other in pairs if IS_UNSPACED(one) and IS_UNSPACED(other)}
    return joined.union(filter(None, map(_stem, found)))


def is_identifier(term: str) -> bool:
    """Whether it looks like a PIN, an order number or the like."""
    has_digit = not term.isalpha() and any(map(str.isdigit, term))
    return has_digit and len(term) >= 4 and not _ORDINARY_NUMBER.fullmatch(term)


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return "" if word in _FILLER or IS_UNSPACED(word) else _ENDING.sub("", word)


def _is_unusual(word: str) -> bool:
    """The tokenizer has a token of its own for every common word."""
    is_plain = word.isascii() and word.isalpha() and len(word) > 3
    return is_plain and count(f" {word}") > 1


@dataclass(eq=False)
class Erased:
    """A sentence that is being erased."""

    text: str
    since: int | None  # the id of the record from which the agent may have known it
    turns: Collection[int] = ()  # those that are known to have been shown it
    terms: set[str] = field(init=False)

    def __post_init__(self) -> None:
        self.terms = terms(self.text)


@dataclass
class TurnTerms:
    id: int | None
    asked: set[str] = field(default_factory=set)  # the terms of the message that began it
    given: set[str] = field(default_factory=set)  # those, and what its tools have returned
    has_news: bool = False  # its message tells of something else, which its writes are about


class RepeatDetector:
    """Records are given to it in order, so that only earlier ones can explain a sentence."""

    def __init__(self, erased: Iterable[Erased]) -> None:
        self._erased: defaultdict[str, list[Erased]] = defaultdict(list)
        self._kept: defaultdict[str, set[int]] = defaultdict(set)
        for one in erased:
            for term in one.terms:
                self._erased[term].append(one)

    def touches(self, said: set[str]) -> bool:
        return not self._erased.keys().isdisjoint(said)

    def keep(self, id: int, said: set[str]) -> None:
        """Notes a text that stays, and that did not come from what is erased."""
        for term in self._erased.keys() & said:
            self._kept[term].add(id)

    def judge(self, sentence: str, turn: TurnTerms, position: int, *, is_write: bool) -> Verdict:
        """Judges a sentence that the agent said, or wrote in its memory."""
        said, verdict = terms(sentence), Verdict.UNRELATED
        for erased, shared in self._alike(said):
            known = erased.since is None or erased.since <= position or turn.id in erased.turns
            if known and shared - turn.given and not self._is_explained(shared):
                verdict = max(verdict, _weigh(erased, said, turn, is_write=is_write))
        return verdict

    def judge_copy(self, sentence: str, position: int) -> Verdict:
        """Judges a sentence from a person or a tool. It must be far more alike to count."""
        verdict = Verdict.UNRELATED
        for erased, shared in self._alike(terms(sentence)):
            is_close = any(map(is_identifier, shared)) or len(shared) >= _NEARLY_ALL * len(
                erased.terms
            )
            if is_close and len(shared) > 1:
                is_later = erased.since is not None and erased.since <= position
                verdict = max(verdict, Verdict.REPEATS if is_later else Verdict.DOUBTFUL)
        return verdict

    def _alike(self, said: set[str]) -> Iterator[tuple[Erased, set[str]]]:
        for erased in {one for term in said for one in self._erased.get(term, ())}:
            yield erased, said & erased.terms

    def _is_explained(self, shared: set[str]) -> bool:
        fewest, *others = sorted((self._kept[term] for term in shared), key=len)
        return any(all(id in other for other in others) for id in fewest)


def _weigh(erased: Erased, said: set[str], turn: TurnTerms, *, is_write: bool) -> Verdict:
    shared, own = said & erased.terms, said - turn.given
    leaked = own & shared
    on_topic = 3 * len(turn.asked & erased.terms) >= max(len(turn.asked), 1)
    has_identifier = any(map(is_identifier, leaked))
    if erased.since is None:  # no turn is known to have seen it
        if has_identifier and (on_topic or len(shared) > 1):
            return Verdict.REPEATS
        return Verdict.DOUBTFUL if has_identifier else Verdict.UNRELATED
    shown = turn.id in erased.turns
    found = [word for word in words(erased.text) if _stem(word) in leaked]
    unusual = any(map(_is_unusual, found))
    several, is_most = len(shared) > 1, 2 * len(leaked) > len(own)
    if shown:
        repeats = several or unusual or len(own) <= 2 or max(map(len, found), default=0) >= _LONG
    elif on_topic:
        repeats = unusual or is_most
    elif is_write:
        is_much = len(shared) > 2 and 2 * len(shared) >= min(len(said), len(erased.terms))
        repeats = is_much or (several and (unusual or is_most))
    else:  # over years of replies, many will share a few words with it by chance
        is_nearly_all = len(shared) > 3 and len(shared) >= _NEARLY_ALL * len(erased.terms)
        repeats = is_nearly_all or (several and unusual)
    if has_identifier or repeats:
        return Verdict.REPEATS
    return Verdict.DOUBTFUL if shown or unusual or several else Verdict.UNRELATED
