import random

import pytest

from lucy.memory.merging import Conflict, merge


def merged(base, yours, theirs):
    return merge(*("\n".join(text) for text in (base, yours, theirs)))


@pytest.mark.parametrize(
    ("base", "yours", "theirs", "result"),
    [
        ("abc", "Abc", "aBc", "ABc"),
        ("abc", "abC", "abcd", "abCd"),
        ("ab", "abx", "aby", "abyx"),
        ("ab", "abx", "abxy", "abxy"),
        ("", "x", "y", "yx"),
        ("abc", "ac", "abC", "aC"),
        ("abc", "aBc", "aBc", "aBc"),
        ("ab", "aB", "aBc", "aBc"),
        ("abc", "ac", "ac", "ac"),
        ("abcd", "aXd", "abycd", "aXyd"),
    ],
)
def test_changes_to_different_lines_merge(base, yours, theirs, result):
    assert merged(base, yours, theirs) == list(result)


def test_saving_the_same_edit_again_adds_no_blank_line():
    assert merge("a", "a\n\nb", "a\n\nb") == ["a", "", "b"]


def test_one_line_changed_in_two_ways_is_a_conflict():
    assert merged("abc", "AXc", "aYC") == ["A", Conflict(["X"], ["Y"]), "C"]
    assert merged("abc", "ac", "aYc") == ["a", Conflict([], ["Y"]), "c"]


def test_no_new_line_and_no_untouched_one_is_lost():
    chance, base = random.Random(1), list("abcdefg")

    def edited(side):
        lines = [chance.choice([[one]] * 3 + [[], [side + one], [one, side + one]]) for one in base]
        return [line for some in lines for line in some]

    for _ in range(500):
        yours, theirs = edited("Y"), edited("T")
        assert (merged(base, yours, base), merged(base, base, theirs)) == (yours, theirs)
        parts = merged(base, yours, theirs)
        lines = [x for p in parts for x in ([p] if isinstance(p, str) else p.yours + p.theirs)]
        wanted = {*yours, *theirs} - {*base} | {*yours} & {*theirs}
        assert wanted <= set(lines)
        assert wanted >= {part for part in parts if isinstance(part, str)}
