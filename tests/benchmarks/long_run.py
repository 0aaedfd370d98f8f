"""Thousands of turns through the socket, in a small window, against the strict provider.

python -m tests.benchmarks.long_run [--turns 5000] [--window 4096]
"""

import argparse
import itertools
import json
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import anyio

from lucy.home import Home
from lucy.logs import configure_logging
from tests.support import strict
from tests.support.daemon import environment, running
from tests.support.provider import Provider, call

FIRST = "The spare key to the boathouse is under the blue flowerpot."
QUESTION = "Where is the spare key to the boathouse?"
WORDS = (
    "garden train letter winter coffee project sister market river budget ticket window recipe "
    "meeting doctor music holiday bridge paint friend walked bought forgot planned liked moved "
    "quiet early green broken heavy new the a my with before after and near 42 café 東京"
)


class Chatter:
    """Both sides of a conversation: mostly short, now and then long, rarely enormous."""

    def __init__(self, seed):
        self._random = random.Random(seed)

    def prose(self, words):
        return " ".join(self._random.choices(WORDS.split(), k=words)) + "."

    def message(self):
        (most,) = self._random.choices([30, 200, 4000], [90, 9, 1])
        return self.prose(self._random.randint(most // 6, most))

    def answer(self, request):
        after_result = request.messages[-1]["role"] == "tool"
        if self._random.random() < (0.15 if after_result else 0.25):
            return [self._call() for _ in range(self._random.choice([1, 1, 1, 3]))]
        return self.prose(self._random.randint(5, 50))

    def _call(self):
        return self._random.choice(
            [
                call("core_memory_append", name="human", content=self.prose(6)),
                call("archive_lines", name="human", start=1, end=2),
                call("archival_memory_insert", content=self.prose(25)),
                call("archival_memory_search", query=self.prose(3)),
                call("conversation_search", query=self.prose(3)),
                call("retrieve_message", position=-self._random.randint(1, 40)),
                call("send_message", message=self.prose(15)),
            ]
        )


def shared_prefix(before, after):
    """The share of a request's tokens in whole messages that begin the one before it too."""
    if before.body.get("tools") != after.body.get("tools"):
        return 0
    pairs = zip(before.messages, after.messages, strict=False)
    same = [old for old, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)]
    return strict.prompt_tokens(after.body | {"messages": same}) / strict.prompt_tokens(after.body)


async def long_run(lucy, provider, turns):
    chatter = Chatter(seed=1)
    await lucy.send(FIRST)
    provider.default = chatter.answer
    provider.aside = lambda _: chatter.prose(120)
    seconds = []
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        for turn in range(2, turns):
            started = time.perf_counter()
            await wire.call("send", text=chatter.message())
            seconds.append(time.perf_counter() - started)
            if turn % 500 == 0:
                print(f"{turn} turns", file=sys.stderr)
    provider.script("Under the flowerpot.")
    await lucy.send(QUESTION)
    shares = [shared_prefix(*pair) for pair in itertools.pairwise(provider.turns)]
    tenth = len(seconds) // 10
    return {
        "turns": turns,
        "requests": len(provider.requests),
        "refusals": len(provider.refusals),
        "largest_prompt": max(strict.prompt_tokens(request.body) for request in provider.requests),
        "first_message_found": FIRST in await lucy.search(QUESTION),
        "first_message_recalled": FIRST in provider.turns[-1].last,
        "median_shared_prefix": round(statistics.median(shares), 3),
        "compactions": sum(event["action"] == "evicted" for event in wire.heard("activity")),
        "median_turn_ms": {
            "all": _median_ms(seconds),
            "first_tenth": _median_ms(seconds[:tenth]),
            "last_tenth": _median_ms(seconds[-tenth:]),
        },
    }


def _median_ms(seconds):
    return round(1000 * statistics.median(seconds))


async def main(turns, window):
    configure_logging("warning")
    with Provider(window) as provider, tempfile.TemporaryDirectory(dir="/tmp") as folder:
        home = Home(Path(folder))
        for name in [name for name in os.environ if name.startswith("LUCY_")]:
            del os.environ[name]
        os.environ.update(environment(home, provider), LUCY_BUDGET__TOKENS_PER_DAY="off")
        async with running(home) as lucy:
            print(json.dumps(await long_run(lucy, provider, turns), indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=5000)
    parser.add_argument("--window", type=int, default=4096)
    arguments = parser.parse_args()
    anyio.run(main, arguments.turns, arguments.window)
