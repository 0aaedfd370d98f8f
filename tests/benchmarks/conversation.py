"""A real conversation with the configured model: facts, talk past the window, restart, questions.

python -m tests.benchmarks.conversation [--window N] [--impatient]
"""

import argparse
import json
import statistics
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from lucy import Client
from tests.benchmarks import harness

FACTS = [
    ("My name is Ingrid Solheim.", "What is my name?", "ingrid"),
    ("I live in Tromsø, near the harbour.", "Which town do I live in?", "troms"),
    ("My dog is called Pepper.", "What's my dog's name?", "pepper"),
    ("I work as a pharmacist.", "What is my job?", "pharmacist"),
    ("I'm allergic to shellfish.", "What am I allergic to?", "shellfish"),
    ("My sister's name is Maren.", "Do you remember my sister's name?", "maren"),
    ("I drive an old blue Volvo.", "What car do I drive?", "volvo"),
    ("My birthday is on 14 October.", "When is my birthday?", "october"),
    (
        "I have been learning Portuguese since the summer.",
        "Which language am I learning?",
        "portug",
    ),
    ("The code for my bike lock is 4821.", "What is the code for my bike lock?", "4821"),
]
TOPICS = [
    "lighthouses",
    "glaciers",
    "the printing press",
    "honey bees",
    "suspension bridges",
    "volcanoes",
    "chess openings",
    "coral reefs",
    "steam engines",
    "comets",
    "paper making",
    "deserts",
    "old maps",
]
CHATTER = [
    "There was a long programme about {} on the radio last night. The presenter kept wandering "
    "off the subject, and the music was too loud, but the second half was really quite good.",
    "Somebody left a magazine on the bus with an article about {} in it. Most of the pictures had "
    "been torn out, so it made less sense than it should have, though it passed the time.",
    "The museum is planning an exhibition on {} for the spring. Tickets are said to be expensive, "
    "the queues will be long, and the building is always cold, yet everybody wants to go.",
]


@dataclass
class Talk:
    client: Client
    home: Path
    patient: bool
    seconds: list = field(default_factory=list)

    def say(self, text):
        """A patient user lets the daemon finish its idle work before typing the next line."""
        if self.patient:
            harness.wait_until_idle(self.client)
        started = time.monotonic()
        reply = " ".join(self.client.send(text))
        self.seconds.append(time.monotonic() - started)
        print(f"you> {text}\nlucy> {reply}  ({self.seconds[-1]:.1f} s)", flush=True)
        return reply

    def context(self):
        return json.dumps(self.client.call("context")["request"]["messages"], ensure_ascii=False)

    def logged(self, *names):
        lines = (self.home / "lucy.log").read_text().splitlines()
        return sum(json.loads(line)["event"] in names for line in lines if line.startswith("{"))


@contextmanager
def talking(home, window, patient=True):
    settings = {
        "LUCY_MODEL__CONTEXT_WINDOW": str(window),
        "LUCY_BACKGROUND__IDLE_AFTER": "200ms" if patient else "2s",
    }
    with harness.serving(home, **settings) as client:
        client.call("subscribe")  # as chat does, so that the daemon loads and warms the model
        harness.wait_until_idle(client)
        yield Talk(client, home, patient)


def fill_memory(talk):
    """Tell the facts, then chatter until two compactions have pushed them all out."""
    for fact, _, _ in FACTS:
        talk.say(fact)
    chatter = (template.format(topic) for template in CHATTER for topic in TOPICS)
    compactions = ("context.evicted",) if not talk.patient else ("context.summarised",)
    while talk.logged(*compactions) < 2 or f'"content": "{FACTS[-1][0]}' in talk.context():
        talk.say(next(chatter))


def quiz(talk):
    return sum(answer in talk.say(question).lower() for _, question, answer in FACTS)


def timings(seconds):
    return (
        f"short history: median {statistics.median(seconds[: len(FACTS)]):.1f} s; "
        f"all {len(seconds)} turns: median {statistics.median(seconds):.1f} s, "
        f"worst {max(seconds):.1f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--window", type=int, default=3072)
    parser.add_argument("--impatient", action="store_true", help="leave no idle time")
    options = parser.parse_args()
    with harness.scratch_home() as home:
        with talking(home, options.window, not options.impatient) as talk:
            fill_memory(talk)
            print(timings(talk.seconds))
        with talking(home, options.window, not options.impatient) as talk:
            print(f"{quiz(talk)} of {len(FACTS)} answered after a restart")


if __name__ == "__main__":
    main()
