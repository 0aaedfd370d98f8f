"""Token F1 of the configured model's answers.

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
    results = []
    with harness.scratch_home() as home, harness.serving(home, **SETTINGS) as daemon:
        for name, transcript, _ in data:
            harness.lucy_import(Client(daemon.socket, name), transcript)
        for name, question in sample:
            answer = ask_afresh(Client(daemon.socket, name), question["question"])
            results.append(scores(answer, question["answer"]))
            print(f"{question['question']} [{question['answer']}] {answer}", flush=True)
        model = daemon.status()["model"]["name"]
    f1, found = zip(*results, strict=True)
    margin = 1.96 * statistics.stdev(f1) / len(f1) ** 0.5
    print(f"{model}: F1 {statistics.mean(f1):.3f} ± {margin:.3f}")
    print(f"answer tokens found {statistics.mean(found):.3f}")


if __name__ == "__main__":
    main()
