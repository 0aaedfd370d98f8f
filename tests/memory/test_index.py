import shutil

import anyio
import pytest

from lucy.errors import LucyError
from tests.support.searching import BY_VECTOR, Altered, note, open_memory, said

pytestmark = pytest.mark.anyio

PUPPY = "We adopted a puppy from the shelter."
OTHERS = ("The invoice is due on Friday.", "Rain is forecast for the coast.")


def notes():
    return [note(text) for text in (PUPPY, *OTHERS)]


def delete(folder):
    shutil.rmtree(folder)


def scramble(folder):
    for path in folder.rglob("*.bin"):
        path.write_bytes(b"\xff" * path.stat().st_size)


def truncate(folder):
    (folder / "chroma.sqlite3").write_bytes(b"not a database")


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.01)


async def test_a_record_is_found_by_keyword_before_it_is_embedded(tmp_path):
    async with open_memory(tmp_path, running=False) as memory:
        memory.add(*notes())
        assert memory.index.backlog() == 3
        assert await memory.search("shelters") == [PUPPY]


async def test_once_settled_a_record_is_found_by_meaning(tmp_path):
    async with open_memory(tmp_path) as memory:
        await memory.learn(*notes())
        assert memory.index.backlog() == 0
        assert await memory.search("dog", limit=1) == [PUPPY]


async def test_a_few_messages_are_found_by_meaning_without_opening_chroma(tmp_path):
    async with open_memory(tmp_path) as memory:
        memory.add(*map(said, (PUPPY, *OTHERS)))
        await until(lambda: not memory.index.backlog())
        assert await memory.search("dog", **BY_VECTOR) == [PUPPY]
        assert not (tmp_path / "chroma").exists()


async def test_a_rolled_back_record_leaves_no_trace(tmp_path):
    async with open_memory(tmp_path) as memory:
        with pytest.raises(RuntimeError), memory.store.transaction():
            memory.add(note(PUPPY))
            raise RuntimeError
        await memory.learn(note(OTHERS[0]))
        assert await memory.search("puppy") == [OTHERS[0]]
        assert not len(memory.index.chunks.keywords.holding("puppy"))


async def test_a_removed_record_never_surfaces(tmp_path):
    async with open_memory(tmp_path) as memory:
        puppy, *_ = await memory.learn(*notes())
        unindexed = note("never indexed")
        memory.store.records.add([unindexed])
        memory.remove(puppy, unindexed)
        assert set(await memory.search("puppy")) == set(OTHERS)
        await memory.index.settle()
        query = await memory.index.embed_query("puppy", 60)
        assert len(memory.index.vectors._chroma.nearest(query.vector, ["note"], 10)[0]) == 2


async def test_a_removed_word_can_be_purged_from_every_file(tmp_path):
    def holders():
        files = (path for path in tmp_path.rglob("*") if path.is_file())
        return {path.name for path in files if b"qzxwvk" in path.read_bytes()}

    async with open_memory(tmp_path) as memory:
        secret, *_ = await memory.learn(note("filler " * 300 + "code qzxwvk"), *notes())
    assert holders() >= {"agent.db", "chroma.sqlite3"}
    async with open_memory(tmp_path) as memory:
        memory.remove(secret)
        memory.index.chunks.keywords.purge()
        await memory.index.discard_chroma()
        await memory.index.settle()
        assert await memory.search("dog", **BY_VECTOR) == [PUPPY]
    assert not holders()


async def test_a_cleanly_closed_folder_is_reused(tmp_path):
    async with open_memory(tmp_path) as memory:
        await memory.learn(*notes())
    segments = {path.name for path in (tmp_path / "chroma").iterdir()}
    for _ in range(2):
        async with open_memory(tmp_path) as memory:
            await memory.index.settle()
            assert await memory.search("dog", **BY_VECTOR) == [PUPPY]
    assert segments <= {path.name for path in (tmp_path / "chroma").iterdir()}


@pytest.mark.parametrize("harm", [delete, scramble, truncate])
async def test_a_folder_harmed_while_closed_is_rebuilt_unprompted(tmp_path, harm):
    async with open_memory(tmp_path) as memory:
        await memory.learn(*notes())
    harm(tmp_path / "chroma")
    async with open_memory(tmp_path) as memory:
        await until(lambda: memory.index.vectors._chroma.through == 3)
        assert await memory.search("dog", **BY_VECTOR) == [PUPPY]


@pytest.mark.parametrize("harm", [delete, scramble, truncate])
async def test_a_folder_harmed_while_running_is_rebuilt_and_search_carries_on(tmp_path, harm):
    async with open_memory(tmp_path) as memory:
        await memory.learn(*notes())
        await anyio.sleep(0.02)  # file times are coarse
        harm(tmp_path / "chroma")
        assert await memory.search("dog", **BY_VECTOR) == [PUPPY]
        await until(
            lambda: memory.index.vectors._chroma.through and not memory.index.vectors._chroma.lost
        )
        assert (memory.index.vectors._chroma.through, memory.index.problem) == (3, None)


async def test_a_folder_that_was_never_closed_is_not_trusted(tmp_path):
    async with open_memory(tmp_path / "live") as memory:
        await memory.learn(*notes())
        (tmp_path / "crashed").mkdir()
        shutil.copytree(tmp_path / "live/chroma", tmp_path / "crashed/chroma")
        copy = memory.store.database.connect()
        copy.execute("VACUUM INTO ?", [str(tmp_path / "crashed/agent.db")])
        copy.close()
    scramble(tmp_path / "crashed/chroma")
    async with open_memory(tmp_path / "crashed") as memory:
        await until(lambda: memory.index.vectors._chroma.through == 3)
        assert await memory.search("dog", **BY_VECTOR) == [PUPPY]


@pytest.mark.parametrize(("name", "dimension"), [("other", 384), ("other", 128), ("altered", 128)])
async def test_a_changed_embedder_reindexes_everything(tmp_path, name, dimension):
    async with open_memory(tmp_path, Altered()) as memory:
        await memory.learn(*notes())
    async with open_memory(tmp_path, Altered(name, dimension)) as memory:
        assert (await memory.search("puppy"))[0] == PUPPY
        await memory.index.settle()
        assert memory.index.vectors.state().embedder == name
        assert [len(v) for v in memory.index.vectors.get([1, 2, 3]).values()] == [dimension] * 3
        assert await memory.search("dog", **BY_VECTOR) == [PUPPY]


async def test_a_mistyped_embedder_costs_no_vectors(tmp_path):
    async with open_memory(tmp_path, Altered()) as memory:
        await memory.learn(*notes())
    async with open_memory(tmp_path, Altered("typo", down=True)) as memory:
        await until(lambda: memory.index.problem)
    async with open_memory(tmp_path, Altered(), running=False) as memory:
        assert memory.index.backlog() == 0


async def test_in_an_outage_keywords_answer_and_the_embedder_is_left_alone(tmp_path):
    embedder = Altered()
    async with open_memory(tmp_path, embedder) as memory:
        await memory.learn(note(OTHERS[0]))
        embedder.down, embedder.calls = True, 0
        with pytest.raises(LucyError, match="down"):
            await memory.learn(note(PUPPY))
        for _ in range(30):
            memory.add(note(OTHERS[1]))
            assert await memory.recall("Which shelter was the puppy from?") == [PUPPY]
        assert embedder.calls < 10
        assert "down" in memory.index.problem
        embedder.down = False
        await memory.index.settle()
        assert memory.index.problem is None
        assert await memory.search("dog", **BY_VECTOR) == [PUPPY]
