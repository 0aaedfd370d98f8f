from datetime import timedelta

import pytest

from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.chunks import Chunks, Piece
from tests.support.searching import NOW, note, said


@pytest.fixture
def sessions(tmp_path):
    store = AgentStore(tmp_path)
    chunks = Chunks(store.database)

    def sessions(*records):
        store.records.add(records)
        for _ in range(2):
            chunks.add((record, [Piece(record.text, True)]) for record in records)
        return [(chunk.session, chunk.position) for chunk in chunks.after(0, 100)]

    yield sessions
    store.close()


def test_a_long_pause_starts_a_new_session(sessions):
    later = NOW + timedelta(days=1)
    assert sessions(said("a"), said("b"), said("c", time=later)) == [(1, 0), (1, 1), (3, 0)]


def test_interleaved_threads_and_notes_keep_apart(sessions):
    records = said("a", thread=None), said("b"), note("c"), said("d", thread=None), said("e")
    assert sessions(*records) == [(1, 0), (2, 0), (3, 0), (1, 1), (2, 1)]
