from types import SimpleNamespace

import pytest

from lucy.memory.forgetting.boundaries import boundary_cuts
from lucy.memory.forgetting.matcher import TextMatcher
from lucy.memory.forgetting.words import cut


@pytest.mark.parametrize(
    ("matcher", "text"),
    [
        ("hat", "My HAT's brim"),
        ("hat", "a hat🎩"),
        ("O'Brien", "Ask O’Brien"),
        ("O’Brien", "Ask O&#39;Brien"),
        ("12 Elm Street", "12 **Elm** Street"),
        ("12 Elm Street", "12 E*l*m _Street_"),
        ("12 Elm Street", "12 <b>Elm</b><br>Street"),
        ("12 Elm Street", "[12 Elm](https://maps.example/a) Street"),
        ("12 Elm Street", "> 12 Elm\n> Street"),
        ("12 Elm Street", "12\u00a0Elm Str\u00adeet"),
        ("12 Elm Street", "12 Elm Str-\neet"),
        ("12 Elm Street", "12 Elm Str- eet"),
        ("12 Elm Street", "?q=12%20Elm%20Street"),
        ("12 Elm Street", r'{"to": "Jo\n12 Elm\nStreet"}'),
        ("12 Elm Street", "[the map](https://maps.example/?q=12%20Elm%20Street)"),
        ("12 Elm Street", "https://safe.example/?url=maps%3Fq%3D12%2520Elm%2520Street"),
        ("O'Brien", '<img alt="Jo O&#39;Brien">'),
        ("Ødegård", r'{"arguments": "{\"who\": \"\\u00d8deg\\u00e5rd\"}"}'),
        ("12 **Elm** Street", "12 Elm Street"),
        ("Elm Street, Leeds", "Elm Street\nLeeds"),
        ("Ünal", r"\u00dcnal"),
        ("Ünal", "U\u0308nal"),
        ("renee", "Renée"),
        ("STRASSE", "Straße 5"),
        ("fig", "a ﬁg"),
        ("020 7946 0958", "(020) 79460958"),
        ("02079460958", "020-7946-0958"),
        ("jo@ex.org", "Jo <jo@ex.org>"),
        ("tom", r"C:\new\tom"),
        ("dr who", "Dr. Who"),
        ("东京", "我住在东京附近"),
        ("がん", "か\u3099んです"),
        ("C++", "in C++ too"),
        (":-)", "so :-) there"),
    ],
)
def test_a_text_is_found_in_any_form(matcher, text):
    assert TextMatcher(matcher).redact(f"Before.\n{text}\nAfter.") == "Before.\nAfter."


@pytest.mark.parametrize(
    ("matcher", "text"),
    [
        ("hat", "That chat about hats"),
        ("Ann", "planning"),
        ("Don", "I don’t"),
        ("4711", "key a4711f, 147110"),
        ("renée", "Renee"),
        ("Ann Lee", "I met Ann. Lee was out"),
        ("e-mail", "email"),
        ("राम", "रामायण"),
    ],
)
def test_a_part_of_a_word_is_found_only_on_request(matcher, text):
    assert not TextMatcher(matcher)(text)
    assert TextMatcher(matcher, parts=True)(text)


@pytest.mark.parametrize(
    ("matcher", "text"), [("C++", "vitamin C"), ("$500", "500 miles"), ("notable", "not able")]
)
def test_another_text_is_never_found(matcher, text):
    assert not TextMatcher(matcher, parts=True)(text)


@pytest.mark.parametrize(
    ("text", "matcher", "left"),
    [
        ("Tall. PIN is 42x. Kind.", "42X", "Tall. Kind."),
        ("Tall. PIN is 42x.\nKind.", "42X", "Tall.\nKind."),
        ("a\nmail: jo@ex.org\nb", "jo@ex.org", "a\nb"),
        ("a\nhat\nhat. A hat.\n  b", "hat", "a\n  b"),
        ("Sees Dr. Who. Kind.\nb", "who", "Kind.\nb"),
        ('He said "a hat." Then left.', "hat", "Then left."),
        ("12 Elm\n12 Elm Street\nStreet\nb", "12 elm street", "b"),
        ("我很好。我住在东京。你呢？", "东京", "我很好。你呢？"),
    ],
)
def test_only_the_sentences_that_hold_it_go(text, matcher, left):
    assert TextMatcher(matcher).redact(text) == left


def test_a_documents_sentence_goes_whole_though_the_margin_broke_it():
    text = "Dull. The code of the safe, which stands behind the painting,\nis 4711. Duller.\nlist"
    assert TextMatcher("4711").redact(text, wrapped=True) == "Dull. Duller.\nlist"


@pytest.mark.parametrize(
    ("matcher", "passages", "left"),
    [
        ("12 Elm Street", ["A. At 12 Elm", "Street now. B."], ["A.", "B."]),
        (
            "12 Elm Street",
            ["T\n\nA. At 12", "T\n\nElm", "T\n\nStreet. B."],
            ["T\n\nA.", "T", "T\n\nB."],
        ),
        ("4711", ["A. The code of", "the safe", "is 4711. B."], ["A.", "", "B."]),
        ("4711", ["A.\n- milk", "Use 4711. B."], ["A.\n- milk", "Use 4711. B."]),
        ("东京塔", ["好。在东", "京塔。是。"], ["好。", "是。"]),
        ("therapist", ["A. See the", "rapist."], ["A. See the", "rapist."]),
    ],
)
def test_a_text_is_found_across_passages(matcher, passages, left):
    rows = [SimpleNamespace(thread="file", text=text) for text in passages]
    found = boundary_cuts(TextMatcher(matcher), enumerate(rows))
    assert [cut(text, found.get(at, ())) for at, text in enumerate(passages)] == left
