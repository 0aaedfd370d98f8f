"""Import speed, search time and disk use as a memory grows to 100,000 messages.

python -m tests.benchmarks.scale DATA
"""

import json
import random
import re
import statistics
import sys
import time
from datetime import UTC, datetime, timedelta

from tests.benchmarks import harness

SIZES = (10_000, 100_000)
QUERIES = 200


def write_transcript(path, sentences, speakers, start, stop, chance):
    """Short messages of one or two real sentences, in threads of twenty, an hour apart."""
    with path.open("w", encoding="utf-8") as file:
        for number in range(start, stop):
            said = datetime(2022, 1, 1, tzinfo=UTC) + timedelta(hours=number // 20 * 4)
            text = " ".join(chance.sample(sentences, 2))
            line = {"id": number, "thread": number // 20, "time": said.isoformat(), "text": text}
            print(json.dumps(line | {"speaker": chance.choice(speakers)}), file=file)


def main(folder):
    chance = random.Random(1)
    data = harness.conversations(folder)
    messages = [message for _, path, _ in data for message in harness.read_lines(path)]
    sentences = sorted({s for m in messages for s in re.split(r"(?<=[.!?]) ", m["text"])})
    speakers = sorted({message["speaker"] for message in messages})
    queries = chance.sample([q["question"] for *_, asked in data for q in asked], QUERIES)
    with (
        harness.scratch_home() as home,
        harness.scratch_home() as scratch,
        harness.serving(home, **harness.NO_MODEL) as client,
    ):
        for start, stop in zip((0, *SIZES), SIZES, strict=False):
            write_transcript(scratch / "part.jsonl", sentences, speakers, start, stop, chance)
            began = time.perf_counter()
            harness.lucy_import(client, scratch / "part.jsonl")
            rate = (stop - start) / (time.perf_counter() - began)
            seconds = []
            for query in queries:
                began = time.perf_counter()
                client.search(query)
                seconds.append(time.perf_counter() - began)
            disk = sum(p.stat().st_size for p in (home / "agents").rglob("*") if p.is_file())
            print(
                f"{stop:,} messages: import {rate:.0f}/s, search p50 "
                f"{1000 * statistics.median(seconds):.1f} ms, "
                f"p95 {1000 * statistics.quantiles(seconds, n=20)[-1]:.1f} ms, "
                f"{disk / stop:.0f} bytes a message",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1])
