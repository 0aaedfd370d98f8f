import numpy as np
import pytest

from lucy.store.rows import ARCHIVE_KINDS, CONVERSATION_KINDS
from lucy.store.vectors import chroma, sketch
from tests.support.daemon import until
from tests.support.searching import BY_VECTOR, Altered, note, open_memory, said

pytestmark = pytest.mark.anyio

PUPPY = "We adopted a puppy from the shelter."


def embed(memory, vectors, first=1):
    rows = enumerate(vectors, first)
    memory.index.vectors.add((id, vector, vector[None][:0]) for id, vector in rows)


async def test_it_names_the_nearest_of_a_section_past_a_point_and_keeps_up(tmp_path):
    vectors = np.random.default_rng(1).normal(size=(3000, 200)).astype(np.float32)
    async with open_memory(tmp_path, running=False) as memory:
        memory.add(*(make("word") for _ in range(1500) for make in (said, note)))
        memory.index.vectors._set_state(embedder="random", dimension=200)
        nearest = memory.index.vectors._sketch.nearest
        embed(memory, vectors[:2500])
        ids, through = nearest(vectors[1000], CONVERSATION_KINDS, 4, 0)
        assert (1001 in ids, len(ids), through) == (True, 20, 2500)
        assert all(id % 2 == 0 for id in nearest(vectors[1000], ARCHIVE_KINDS, 4, 0)[0])
        assert min(nearest(vectors[1000], CONVERSATION_KINDS, 4, 1001)[0]) > 1001
        embed(memory, vectors[2500:], 2501)
        assert 2901 in nearest(vectors[2900], CONVERSATION_KINDS, 4, 0)[0]
        assert nearest(vectors[2900], CONVERSATION_KINDS, 4, 2800) == ([], 2800)


async def test_an_agent_with_no_room_for_its_chroma_is_searched_and_gets_it_later(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(chroma, "MOST_OPEN", 1)
    monkeypatch.setattr("lucy.store.vectors.index.RETRY_AFTER", 0.05)
    async with open_memory(tmp_path / "late") as late:
        async with open_memory(tmp_path / "early") as early:
            await early.learn(note("Rain is forecast."))
            await late.learn(note("Rain is forecast."), note(PUPPY))
            assert not late.index.vectors._chroma.is_open
            assert await late.search("dog", **BY_VECTOR) == [PUPPY]
        await until(lambda: late.index.vectors._chroma.through == 2)


async def test_a_conversation_that_outgrew_the_graph_is_found_by_meaning(tmp_path, monkeypatch):
    for module, name, value in [
        (chroma, "GRAPH_SIZE", 5),
        (sketch, "FEW", 8),
        (sketch, "STEP", 4),
    ]:
        monkeypatch.setattr(module, name, value)
    filler = [f"Invoice {number} is due." for number in range(20)]
    async with open_memory(tmp_path, Altered()) as memory:
        await memory.learn(*map(said, (*filler, PUPPY, *filler)), note("Rain is forecast."))
        assert await memory.search("dog", **BY_VECTOR) == [PUPPY]
        query = await memory.index.embed_query("dog", 60)
        ids, through = memory.index.vectors._chroma.nearest(query.vector, ["message", "note"], 100)
        assert (sorted(ids), through) == ([1, 2, 3, 4, 5, 42], 5)
        memory.index.embedder = Altered("other", 128)
        await memory.index.settle()
        assert await memory.search("dog", **BY_VECTOR) == [PUPPY]


async def test_an_archive_that_outgrew_one_graph_goes_on_in_another(tmp_path, monkeypatch):
    monkeypatch.setattr(chroma, "GRAPH_SIZE", 5)
    filler = [note(f"Invoice {number} is due.") for number in range(40)]
    for notes in ([*filler, note(PUPPY)], [note("Rain is forecast.")]):
        async with open_memory(tmp_path, Altered()) as memory:
            await memory.learn(*notes)
            query = await memory.index.embed_query("dog", 60)
            ids, through = memory.index.vectors._chroma.nearest(query.vector, ["note"], 1)
            assert 41 in ids and len(ids) > 1 and through >= 41


async def test_an_idle_folder_is_closed_and_opens_again_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setattr("lucy.memory.index.CLOSE_AFTER", 0.05)
    async with open_memory(tmp_path, Altered()) as memory:
        folder = memory.index.vectors._chroma
        await memory.learn(note(PUPPY))
        await until(lambda: not folder.is_open)
        assert await memory.search("dog", **BY_VECTOR) == [PUPPY]
        graphs = set(folder.path.iterdir())
        await memory.learn(note("Rain is forecast."))
        assert (folder.through, set(folder.path.iterdir())) == (2, graphs)
