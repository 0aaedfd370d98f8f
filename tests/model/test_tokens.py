from hypothesis import given, seed, settings
from hypothesis import strategies as st

from lucy.model.tokens import clip, count, pages

texts = st.builds(str.__mul__, st.text(max_size=30), st.sampled_from([1, 7, 600]))


def test_special_tokens_and_a_megabyte_of_spaces_are_counted_like_any_text():
    assert count("<|endoftext|>") > 1
    assert count(" " * 1_000_000) > 1000


@seed(1)
@settings(max_examples=60, deadline=None, database=None)
@given(texts, st.integers(-1, 9000))
def test_a_clip_is_a_prefix_within_its_limit(text, limit):
    clipped = clip(text, limit)
    assert text.startswith(clipped)
    assert count(clipped) <= max(limit, 0)
    assert clipped == text or count(text) > limit


@seed(1)
@settings(max_examples=40, deadline=None, database=None)
@given(texts, st.integers(50, 3000))
def test_pages_fit_and_join_back_into_the_text(text, limit):
    cut = list(pages(text, limit))
    assert "".join(cut) == text
    assert all(count(page) <= limit for page in cut)
