"""The embedded model's speed: replies, a restart, Ctrl-C, and tokens a second.

python -m tests.benchmarks.engine [OTHER_PYTHON]

OTHER_PYTHON is the interpreter of another installation of Lucy, whose replies are timed as well.
"""

import statistics
import sys
import threading
import time
from contextlib import suppress

import httpx
import numpy as np
import xllamacpp

from lucy import Client, LucyError
from lucy.model.embedded.child import server_parameters
from lucy.model.embedded.weights import find_weights
from lucy.settings.schema import EmbeddedSettings
from tests.benchmarks import harness
from tests.benchmarks.conversation import CHATTER, TOPICS

SETTINGS = {
    "LUCY_HEARTBEAT__EVERY": "off",
    "LUCY_BACKGROUND__FACTS": "false",
    "LUCY_BACKGROUND__IDLE_AFTER": "200ms",
}
MESSAGES = [
    "Hello there, how are you today?",
    "My neighbour is called Odile, and she keeps bees.",
    "Please remember that the meter is behind the shed.",
    "What is the longest river in Europe?",
    "Remind me in three hours to water the seedlings.",
    "Who is my neighbour?",
    "I had a long day, and the bus was late again.",
    "Where is the meter?",
    "Thanks, that helps.",
]
PASTE = " ".join(CHATTER[0].format(topic) for topic in TOPICS)


def timed(action, *arguments):
    started = time.monotonic()
    action(*arguments)
    return time.monotonic() - started


def replies(python):
    with harness.scratch_home() as home:
        with harness.serving(home, python, **SETTINGS) as client:
            client.call("subscribe")  # as chat does, so that the daemon loads and warms the model
            warm = []
            for message in MESSAGES:
                harness.wait_until_idle(client)
                warm.append(timed(client.send, message))
        started = time.monotonic()
        with harness.serving(home, python, **SETTINGS) as client:
            client.send("Good evening. Any tips for a quiet night in?")
            first, model = time.monotonic() - started, client.status()["model"]["name"]
            freed = seconds_to_stop(client) if python == sys.executable else None
    print(f"{model}: median warm reply {statistics.median(warm):.1f} s, worst {max(warm):.1f} s")
    print(f"  from `lucy serve` to the first reply {first:.1f} s", flush=True)
    if freed:
        print(f"  Ctrl-C: the turn ends after {freed[0]:.1f} s, the next reply {freed[1]:.1f} s")


def seconds_to_stop(client):
    """A turn is cancelled while the model reads a long message."""

    def send():
        with suppress(LucyError), Client(client.socket) as other:
            other.send(PASTE)

    harness.wait_until_idle(client)
    (sender := threading.Thread(target=send)).start()
    time.sleep(4)
    started = time.monotonic()
    client.call("cancel")
    sender.join()
    ended = time.monotonic() - started
    client.send("Who is my neighbour?")
    return ended, time.monotonic() - started


def tokens_a_second():
    settings = EmbeddedSettings()
    weights = find_weights(settings, lambda _: None)
    order = {"key": "key", "slots": 1, "window": 3072}
    server = xllamacpp.Server(server_parameters(weights, settings, order))
    timings = httpx.post(
        f"{server.listening_address}/completion",
        json={"prompt": PASTE[:1200], "n_predict": 64, "ignore_eos": True},
        headers={"Authorization": "Bearer key"},
        timeout=600,
        trust_env=False,
    ).json()["timings"]
    print(f"reads {timings['prompt_per_second']:.1f} tokens a second")
    print(f"writes {timings['predicted_per_second']:.1f}, at most {most_written(weights):.1f}")


def most_written(weights):
    """Writing a token reads every weight once, so the speed of memory is its ceiling."""
    matrix = np.ones((weights.stat().st_size // 4 // 4096, 4096), np.float32)
    return 1 / min(timed(matrix.dot, matrix[0]) for _ in range(10))


if __name__ == "__main__":
    for python in (sys.executable, *sys.argv[1:]):
        replies(python)
    tokens_a_second()
