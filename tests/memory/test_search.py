from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest

from lucy.memory.search import search
from lucy.store.rows import Fact
from tests.support.searching import NOW, note, open_memory, said

pytestmark = pytest.mark.anyio

DOG = "My dog is called Biscuit."
FACTS = {
    "What's my dog's name?": DOG,
    "Where do I live?": "I live in Ghent.",
    "what is my sister's job": "My sister works as a pilot.",
    "Which car do I drive?": "I bought a red Skoda last year.",
    "What is the gate code?": "The gate code is 4417, can you remember that?",
}


@pytest.fixture
async def memory(tmp_path):
    async with open_memory(tmp_path) as memory:
        yield memory


def exchange(text, reply="Got it."):
    return [said(text), said(reply, "assistant")]


@pytest.fixture
async def chatted(memory):
    for question, fact in FACTS.items():
        memory.add(*exchange(question, "I don't know that yet."), *exchange(fact))
    memory.add(*exchange("Hello!", "Hi! How can I help?"), *exchange("Thanks", "You're welcome."))
    memory.add(*exchange("I walked the dog today.", "What a lucky dog! Dogs love a walk."))
    await memory.index.settle()
    return memory


async def test_recall_puts_the_users_statement_first(chatted):
    assert {question: (await chatted.recall(question))[0] for question in FACTS} == FACTS


async def test_a_question_asked_many_times_does_not_bury_its_answer(chatted):
    for _ in range(150):
        chatted.add(*exchange("What's my dog's name?", "Your dog's name is Biscuit."))
    await chatted.index.settle()
    assert (await chatted.recall("What's my dog's name?"))[0] == DOG
    assert await chatted.search("What's my dog's name?", limit=1) == [DOG]


async def test_recall_shows_nothing_when_nothing_is_relevant(chatted):
    for text in ("Hello!", "thanks", "How are you today?", "Who painted the Mona Lisa?", "👍"):
        assert await chatted.recall(text) == []


async def test_recall_is_not_padded_with_neighbours(chatted):
    assert await chatted.recall("Where do I live?") == ["I live in Ghent."]


async def test_an_answer_is_found_through_the_question_before_it(memory):
    lines = ["Which instrument did you learn at school?", "The oboe, for six years."]
    await memory.learn(
        *(said(f"We spent {n} years abroad.", "Ben", thread=str(n)) for n in range(20)),
        said(lines[0], "Ana", thread="t"),
        said("Something else entirely.", "Cy", thread="interleaved"),
        said(lines[1], "Ben", thread="t"),
    )
    assert await memory.search("What did Ben learn at school?", limit=1) == [lines[1]]


async def test_a_named_speaker_comes_first(memory):
    await memory.learn(
        said("I love hiking.", "Ana Ruiz", thread="a"), said("I love chess.", "Ben", thread="b")
    )
    assert await memory.search("What does Ana love?", limit=1) == ["I love hiking."]
    assert await memory.search("What does Ben love?", limit=1) == ["I love chess."]


async def test_a_date_in_the_query_picks_between_like_messages(memory):
    dinners = {
        "on 7 May 2023": ("curry", datetime(2023, 5, 7, 20, tzinfo=UTC)),
        "last March": ("risotto", datetime(2025, 3, 9, tzinfo=UTC)),
        "yesterday": ("soup", NOW - timedelta(days=1)),
    }
    await memory.learn(*(said(f"I cooked {dish}.", time=time) for dish, time in dinners.values()))
    for when, (dish, _) in dinners.items():
        assert await memory.search(f"What did I cook {when}?", limit=1) == [f"I cooked {dish}."]


async def test_exact_strings_are_found_among_their_likes(memory):
    ids = [str(UUID(int=7**45 + n)) for n in range(120)]
    strings = [*ids, "/srv/app/main.py", "/srv/main/app.py", "ERR_4012", "ERR_4021", "E1101"]
    await memory.learn(*(note(f"Seen in the log: {string}") for string in strings))
    for string in strings[::17] + strings[-5:]:
        (hit,) = await memory.search(f"what do you know about {string}?", limit=1)
        assert hit.endswith(string)
        assert (await memory.recall(string))[0] == hit


async def test_accented_and_unspaced_text_is_found_by_keyword(tmp_path):
    texts = {
        "cafe zurich": "Un café à Zürich",
        "STRASSE": "Die Straße ist lang",
        "lodz": "Mieszkam w Łodzi, Łódź",
        "αθηνα": "Ζω στην Αθήνα",
        "北京": "我去年搬到北京了",
        "猫": "うちの猫はかわいい",
        "서울": "저는 서울에서 살아요",
        "दिल्ली": "मैं दिल्ली में हूँ",
        "iphone": "新しいiPhoneを買った",
    }
    async with open_memory(tmp_path, running=False) as memory:
        memory.add(*map(note, texts.values()))
        for query, text in texts.items():
            assert await memory.search(query) == [text]


async def test_long_text_is_one_hit_with_the_matching_piece_as_its_excerpt(memory):
    filler = "The committee met and approved the minutes. " * 150
    text = f"{filler}The lighthouse keeper breeds alpacas. {filler}"
    await memory.learn(note(text, "document"))
    (hit,) = await search(memory.index, "Who keeps alpacas?", now=NOW)
    assert hit.record.text == text
    assert "alpacas" in hit.excerpt and len(hit.excerpt) <= 800
    assert sum(hit.signals.values()) == pytest.approx(hit.score)


@pytest.mark.parametrize("narrow", [1000, 5])
async def test_filters_hold_however_many_better_matches_they_shut_out(memory, monkeypatch, narrow):
    monkeypatch.setattr("lucy.memory.search.pool.NARROW", narrow)
    long_ago = NOW - timedelta(days=400)
    old = memory.add(*(said(f"Old tea number {n}", time=long_ago) for n in range(8)))
    memory.add(note("A fact on tea", "fact"))
    await memory.learn(*(said(f"Green tea {n}") for n in range(250)))
    assert await memory.search("green tea", kinds=["fact"]) == ["A fact on tea"]
    assert await memory.search("green tea", kinds=[]) == []
    found = await memory.search("green tea", until=NOW, exclude=[old[0].id])
    assert set(found) == {record.text for record in old[1:]}
    found = await memory.search("tea", since=NOW, kinds=["message"], limit=200)
    assert len(found) == 200 and all(text.startswith("Green") for text in found)


async def test_any_text_is_a_safe_query_and_a_safe_record(memory):
    texts = ["", " ", "a\0b", '"', '"" OR *', "NEAR(a b) AND -c:^", "🙂", "???", "on 31 February"]
    texts += ["999 years ago", "in 2099", "_", "x" * 3000, "́"]
    records = await memory.learn(*map(note, texts), note(DOG))
    for query in [*texts, "\ud800", "word " * 200_000, "中" * 300_000, "x" * 1_000_000]:
        await memory.search(query)
        await memory.recall(query)
    memory.remove(*records)
    assert await memory.search("dog") == []


async def test_a_message_is_found_by_the_words_of_its_fact(memory):
    text = f"{'The bus was late. ' * 60}They put me on the night ward at St Olav's."
    message, fact, *_ = await memory.learn(
        said(text, time=NOW - timedelta(days=9)),
        note("user's employer: St Olav's", "fact"),
        *(said(f"The employer of the year got prize number {n}.", thread=str(n)) for n in range(9)),
    )
    about = {"subject": "user", "attribute": "employer", "value": "St Olav's"}
    memory.store.facts.save(Fact(id=fact.id, message_id=message.id, **about))
    asked = "Who is the user's employer?"
    (hit,) = await search(memory.index, asked, now=NOW, kinds=["message"], limit=1)
    assert hit.record.id == message.id and "St Olav's" in hit.excerpt
    for scope in ({"exclude": [message.id]}, {"since": NOW - timedelta(days=1)}):
        found = await memory.search(asked, kinds=["message"], **scope)
        assert len(found) == 9 and text not in found


async def test_a_speaker_is_known_by_the_name_that_others_call_them(memory):
    for day, news in enumerate(["Rex, my dog, is well.", "I fed my dog, Rex."]):
        lines = [("Hi Katrin! " + news, "Benedict"), ("Good to hear.", "+49 170 555")]
        memory.add(*(said(*line, thread=str(day)) for line in lines))
    await memory.learn(
        said("I love chess.", "+49 170 555", thread="a"),
        said("I love hiking.", "Benedict", thread="b"),
    )
    assert await memory.search("What does Katrin love?", limit=1) == ["I love chess."]
    assert await memory.search("What does Benedikt love?", limit=1) == ["I love hiking."]
    assert "Rex" in (await memory.search("How is Rex?"))[0]
