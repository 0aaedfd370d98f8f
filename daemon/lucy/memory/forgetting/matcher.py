"""Finding a text as whole words, however it is spelled, spaced or marked up."""

import re
from itertools import pairwise

from lucy.memory.forgetting.words import LETTER, TITLES, WORD, Span, cut, folded, origins, readings

_LONG_NUMBER = 7  # digits: a telephone or card number, which people group as they please
_GAP = f"[^{LETTER}\0]"
_SIGNS = "+#$@%"  # at either end, they make "C++" or "$500" what it is


class TextMatcher:
    """Typed without accents, it matches with or without them, as search does.

    With `parts` it also matches inside words, without its accents, and across a full stop.
    """

    def __init__(self, text: str, *, parts: bool = False) -> None:
        self.text = text = text.strip()
        self._accents = not parts and folded(text, accents=True) != folded(text)
        typed = dict.fromkeys(folded(one, accents=self._accents) for one in readings(text))
        patterns, clues = zip(*(_pattern(one, parts=parts) for one in typed), strict=True)
        self._pattern = re.compile("|".join(patterns))
        self._clues: tuple[str, ...] = clues

    def __call__(self, text: str) -> bool:
        return any(map(self._find, readings(text)))

    @property
    def is_distinctive(self) -> bool:
        """Whether it would not turn up by chance in a random id."""
        return any(map(str.isalpha, self.text)) or _has_long_number(self.text)

    def spans(self, text: str) -> list[Span]:
        spans: list[Span] = []
        for one, replaced in readings(text).items():
            if found := self._find(one):
                places = origins(text, replaced, accents=self._accents)
                spans += ((places[start], places[stop - 1] + 1) for start, stop in found)
        return spans

    def redact(self, text: str, *, wrapped: bool = False) -> str:
        """The text without the sentences that hold the text."""
        while (left := cut(text, self.spans(text), wrapped=wrapped)) != text:
            text = left  # what is left may have closed up into another match
        return text

    def _find(self, text: str) -> list[Span]:
        text = folded(text, accents=self._accents)
        if not any(clue in text for clue in self._clues):  # far quicker than the pattern
            return []
        return [match.span() for match in self._pattern.finditer(text)]


def _pattern(typed: str, *, parts: bool) -> tuple[str, str]:
    """A regular expression for a folded text, and a piece that every match holds."""
    if not (found := list(WORD.finditer(typed))):
        return (re.escape(typed.strip()) or "(?!)"), typed.strip()
    grouped = _has_long_number(typed)

    def spelled(word: str) -> str:
        return re.sub(r"(?<=\d)(?=\d)", "[ ().-]{0,2}", word) if grouped else word

    pattern = spelled(found[0][0])
    for last, word in pairwise(found):
        between = typed[last.end() : word.start()]
        in_number = grouped and last[0][-1].isdigit() and word[0][0].isdigit()
        may_stop = parts or between.strip() or "\n" in between or last[0] in (*TITLES, "st")
        pattern += _GAP if may_stop else rf"(?:(?![.!?]\s){_GAP})"
        pattern += ("*" if in_number or (parts and between.strip()) else "+") + spelled(word[0])
    lead, trail = typed[: found[0].start()], typed[found[-1].end() :]
    lead = re.escape(lead[len(lead.rstrip(_SIGNS)) :]) if not grouped else ""
    trail = re.escape(trail[: len(trail) - len(trail.lstrip(_SIGNS))])
    if not parts:  # "Don" is not in "don't"
        lead, trail = lead or f"(?<![{LETTER}])", trail or f"(?![{LETTER}]|'t(?![{LETTER}]))"
    pieces = (piece for word in found for piece in re.split(r"\d" if grouped else " ", word[0]))
    return lead + pattern + trail, max(pieces, key=len)


def _has_long_number(text: str) -> bool:
    return sum(map(str.isdigit, text)) >= _LONG_NUMBER
