"""Notices when a memory is no longer all in English. A stray phrase is not enough."""

from collections import deque

from lucy.memory.search.languages import Language, language_of
from lucy.store.sqlite.chunks import Chunk, Chunks
from lucy.store.vectors.stored import StoredVectors

PAGE = 32  # chunks read at a time, on the event loop
# So many sentences, which are also this share of what people said or asked lately.
FEWEST, SHARE = 3, 0.1
SENTENCE = 3  # words
CHUNKS_LATELY, QUERIES_LATELY = 200, 30


class Survey:
    def __init__(self, chunks: Chunks, vectors: StoredVectors) -> None:
        self._chunks, self._vectors = chunks, vectors
        self._asked: deque[tuple[int, bool]] = deque(maxlen=QUERIES_LATELY)

    def next_page(self) -> list[Chunk]:
        return self._chunks.after(self._vectors.state().surveyed, PAGE)

    def read(self, page: list[Chunk]) -> None:
        """Marks the chunks that are not in English, and the memory if they are many."""
        marked = [chunk.id for chunk in page if language_of(chunk.text).english is False]
        self._chunks.mark_non_english(marked, through=page[-1].id)
        if marked and not self._vectors.state().multilingual:
            lately = self._chunks.said_by_people(page[-1].id, CHUNKS_LATELY)
            sentences = sum(c.non_english and _is_foreign(language_of(c.text)) for c in lately)
            if sentences >= max(FEWEST, SHARE * len(lately)):
                self._chunks.mark_multilingual()

    def often_asked_in(self, language: Language, query: str) -> bool:
        """Notes the query, and says whether it is one of several that are not in English."""
        if (asked := (hash(query), _is_foreign(language))) not in self._asked:
            self._asked.append(asked)
        return asked[1] and sum(foreign for _, foreign in self._asked) >= FEWEST


def _is_foreign(language: Language) -> bool:
    return language.english is False and language.length >= SENTENCE
