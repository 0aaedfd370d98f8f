"""Texts and sentences that run from one of a document's passages into the next."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lucy.memory.forgetting.matcher import TextMatcher
from lucy.memory.forgetting.words import Span, sentence_spans
from lucy.store.rows import Record
from lucy.store.sqlite.erasure import Row

_ENDS_SENTENCE = re.compile(r"[.!?。！？|][\"'’”)\]*_]*\Z")  # a bar ends a table's row
_UNBROKEN = 350  # characters; an import cuts at a space only where so many offer no better place


Passage = Row | Record  # as stored, or as it is being imported


class Fragment(NamedTuple):
    key: int  # its passage's
    span: Span
    text: str


def boundary_cuts(
    matcher: TextMatcher, passages: Iterable[tuple[int, Passage]]
) -> dict[int, list[Span]]:
    """The spans to cut from each passage for matches and sentences that cross a boundary."""
    found: defaultdict[int, list[Span]] = defaultdict(list)
    for fragments in split_sentences(_crossings(matcher, passages, found)):
        touched = (
            start < one.span[1] and one.span[0] < stop
            for one in fragments
            for start, stop in found.get(one.key, ())
        )
        if any(touched) or any(matcher(one.text) for one in fragments):
            for one in fragments:
                found[one.key].append(one.span)
    return dict(found)


def split_sentences(passages: Iterable[tuple[int, Passage]]) -> Iterator[list[Fragment]]:
    """The parts of each sentence that a page's end or its own length has cut."""
    fragments: list[Fragment] = []
    last: tuple[int, Passage] | None = None
    for key, passage in passages:
        rest = _rest_of_sentence(last[1], key, passage) if last else None
        if rest and last:
            fragments = [*(fragments or _fragments(*last)[-1:]), rest]
        if fragments and not (rest and rest.span[1] == len(passage.text)):
            yield fragments
            fragments = []
        last = key, passage
    if fragments:
        yield fragments


def _rest_of_sentence(previous: Passage, key: int, passage: Passage) -> Fragment | None:
    if previous.thread != passage.thread or _ENDS_SENTENCE.search(previous.text[-9:]):
        return None
    skip, end = _repeated_heading(previous.text, passage.text), previous.text[-_UNBROKEN:]
    is_unbroken = len(end) == _UNBROKEN and not re.search(r"\n|\. |。", end)
    if is_unbroken or passage.text[skip : skip + 1].islower():
        return next((one for one in _fragments(key, passage) if one.span[0] >= skip), None)
    return None


def _fragments(key: int, passage: Passage) -> list[Fragment]:
    spans = sentence_spans(passage.text, wrapped=True)
    return [Fragment(key, span, passage.text[slice(*span)]) for span in spans]


def _crossings(
    matcher: TextMatcher,
    passages: Iterable[tuple[int, Passage]],
    found: defaultdict[int, list[Span]],
) -> Iterator[tuple[int, Passage]]:
    """Yields each passage, and notes in `found` each match that starts in an earlier one."""
    reach = 3 * len(matcher.text) + 100
    joined, previous = "", None
    pieces: list[tuple[int, int, int]] = []  # a key, its shift into `joined`, and its start there
    for key, passage in passages:
        if not previous or previous.thread != passage.thread:
            joined, pieces, skip = "", [], 0
        else:
            skip = _repeated_heading(previous.text, passage.text)
            joined += "\n" if any(map(str.isspace, joined[-100:])) else ""
        boundary, previous = len(joined), passage
        pieces.append((key, boundary - skip, boundary))
        joined += passage.text[skip:]
        for start, stop in matcher.spans(joined[: boundary + reach]) if boundary else ():
            ends = [begin for _, _, begin in pieces[1:]] + [len(joined)]
            for (holder, shift, begin), end in zip(pieces, ends, strict=True):
                if start < boundary < stop and start < end:
                    found[holder].append((max(start, begin) - shift, min(stop, end) - shift))
        if (spare := len(joined) - reach) > 0:
            joined = joined[spare:]
            pieces = [(holder, shift - spare, begin - spare) for holder, shift, begin in pieces]
            del pieces[: sum(begin <= 0 for _, _, begin in pieces) - 1]
        yield key, passage


def _repeated_heading(previous: str, text: str) -> int:
    """The length of the heading that leads both passages, if they have one."""
    heading, gap, _ = text.partition("\n\n")
    return len(heading + gap) if gap and previous.startswith(heading + gap) else 0
