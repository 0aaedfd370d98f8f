"""Token F1 of the configured model's answers, with automatic recall on and off.

python -m tests.benchmarks.answers DATA [--questions 60]
"""

import argparse
import random
import re
import statistics
from collections import Counter

from lucy import Client
from tests.benchmarks import harness

SETTINGS = {
    "LUCY_HEARTBEAT__EVERY": "off",
    "LUCY_BACKGROUND__FACTS": "false",
    "LUCY_AGENTS__MAX_STEPS": "4",
}


def tokens(text):
    return Counter(w for w in re.findall(r"\w+", text.lower()) if w not in ("a", "an", "the"))


def scores(answer, truth):
    """F1, and the share of the true answer's tokens that were given."""
    given, wanted = tokens(answer), tokens(str(truth))
    shared = (given & wanted).total()
    return 2 * shared / (given.total() + wanted.total()), shared / wanted.total()


def ask_afresh(client, question):
    """Forgetting the question takes its whole turn away, so each is asked of the same memory."""
    answer = " ".join(client.send(question))
    client.call("forget", text=question, erase=True)
    client.call("import", items=[])  # answers once the index is whole again
    return answer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--questions", type=int, default=60)
    options = parser.parse_args()
    data = harness.conversations(options.data)
    asked = [(name, question) for name, _, questions in data for question in questions]
    sample = sorted(random.Random(1).sample(asked, options.questions), key=lambda pair: pair[0])
    results = {}
    with harness.scratch_home() as home:
        for recall in ("true", "false"):
            with harness.serving(home, LUCY_MEMORY__AUTO_RECALL=recall, **SETTINGS) as daemon:
                model = daemon.status()["model"]["name"]
                for name, transcript, _ in data:
                    harness.lucy_import(Client(daemon.socket, name), transcript)
                results[recall] = []
                for name, question in sample:
                    answer = ask_afresh(Client(daemon.socket, name), question["question"])
                    results[recall].append(scores(answer, question["answer"]))
                    print(f"{question['question']} [{question['answer']}] {answer}", flush=True)
    for recall, pairs in results.items():
        f1, found = map(statistics.mean, zip(*pairs, strict=True))
        print(f"{model}, auto_recall={recall}: F1 {f1:.3f}, answer tokens found {found:.3f}")
    gains = [on[0] - off[0] for on, off in zip(*results.values(), strict=True)]
    margin = 1.96 * statistics.stdev(gains) / len(gains) ** 0.5
    print(f"paired gain in F1: {statistics.mean(gains):.3f} ± {margin:.3f}")


if __name__ == "__main__":
    main()
