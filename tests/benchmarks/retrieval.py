"""Recall@10: the share of each question's evidence messages among the first ten hits.

python -m tests.benchmarks.retrieval DATA
"""

import re
import sqlite3
import statistics
import sys
from collections import defaultdict
from dataclasses import replace

import anyio
import numpy as np

from lucy import Client
from lucy.clock import system_clock
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.search import recall, search
from lucy.memory.search.english import STOP_WORDS
from lucy.memory.search.query import clean, read_query
from lucy.memory.search.reach import reach_for
from lucy.memory.search.weights import Weights
from lucy.model.embeddings.local import LocalEmbedder
from lucy.settings.schema import EmbeddingSettings
from lucy.store.sqlite.agent import AgentStore
from tests.benchmarks import harness

GROUPS = {
    "keywords": ["exact", "keywords"],
    "vectors": ["vector", "feedback", "new_item"],
    "token vectors": ["meaning", "related", "phrasing"],
    "neighbours": ["previous", "answer", "follow_up", "reaction", "nearby", "prompted"],
    "session": ["passage", "passage_best", "new_subject", "opening"],
    "speaker": ["speaker", "role"],
    "dates": ["date", "soon_after", "recent"],
    "wording": ["question", "echo", "personal", "tells_when", "names"],
    "the kind of answer": ["name_wanted", "amount_wanted"],
}


def bm25(messages):
    index = sqlite3.connect(":memory:")
    index.execute("CREATE VIRTUAL TABLE m USING fts5 (id UNINDEXED, text, tokenize = porter)")
    index.executemany("INSERT INTO m VALUES (?, ?)", [(m["id"], _spoken(m)) for m in messages])

    def top(question):
        terms = [f'"{w}"' for w in re.findall(r"\w+", question.lower()) if w not in STOP_WORDS]
        query = "SELECT id FROM m WHERE m MATCH ? ORDER BY rank LIMIT 10"
        return [id for (id,) in index.execute(query, [" OR ".join(terms)])]

    return top


def _spoken(message):
    return f"{message['speaker']}: {message['text']}"


async def other_rankings(memory, embedder, messages, questions):
    """The baselines over every message, then Lucy's own variants, from the same import."""
    by_keyword = bm25(messages)
    vectors = np.stack([e.vector for e in await embedder.embed([_spoken(m) for m in messages])])
    now = system_clock()
    for question in questions:
        text = question["question"]
        (query,) = await embedder.embed([text], query=True)
        yield question, "BM25 alone", by_keyword(text)
        nearest = np.argsort(-(vectors @ query.vector))[:10]
        yield question, "vectors alone", [messages[row]["id"] for row in nearest]
        read = read_query(clean(text), now, ())
        hits = await recall(memory.index, text, now=now, reach=reach_for(read), exclude=())
        yield question, "automatic recall, all of it", [hit.record.source_id for hit in hits]
        for group, signals in GROUPS.items():
            weights = replace(Weights(), **dict.fromkeys(signals, 0.0))
            weights = weights.for_a_list() if read.asks_many else weights
            hits = await search(memory.index, text, now=now, weights=weights)
            yield question, f"without {group}", [hit.record.source_id for hit in hits]


async def main(folder):
    data = harness.conversations(folder)
    shares = defaultdict(lambda: defaultdict(list))

    def score(name, question, method, found):
        evidence = set(question["evidence"])
        for column in ("all", question["kind"], name):
            shares[method][column].append(len(evidence & set(found)) / len(evidence))

    with harness.scratch_home() as home:
        with harness.serving(home, **harness.NO_MODEL) as daemon:
            for name, transcript, questions in data:
                client = Client(daemon.socket, name)
                harness.lucy_import(client, transcript)
                for question in questions:
                    hits = client.search(question["question"])
                    score(name, question, "search", [hit["source_id"] for hit in hits])
        embedder = LocalEmbedder(EmbeddingSettings().local, lambda _: None)
        for name, transcript, questions in data:
            memory = AgentMemory(AgentStore(home / "agents" / name), embedder, system_clock)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(memory.index.run)
                await memory.index.settle()
                messages = harness.read_lines(transcript)
                async for found in other_rankings(memory, embedder, messages, questions):
                    score(name, *found)
                tasks.cancel_scope.cancel()
            await memory.aclose()

    columns = sorted(shares["search"], key=lambda c: (c != "all", c in [d[0] for d in data], c))
    print("| |", " | ".join(f"{c} ({len(shares['search'][c])})" for c in columns), "|")
    for method, row in shares.items():
        print(f"| {method} |", " | ".join(f"{statistics.mean(row[c]):.3f}" for c in columns), "|")


if __name__ == "__main__":
    anyio.run(main, sys.argv[1])
