import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lucy.channels.chats.email import Mailbox
from lucy.channels.chats.formatted import Formatted, size
from lucy.channels.chats.markdown import render
from lucy.channels.chats.telegram.bot import TelegramChat
from tests.support.telegram import check_text


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**a _b_** `<c>`", "<b>a </b><b><i>b</i></b> <code>&lt;c&gt;</code>"),
        ("# Plan\n3. a\n   - b\n4. c", "<b>Plan</b><br><br>3. a<br>   • b<br>4. c"),
        ("<b onclick=x>hi</b>", "&lt;b onclick=x&gt;hi&lt;/b&gt;"),
        ("snake_case_name, 2 * 3 * 4", "snake_case_name, 2 * 3 * 4"),
        ("[bank](http://e.test/a)", 'bank (<a href="http://e.test/a">http://e.test/a</a>)'),
        ("![](http://e.test/a)", '<a href="http://e.test/a">http://e.test/a</a>'),
        ("[Ann](tg://user?id=1)", "Ann (tg://user?id=1)"),
        ("&#64;room a@b.test", "<code>@room</code> a@b.test"),
        ("**@ann:x.test**", "<code>@ann:x.test</code>"),
        ('```py"><x\n1 < 2\n```', '<pre><code class="language-py">1 &lt; 2</code></pre>'),
        ("> a\n> b", "<blockquote>a<br>b</blockquote>"),
        ("| a | b |\n|-|-|\n| 1 | 2 |", "<b>a</b> | <b>b</b><br>1 | 2"),
        ("See.\n\n[1]: source", "See.<br><br>[1]: source"),
        ("42.", "42. "),
        ("#", "#"),
    ],
)
def test_markdown_becomes_styles_and_nothing_else_does(text, html):
    assert render(text).html() == html


def test_deep_nesting_loses_no_words():
    for text in (">" * 500 + " deep", "*a " * 400 + "deep" + " a*" * 400):
        assert "deep" in render(text).plain


def test_a_long_reply_is_split_between_paragraphs_and_code_stays_code():
    first, second = render("a" * 70 + "\n\n" + "b " * 20).split(100)
    assert (first.plain, second.plain[0]) == ("a" * 70, "b")
    pieces = render("```sh\n" + "  echo 1\n" * 30 + "```").split(100)
    assert all(piece.html().startswith('<pre><code class="language-sh">  echo') for piece in pieces)
    assert [len(one.plain) for one in Formatted.literal("😀" * 5).split(5)] == [2, 2, 1]


_BITS = [
    "**",
    "_",
    "`",
    "```\n",
    "\n",
    "\n\n",
    "> ",
    "- ",
    "😀",
    "word ",
    "@a ",
    "http://a.b/c ",
    "~~",
]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(_BITS), max_size=20), st.integers(1, 120), st.integers(20, 4096))
def test_every_piece_fits_and_together_they_hold_it_all(bits, times, limit):
    whole = render("".join(bits) * times)
    pieces = whole.split(limit, TelegramChat.most_spans)
    assert "".join("".join(one.plain for one in pieces).split()) == "".join(whole.plain.split())
    names = {"quote": "blockquote", "struck": "strikethrough", "link": "url"}
    for piece in pieces:
        spans = piece.spans()
        assert size(piece.plain) <= limit and len(spans) <= TelegramChat.most_spans
        entities = [
            {"type": names.get(s.style, s.style), "offset": s.start, "length": s.length}
            for s in spans
        ]
        check_text(piece.plain, entities)


def test_many_styles_split_a_reply_only_where_the_service_needs_it():
    text = render("**a** b " * 150)
    assert [len(text.split(one.limit, one.most_spans)) for one in (TelegramChat, Mailbox)] == [2, 1]
