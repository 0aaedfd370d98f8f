from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lucy.memory.search.chunking import OVERLAP, SIZE, split
from lucy.memory.search.dates import find_period
from tests.support.searching import NOW


@pytest.mark.parametrize(
    ("words", "first", "days"),
    [
        ("on 7 may 2023", "2023-05-07", 1),
        ("may 3rd, 2023", "2023-05-03", 1),
        ("2024-02-29", "2024-02-29", 1),
        ("in sept 2022", "2022-09-01", 30),
        ("last march", "2025-03-01", 31),
        ("last june", "2024-06-01", 30),
        ("in december", "2024-12-01", 31),
        ("last summer", "2024-06-01", 92),
        ("in 2021", "2021-01-01", 365),
        ("yesterday", "2025-06-17", 1),
        ("three days ago", "2025-06-15", 1),
        ("last week", "2025-06-09", 7),
        ("last weekend", "2025-06-14", 2),
        ("last friday", "2025-06-13", 1),
        ("this month", "2025-06-01", 30),
        ("a couple of days ago", "2025-06-14", 3),
        ("the last few days", "2025-06-14", 5),
        ("the past 2 weeks", "2025-06-04", 15),
    ],
)
def test_a_date_is_read_as_a_stretch_of_days(words, first, days):
    start, stop, _ = find_period(f"what happened {words}?", NOW)
    assert (start.date(), (stop - start).days) == (date.fromisoformat(first), days)


@pytest.mark.parametrize("text", ["may i ask", "they march on", "port 2023", "30 february"])
def test_what_only_looks_like_a_date_is_not_one(text):
    assert find_period(text, NOW) is None


@settings(deadline=None)
@given(
    st.lists(st.sampled_from(["word ", "x" * 90, "\n\n", "end. ", "字"]), max_size=400), st.data()
)
def test_a_short_string_lies_whole_in_some_piece(parts, data):
    at = data.draw(st.integers(0, len(parts)))
    needle = "<" + "a, b. " * (OVERLAP // 6) + ">"
    pieces = split("".join([*parts[:at], needle, *parts[at:]]))
    assert any(needle in piece for piece in pieces)
    assert max(map(len, pieces)) <= SIZE
