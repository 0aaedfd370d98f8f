"""Import speed, search time and disk use as a memory grows to a million messages.

python -m tests.benchmarks.scale DATA
"""

import json
import random
import re
import statistics
import sys
import time
from datetime import UTC, datetime, timedelta
from itertools import islice

import anyio
import numpy as np

from lucy.memory.search.tokens import content_tokens
from lucy.model.embeddings.value import unit
from tests.benchmarks import harness
from tests.support.searching import open_memory, real_embedder, said

IMPORTED, FILLED = 10_000, (100_000, 1_000_000)
QUERIES = 200
BATCH = 2000


def made_up(sentences, speakers, start, stop, chance):
    """Short messages of two real sentences, in threads of twenty, four hours apart."""
    for number in range(start, stop):
        when = datetime(2022, 1, 1, tzinfo=UTC) + timedelta(hours=number // 20 * 4)
        yield number, when, chance.sample(sentences, 2), chance.choice(speakers)


def write_transcript(path, *recipe):
    with path.open("w", encoding="utf-8") as file:
        for number, when, parts, speaker in made_up(*recipe):
            line = {"id": number, "thread": number // 20, "time": when.isoformat()}
            print(json.dumps(line | {"text": " ".join(parts), "speaker": speaker}), file=file)


async def fill(folder, sentences, speakers, *recipe):
    """Embedding a million messages takes an hour. So each sentence and each name is embedded
    once, and a message gets the sum of its parts' vectors, and all of their tokens."""
    texts = [*sentences, *speakers]
    embeddings = dict(zip(texts, await real_embedder().embed(texts), strict=True))
    tokens = {text: content_tokens(text, one) for text, one in embeddings.items()}
    messages = made_up(sentences, speakers, *recipe)
    async with open_memory(folder, running=False) as memory:
        vectors = memory.index.vectors
        while batch := list(islice(messages, BATCH)):
            records = [
                said(" ".join(parts), speaker, time=when, thread=str(number // 20))
                for number, when, parts, speaker in batch
            ]
            memory.add(*records)
            parts = {r.id: [one[3], *one[2]] for r, one in zip(records, batch, strict=True)}
            vectors.add(
                (
                    chunk.id,
                    unit(sum(embeddings[part].vector for part in parts[chunk.record_id])),
                    np.concatenate([tokens[part] for part in parts[chunk.record_id]]),
                )
                for chunk in memory.index.chunks.after(vectors.last(), 2 * BATCH)
            )


def time_searches(home, size, queries):
    with harness.serving(home, **harness.NO_MODEL) as client:
        client.call("import", items=[])  # answers once the index has caught up
        seconds = []
        for query in queries[:1] + queries:
            began = time.perf_counter()
            client.search(query)
            seconds.append(time.perf_counter() - began)
    first, *seconds = seconds
    disk = sum(p.stat().st_size for p in (home / "agents").rglob("*") if p.is_file())
    print(
        f"{size:,} messages: search p50 {1000 * statistics.median(seconds):.1f} ms, "
        f"p95 {1000 * statistics.quantiles(seconds, n=20)[-1]:.1f} ms, "
        f"the first after a start {first:.1f} s, {disk / size:.0f} bytes a message",
        flush=True,
    )


def ingredients(folder, chance):
    data = harness.conversations(folder)
    messages = [message for _, path, _ in data for message in harness.read_lines(path)]
    sentences = sorted({s for m in messages for s in re.split(r"(?<=[.!?]) ", m["text"])})
    speakers = sorted({message["speaker"] for message in messages})
    queries = chance.sample([q["question"] for *_, asked in data for q in asked], QUERIES)
    return sentences, speakers, queries


def main(folder):
    chance = random.Random(1)
    sentences, speakers, queries = ingredients(folder, chance)
    with harness.scratch_home() as home:
        write_transcript(past := home / "past.jsonl", sentences, speakers, 0, IMPORTED, chance)
        with harness.serving(home, **harness.NO_MODEL) as client:
            began = time.perf_counter()
            harness.lucy_import(client, past)
            print(f"import: {IMPORTED / (time.perf_counter() - began):.0f} messages a second")
        time_searches(home, IMPORTED, queries)
        for start, stop in zip((IMPORTED, *FILLED), FILLED, strict=False):
            anyio.run(fill, home / "agents" / "main", sentences, speakers, start, stop, chance)
            time_searches(home, stop, queries)


if __name__ == "__main__":
    main(sys.argv[1])
