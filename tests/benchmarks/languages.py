"""How often the right text is among the first three hits, in each language and across them.

python -m tests.benchmarks.languages XQUAD

XQUAD has LANGUAGE.jsonl and LANGUAGE.questions.jsonl, with the same lines in every language.
The talk is in languages.toml.
"""

import re
import sqlite3
import sys
import tomllib
from contextlib import asynccontextmanager
from itertools import pairwise
from pathlib import Path
from statistics import mean

import anyio

from lucy.model.embeddings import make_embedder
from lucy.settings.schema import EmbeddingSettings
from lucy.store.sqlite.folding import UNSPACED
from tests.benchmarks import harness
from tests.support.searching import open_memory, said

TALK = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def bm25(texts):
    """Over stemmed words, or over pairs of letters where there are no spaces."""

    def words(text):
        parts = re.findall(rf"([{UNSPACED}]+)|([^\W{UNSPACED}]+)", text.lower())
        return [w for run, word in parts for w in [*map("".join, pairwise(run)), word] if w]

    index = sqlite3.connect(":memory:")
    index.execute("CREATE VIRTUAL TABLE t USING fts5 (words, tokenize = porter)")
    rows = ((row, " ".join(words(text))) for row, text in enumerate(texts))
    index.executemany("INSERT INTO t (rowid, words) VALUES (?, ?)", rows)

    async def search(question, limit):
        query = "SELECT rowid FROM t WHERE t MATCH ? ORDER BY rank LIMIT ?"
        wanted = " OR ".join(f'"{word}"' for word in words(question))
        return [texts[row] for (row,) in index.execute(query, [wanted, limit])]

    return search


@asynccontextmanager
async def told(texts, embedder):
    """A memory of one conversation."""
    with harness.scratch_home() as folder:
        async with open_memory(folder, embedder) as memory:
            await memory.learn(*map(said, texts))
            yield memory


async def found(search, questions, texts, **options):
    """For each question, whether its text was found."""
    return [t in await search(q, **options) for q, t in zip(questions, texts, strict=True)]


async def xquad(folder, embedders):
    data = {}
    for name, path, questions in harness.conversations(folder):
        texts = {line["id"]: line["text"] for line in harness.read_lines(path)}
        data[name] = [(q["question"], texts[q["evidence"][0]]) for q in questions]
    in_english = [question for question, _ in data["en"]]
    print("| XQuAD | Ranking | Asked in | Top three | Even questions | Odd questions |")

    def show(name, method, asked_in, hits):
        shares = " | ".join(f"{mean(part):.3f}" for part in (hits, hits[::2], hits[1::2]))
        print(f"| {name} | {method} | {asked_in} | {shares} |", flush=True)

    for name, pairs in data.items():
        questions, texts = zip(*pairs, strict=True)
        show(name, "BM25", name, await found(bm25(texts), questions, texts, limit=3))
        for method, embedder in embedders.items():
            async with told(texts, embedder) as memory:
                show(name, method, name, await found(memory.search, questions, texts, limit=3))
                if name != "en" and embedder.multilingual:
                    show(name, method, "en", await found(memory.search, in_english, texts, limit=3))


async def talk(embedders):
    print("| Talk | Ranking | First hit | Recalled | Recalled from English | Needless recalls |")
    in_english = [question for _, question in TALK["en"]["told"]]
    for name, lines in TALK.items():
        texts, questions = zip(*lines["told"], strict=True)
        print(
            f"| {name} | BM25 | {mean(await found(bm25(texts), questions, texts, limit=1)):.2f} |"
        )
        for method, embedder in embedders.items():
            async with told([*texts, *lines["small_talk"]], embedder) as memory:
                hits = [
                    await found(memory.search, questions, texts, limit=1),
                    await found(memory.recall, questions, texts),
                    await found(memory.recall, in_english, texts),
                    [bool(await memory.recall(t)) for t in lines["other"] + lines["small_talk"]],
                ]
            print(f"| {name} | {method} |", " | ".join(f"{mean(h):.2f}" for h in hits), "|")


async def main(folder):
    embedders = {
        method: make_embedder(settings, lambda _: None, None)
        for method, settings in {
            "default": EmbeddingSettings(),
            "English embedder": EmbeddingSettings(multilingual="off"),
        }.items()
    }
    await talk(embedders)
    await xquad(folder, embedders)


if __name__ == "__main__":
    anyio.run(main, sys.argv[1])
