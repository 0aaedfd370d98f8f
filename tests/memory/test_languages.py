"""The texts in other languages are model-written."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace

import pytest

from lucy.errors import LucyError
from lucy.memory.index import BATCH
from lucy.memory.search.languages import language_of
from lucy.model.embeddings import make_embedder
from lucy.settings.schema import EmbeddingSettings, check_settings
from lucy.store.sqlite import MIGRATIONS
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.erasure import Erasure
from tests.benchmarks.languages import TALK, bm25, found
from tests.support.daemon import until
from tests.support.light import LightEmbedder
from tests.support.searching import BY_VECTOR, NOW, note, open_memory, said

pytestmark = pytest.mark.anyio

OTHERS = sorted(TALK.keys() - {"en"})
ENGLISH, TURKISH = ([text for text, _ in TALK[name]["told"]] for name in ("en", "tr"))
CAR = "Kırmızı bir araba aldım."


@dataclass
class Second(LightEmbedder):
    """It knows one word of Turkish, and can be made to fail after so many texts."""

    name: str = "second"
    lasts: float = float("inf")
    texts: int = 0

    async def embed(self, texts, *, query=False):
        if self.texts + len(texts) > self.lasts:
            raise LucyError("There is no network.")
        self.texts += len(texts)
        return await super().embed([text.replace("araba", "car") for text in texts])


@dataclass
class First(LightEmbedder):
    multilingual: Second | None = None

    async def embed(self, texts, *, query=False):
        return [replace(one, english_only=True) for one in await super().embed(texts)]


@pytest.mark.parametrize(
    "text",
    [
        "Las Vegas die cast car",
        "Dan and Ben met Ana at the café",
        "How do you say 谢谢 in German?",
        "We had crème brûlée at a place called La Vie en Rose.",
        "son school",
        "α = 0.05",
        "José Müller phone",
        "for (i = 0; i < n; i++) { el.id = a[i]; }",
    ],
)
def test_a_name_or_a_borrowed_word_does_not_make_english_foreign(text):
    assert language_of(text).english is not False


@pytest.mark.parametrize(
    "text",
    [
        "Mein Hund ist im Garten.",
        "Mi hermana trabaja en un hospital",
        "Je suis allergique aux noix",
        "Ik woon in een klein huis",
        "Saya tinggal di Jakarta dengan ibu",
        "Я купил новый iPhone",
        "ខ្ញុំមានឆ្កែមួយ",
        *(TALK[name]["told"][1][0] for name in OTHERS),
    ],
)
def test_other_languages_are_told_from_english(text):
    assert language_of(text).english is False


async def test_a_word_is_found_in_its_other_forms_and_not_by_its_consonants(tmp_path):
    texts = {
        "собаке": "Мою собаку зовут Шарик",
        "Häusern": "Wir haben zwei Häuser gekauft",
        "kitaplarımı": "Kitabı değil, kitapları getirdim",
        "بالمدرسة": "المَدْرَسَةُ قريبة",
        "לשלום": "השָׁלוֹם הגיע",
        "दिल": "मेरा दिल खुश है",
        "दाल": "आज दाल बनी",
        "ข้าว": "ฉันกินข้าวแล้ว",
        "ขาว": "เสื้อสีขาว",
        "ឆ្កែ": "ខ្ញុំមានឆ្កែមួយ។",
        "고양이는": "고양이를 키워요",
        "2024": "ولد عام ٢٠٢٤",
        "love": "❤️love",
    }
    async with open_memory(tmp_path, First(), running=False) as memory:
        memory.add(*map(note, texts.values()))
        assert {query: await memory.search(query) for query in texts} == {
            query: [text] for query, text in texts.items()
        }


@pytest.mark.parametrize("name", OTHERS)
async def test_the_english_embedder_leaves_other_languages_to_keywords(tmp_path, name):
    texts, questions = zip(*TALK[name]["told"], strict=True)
    async with open_memory(tmp_path) as memory:
        memory.add(*map(said, [*ENGLISH, *texts, *TALK[name]["small_talk"]]))
        await until(lambda: not memory.index.backlog())
        first = sum(await found(memory.search, questions, texts, limit=1))
        assert first >= max(12, sum(await found(bm25(texts), questions, texts, limit=1)))
        assert sum(await found(memory.recall, questions, texts)) >= 11
        for text in TALK[name]["small_talk"] + TALK[name]["other"]:
            assert await memory.recall(text) == []


async def test_stray_phrases_and_the_agents_own_words_load_nothing(tmp_path):
    async with open_memory(tmp_path, First(second := Second())) as memory:
        memory.add(said(CAR), said("Merci beaucoup!"), *(said(t, "assistant") for t in TURKISH))
        memory.add(*(note(text, "result") for text in TURKISH))
        await memory.index.settle()
        for stray in TURKISH[:4]:
            await memory.learn(*map(said, ENGLISH * 2), said(stray))
        for _ in range(5):
            await memory.search(CAR)
        await memory.index.settle()
        assert second.texts == 0


async def test_a_memory_that_turns_multilingual_moves_and_stays(tmp_path):
    async with open_memory(tmp_path, First(Second())) as memory:
        await memory.learn(*map(said, ENGLISH[:3]))
        assert memory.index.active.name == "light"
        await memory.learn(*map(said, TURKISH[2:5]))
        assert await memory.search("car", **BY_VECTOR) == [CAR]
        assert memory.index.embedder.name == "light"
    async with open_memory(tmp_path, First(second := Second())) as memory:
        await memory.learn(said(ENGLISH[5]))
        assert (memory.index.active, second.texts) == (second, 1)


async def test_offline_the_old_vectors_serve_and_the_move_is_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr("lucy.memory.index.RETRY_MOVE", 0)
    async with open_memory(tmp_path, First(second := Second(lasts=0))) as memory:
        await memory.learn(*map(said, ENGLISH + TURKISH))
        assert (memory.index.backlog(), memory.index.problem) == (0, None)
        assert "no network" in memory.index.cannot_move
        assert await memory.search("dog", **BY_VECTOR) == [ENGLISH[0]]
        assert await memory.recall("Arabamın rengi ne?") == [CAR]
        second.lasts = 1000
        await memory.index.settle()
        assert (memory.index.active, memory.index.cannot_move) == (second, None)


async def test_an_interrupted_move_mixes_no_vectors_and_goes_on_where_it_stopped(tmp_path):
    async with open_memory(tmp_path, First()) as memory:
        records = await memory.learn(*map(said, ENGLISH * 3 + TURKISH))
        assert memory.index.active.name == "light"
    async with open_memory(tmp_path, First(Second(lasts=BATCH + 4))) as memory:
        with pytest.raises(LucyError):
            await memory.index.settle()
        assert len(memory.index.vectors.get(range(100))) == BATCH
        assert await memory.search("arabam", limit=1) == [CAR]
    async with open_memory(tmp_path, First(second := Second())) as memory:
        await memory.index.settle()
        assert second.texts == len(records) - BATCH


async def test_a_query_is_not_compared_with_vectors_that_replaced_its_embedders(tmp_path):
    async with open_memory(tmp_path, First(Second())) as memory:
        await memory.learn(*map(said, ENGLISH))
        embed_query = memory.index.embed_query

        async def overtaken(*arguments):
            embedding = await embed_query(*arguments)
            await memory.learn(*map(said, TURKISH))
            return embedding

        memory.index.embed_query = overtaken
        assert await memory.search("zebra") == []  # by vector, there is always a nearest


async def test_an_english_template_moves_when_guests_ask_in_another_language(
    start, provider, monkeypatch
):
    monkeypatch.setattr("lucy.service.daemon.make_embedder", lambda *_: First(Second()))
    async with start() as lucy:
        await lucy.call("agents.create", agent="shop")
        item = {"fingerprint": "1", "kind": "document", "text": "Car rental.", "source": "faq"}
        await lucy.call("import", agent="shop", items=[item])
        index = (await lucy.agent("shop")).memory.index
        await index.settle()
        for guest, text in zip(("ali", "can", "eda"), TURKISH, strict=False):
            await lucy.call("agents.create", agent=guest, template="shop")
            await lucy.send(text, agent=guest)
        await until(lambda: index.active.name == "second" and not index.backlog(), 20)
        await lucy.send("araba?", agent="ali")
        assert "Car rental." in provider.turns[-1].last


@pytest.mark.parametrize(
    ("named", "second"),
    [
        ({}, EmbeddingSettings().multilingual),
        ({"multilingual": "off"}, None),
        ({"local": EmbeddingSettings().local}, None),
        ({"name": "text-embedding-3-small"}, None),
        ({"local": "my/first", "multilingual": "my/second"}, "my/second"),
    ],
)
def test_an_embedder_that_the_owner_named_is_not_left(named, second):
    assert check_settings({"embedding": named}).embedding.second_model == second


async def test_an_old_keyword_index_is_rebuilt_and_keeps_no_forgotten_word(tmp_path):
    old, folder, secret = tmp_path / "old", tmp_path / "agent", "รหัสลับ qzxwvk"
    old.mkdir(), folder.mkdir()
    for script in sorted((MIGRATIONS / "agent").glob("*.sql"))[:8]:
        shutil.copy(script, old)
    Database(folder / "agent.db", old).close()
    with closing(sqlite3.connect(folder / "agent.db")) as db, db:
        for id, text in enumerate([secret, "मेरा दिल", "आज दाल"], 1):
            add = "INSERT INTO record (id, kind, text, time) VALUES (?, 'note', ?, ?)"
            db.execute(add, [id, text, f"{NOW:%F %T}"])
            db.execute(
                "INSERT INTO chunk VALUES (?, ?, 'note', 0, ?, 0, 1, NULL, 0, 0, 0, 0)", [id] * 3
            )
            db.execute("INSERT INTO chunk_words (rowid, words) VALUES (?, ?)", [id, text])
        db.execute("UPDATE search_state SET chunks = 3")
    async with open_memory(folder, First(), running=False) as memory:
        assert await memory.search("दिल") == ["मेरा दिल"]
        assert await memory.search("ลับ") == [secret]
        memory.store.records.remove([1])
        Erasure(memory.store.database).scrub(1)
    kept = (folder / "agent.db").read_bytes()
    assert b"qzxwvk" not in kept and "ลับ".encode()[2:] not in kept


@pytest.mark.slow
@pytest.mark.parametrize("name", OTHERS)
async def test_what_was_said_in_one_language_is_recalled_from_another(tmp_path, name):
    embedder = make_embedder(EmbeddingSettings(), lambda _: None, None)
    texts, questions = zip(*TALK[name]["told"], strict=True)
    async with open_memory(tmp_path, embedder) as memory:
        await memory.learn(*map(said, [*texts, *TALK[name]["small_talk"]]))
        for asked in (questions, [question for _, question in TALK["en"]["told"]]):
            assert sum(await found(memory.search, asked, texts, limit=3)) >= 13
            assert sum(await found(memory.recall, asked, texts)) >= 11
        for text in TALK[name]["small_talk"] + TALK[name]["other"]:
            assert await memory.recall(text) == []
