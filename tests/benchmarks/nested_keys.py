"""MemGPT's nested key-value task: 140 UUID pairs in the archive, where a value may be a key.

python -m tests.benchmarks.nested_keys [--trials 3]
"""

import argparse
import random
import re
import uuid

from tests.benchmarks import harness
from tests.benchmarks.answers import SETTINGS, ask_afresh

PAIRS = 140
DEPTHS = range(5)
QUESTION = (
    "Search the archive for the value of key {}. If that value is also a key, look it up in turn, "
    "until you reach a value that is not a key. Answer with that last value."
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=3, choices=range(1, 10))
    trials = parser.parse_args().trials
    chance = random.Random(1)

    def chain(depth):
        return [str(uuid.UUID(int=chance.getrandbits(128), version=4)) for _ in range(depth + 2)]

    chains = [chain(depth) for depth in DEPTHS for _ in range(trials)]
    pairs = [pair for links in chains for pair in zip(links, links[1:], strict=False)]  # noqa: RUF007
    pairs += [chain(0) for _ in range(PAIRS - len(pairs))]
    chance.shuffle(pairs)
    settings = SETTINGS | {"LUCY_AGENTS__MAX_STEPS": "8"}
    with harness.scratch_home() as home, harness.serving(home, **settings) as client:
        for key, value in pairs:
            client.call("memory.add", text=f"Key {key} has value {value}")
        client.call("import", items=[])
        right = dict.fromkeys(DEPTHS, 0)
        for links in chains:
            answer = ask_afresh(client, QUESTION.format(links[0]))
            right[len(links) - 2] += re.findall(r"[0-9a-f-]{36}", answer)[-1:] == links[-1:]
            print(f"depth {len(links) - 2} [{links[-1]}] {answer}", flush=True)
        model = client.status()["model"]["name"]
    print(model, ", ".join(f"depth {depth}: {n} of {trials}" for depth, n in right.items()))


if __name__ == "__main__":
    main()
