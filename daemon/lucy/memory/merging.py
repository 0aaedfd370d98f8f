"""A three-way merge of lines.

diff3 calls it a conflict when neighbouring lines change, or when both sides add a line at the end,
and in a core block those are the usual cases. Here a conflict is one line changed in two ways.
"""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple


class Conflict(NamedTuple):
    yours: list[str]
    theirs: list[str]


class _Edit(NamedTuple):
    """Lines that take the place of `base[start:stop]`."""

    start: int
    stop: int
    is_yours: bool
    lines: list[str]


def merge(base: str, yours: str, theirs: str) -> list[str | Conflict]:
    """The lines of the result. Where both add lines at one place, theirs come first."""
    old = _lines(base)
    edits = [*_edits(old, _lines(yours), True), *_edits(old, _lines(theirs), False)]
    merged: list[str | Conflict] = []
    done = 0
    for group in _overlapping(sorted(edits)):
        start, stop = group[0].start, max(edit.stop for edit in group)
        merged += old[done:start]
        mine, other = (
            _applied(old, start, stop, [edit for edit in group if edit.is_yours == side])
            for side in (True, False)
        )
        changing = {edit.is_yours for edit in group if edit.stop > edit.start}
        if mine == other:
            merged += mine
        elif start == stop:
            merged += other + [line for line in mine if not line or line not in other]
        elif len(changing) == 1:
            merged += (line for edit in group for line in edit.lines)
        else:
            merged += _reconciled(mine, other)
        done = stop
    return merged + old[done:]


def _lines(text: str) -> list[str]:
    text = text.replace("\r\n", "\n").strip()
    return text.split("\n") if text else []


def _edits(old: list[str], new: list[str], is_yours: bool) -> Iterator[_Edit]:
    for tag, start, stop, at, end in SequenceMatcher(None, old, new, False).get_opcodes():
        if tag == "replace" and stop - start == end - at:
            for n in range(stop - start):
                yield _Edit(start + n, start + n + 1, is_yours, [new[at + n]])
        elif tag != "equal":
            yield _Edit(start, stop, is_yours, new[at:end])


def _overlapping(edits: list[_Edit]) -> list[list[_Edit]]:
    groups: list[list[_Edit]] = []
    for edit in edits:
        last = groups[-1] if groups else []
        if any(edit.start < one.stop or edit[:2] == one[:2] for one in last):
            last.append(edit)
        else:
            groups.append([edit])
    return groups


def _applied(old: list[str], start: int, stop: int, edits: list[_Edit]) -> list[str]:
    lines: list[str] = []
    for edit in edits:
        lines += old[start : edit.start] + edit.lines
        start = edit.stop
    return lines + old[start:stop]


def _reconciled(yours: list[str], theirs: list[str]) -> list[str | Conflict]:
    """Both may have made the same change, and one of them have added lines beside it."""
    shorter, longer = sorted((yours, theirs), key=len)
    if shorter and shorter in (longer[: len(shorter)], longer[-len(shorter) :]):
        return [*longer]
    return [Conflict(yours, theirs)]
