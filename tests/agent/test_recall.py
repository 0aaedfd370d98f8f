"""What automatic recall puts in the request, for each kind of message."""

import re
from datetime import timedelta

import pytest

from lucy.model.tokens import count
from tests.support import strict

pytestmark = pytest.mark.anyio

BOOKS = [f"I finished reading the novel called Volume{n} this evening." for n in range(30)]
ESSAY = " ".join(f"Point {n} on reading a novel slowly, and on what it gives." for n in range(45))


@pytest.fixture
async def lucy(start):
    async with start(window=32_000) as lucy:
        yield lucy


@pytest.fixture
def tell(clock):
    async def tell(lucy, texts, role="user"):
        """Each in a conversation of its own."""
        time = (clock() - timedelta(days=30)).isoformat()
        items = [
            {"fingerprint": t[-99:], "role": role, "text": t, "thread": t[-99:]} for t in texts
        ]
        await lucy.call("import", items=[item | {"time": time} for item in items])

    return tell


def recalled(provider):
    return re.findall(r"^\[Recalled .*", provider.turns[-1].last, re.M)


async def test_a_count_recalls_more_than_a_plain_question_and_that_more_than_news(
    lucy, provider, tell
):
    await tell(lucy, BOOKS)
    shown = []
    for message in (
        "Thanks, good night!",
        "I finished reading another novel.",
        "Did I finish reading the novel?",
        "How many novels have I finished reading?",
    ):
        await lucy.send(message)
        shown.append(len(recalled(provider)))
    assert shown == [0, 8, 16, 30]
    assert all(re.match(r"\[Recalled #\d+, \d{4}-\d\d-\d\d,", line) for line in recalled(provider))


async def test_what_scores_far_below_the_best_is_left_out_though_there_is_room(
    lucy, provider, tell
):
    await tell(lucy, [*BOOKS, "My kayak is yellow.", "My canoe is green."])
    await lucy.send("List all that I said about the kayak.")
    assert "kayak is yellow" in recalled(provider)[0] and len(recalled(provider)) <= 2


@pytest.mark.parametrize("window", [3000, 8192, 32_000])
async def test_recall_keeps_to_a_fifth_of_the_window_and_leaves_nothing_behind(
    start, provider, tell, window
):
    async with start(window=window) as lucy:
        await tell(
            lucy, [f"{book} {'And so it was. ' * 30}{n}" for n, book in enumerate(BOOKS * 2)]
        )
        for _ in range(3):
            await lucy.send("How many novels have I finished reading?")
            assert 0 < count("\n".join(recalled(provider))) <= window // 5
    before, last = provider.turns[-2:]
    assert last.messages[:3] == before.messages[:3]
    assert "[Recalled" not in last.text.removesuffix(last.last)
    assert not provider.refusals and strict.prompt_tokens(last.body) < window


async def test_the_users_long_message_is_shown_whole_and_long_replies_are_few(lucy, provider, tell):
    long = f"{BOOKS[0]} {'The train was late again. ' * 50}It was a gift from my aunt."
    await tell(lucy, [long, *BOOKS[1:]])
    await tell(lucy, [f"{ESSAY} That ends part {n}." for n in range(20)], "assistant")
    await lucy.send("How many novels have I finished reading?")
    request = provider.turns[-1].last
    assert long in request and all(book in request for book in BOOKS)
    assert sum(", assistant: " in line for line in recalled(provider)) <= 2


async def test_a_reply_that_is_asked_for_is_shown_whole(lucy, provider, tell):
    await tell(lucy, BOOKS)
    await tell(lucy, [ESSAY], "assistant")
    await lucy.send("In our earlier chat on reading a novel slowly, what was the last point?")
    assert ESSAY in provider.turns[-1].last


async def test_a_name_in_the_best_hit_leads_to_what_else_was_said_of_it(lucy, provider, tell):
    moved = "Ottilie has a flat in Porto now."
    await tell(lucy, [*BOOKS, moved, "Ottilie is my sister.", "Gustav has a flat in Graz now."])
    await lucy.send("Where does my sister live?")
    assert moved in provider.turns[-1].last and "Gustav" not in provider.turns[-1].last


async def chat(lucy, clock, *threads):
    """Each thread is a list of a speaker and a text."""
    time = (clock() - timedelta(days=30)).isoformat()
    items = [
        {"fingerprint": f"{t}.{n}", "speaker": who, "text": text, "thread": str(t), "time": time}
        | ({"role": who} if who == "user" else {})
        for t, thread in enumerate(threads)
        for n, (who, text) in enumerate(thread)
    ]
    await lucy.call("import", items=items)


async def test_a_speakers_name_is_followed_to_news_of_them_and_each_text_is_shown_once(
    lucy, provider, clock
):
    friend, married = "My oldest friend is Ottilie.", "Ottilie has just married Bashir."
    await chat(
        lucy,
        clock,
        *([("user", book)] for book in BOOKS),
        [("user", friend), ("Ottilie", "You are my oldest friend too.")],
        *[[("user", married)]] * 3,
        [("user", "Safe travels, Ottilie!")],
    )
    await lucy.send("What does my oldest friend's husband do?")
    request = provider.turns[-1].last
    assert friend in request and "oldest friend too" in request
    assert request.count(married) == 1 and "Safe travels" not in request


async def test_a_list_recalls_no_small_talk_and_no_sentence_twice(lucy, provider, clock):
    filler = ["Morning!", "ok thanks", "That is all for today.", "Good night!"]
    books = [f"I finished the book {title}." for title in ("Middlemarch", "Dune", "Beloved")]
    again = [books[0], books[0].lower(), books[0].replace(".", "!")]
    texts = (text for one in books + again for text in (filler[0], one, *filler[1:]))
    await chat(lucy, clock, [("user", text) for text in texts])
    await lucy.send("List every book I've finished")
    shown = "\n".join(recalled(provider))
    assert not [text for text in filler if text in shown]
    assert [shown.lower().count(book.lower()[:-1]) for book in books] == [1, 1, 1]
