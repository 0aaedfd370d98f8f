"""A turn against a bare litellm call; starting; idling; and the longest stall of the event loop.

python -m tests.benchmarks.speed DATA
"""

import asyncio
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from statistics import mean, median

import httpx

from lucy.model.litellm_compat import load_litellm
from lucy.service.daemon import SLIM_EVERY
from tests.benchmarks import harness
from tests.benchmarks.chatter import Chatter, Meter
from tests.benchmarks.instant import instant_provider
from tests.benchmarks.scale import write_transcript

SIZES = (1_000, 10_000)
WARM_UP, TURNS = 200, 300  # the first fill the window
IDLE_SECONDS = 60
REBUILDS = 10  # the longest stall varies with the disk's slowest sync
PING = b'{"jsonrpc": "2.0", "id": 1, "method": "agents.list"}\n'


def settings(url):
    model = {"NAME": "openai/instant", "API_BASE": url, "API_KEY": "none"}
    return {f"LUCY_MODEL__{key}": value for key, value in model.items()}


@contextmanager
def stopwatch(milliseconds):
    began = time.perf_counter()
    yield
    milliseconds.append(1000 * (time.perf_counter() - began))


async def turns_and_calls(client, url, questions, count):
    """Each turn is followed by its own request, made bare: as it was, then without streaming."""
    litellm, turns, streamed, whole = await load_litellm(), [], [], []
    route = {"model": "openai/instant", "api_base": url, "api_key": "none"}
    with httpx.Client(base_url=url, trust_env=False) as provider:
        for question in questions[:count]:
            with stopwatch(turns):
                client.send(question)
            request = provider.get("/last").json() | route
            await asyncio.sleep(0.05)  # or the bare call would compete with the daemon's indexing
            with stopwatch(streamed):
                async for _ in await litellm.acompletion(**request):
                    pass
            await asyncio.sleep(0.02)  # litellm finishes its bookkeeping after a call
            del request["stream"], request["stream_options"]
            with stopwatch(whole):
                await litellm.acompletion(**request)
            await asyncio.sleep(0.02)
    return turns, streamed, whole


def time_turns(client, url, questions, label):
    for question in questions[-WARM_UP:]:
        client.send(question)
    turns, streamed, whole = asyncio.run(turns_and_calls(client, url, questions, TURNS))
    print(
        f"{label}: a turn {median(turns):.1f} ms (mean {mean(turns):.1f}); "
        f"bare {median(streamed):.1f} ms, so {median(turns) / median(streamed):.2f} times; "
        f"not streamed {median(whole):.1f} ms, so {median(turns) / median(whole):.2f} times",
        flush=True,
    )
    return median(turns)


@contextmanager
def watching_for_stalls(client, label):
    """A trivial request every 2 ms, from outside, so a stall of any cause shows as its delay."""
    delays, finished = [], threading.Event()

    def ping():
        with socket.socket(socket.AF_UNIX) as line, line.makefile("rb") as answers:
            line.connect(str(client.socket))
            while not finished.wait(0.002):
                with stopwatch(delays):
                    line.sendall(PING)
                    assert "result" in json.loads(answers.readline())

    (pinger := threading.Thread(target=ping)).start()
    try:
        yield
    finally:
        finished.set()
        pinger.join()
    longest = ", ".join(f"{delay:.0f}" for delay in sorted(delays)[:-4:-1])
    print(f"{label}: the longest of {len(delays):,} delays were {longest} ms", flush=True)


def time_start(home, url):
    starts, statuses = [], []
    env = os.environ | settings(url) | {"LUCY_HOME": str(home)}
    for _ in range(5):
        began = time.perf_counter()
        with harness.serving(home, **settings(url)) as client:
            starts.append(time.perf_counter() - began)
            client.send("Are you there?")
            first_reply = time.perf_counter() - began
            for _ in range(3):
                with stopwatch(statuses):
                    command = [sys.executable, "-m", "lucy", "status"]
                    subprocess.run(command, env=env, check=True, capture_output=True)
    print(
        f"ready in {median(starts):.2f} s, first reply at {first_reply:.1f} s; "
        f"lucy status {median(statuses):.0f} ms",
        flush=True,
    )


def time_rebuild(home, url):
    with harness.serving(home, **settings(url)) as client:
        client.send("Hello.")
        with watching_for_stalls(client, "rebuilding Chroma"):
            shutil.rmtree(home / "agents" / "main" / "chroma")
            client.search("anything")  # finds it gone
            client.call("import", items=[])  # answers once the index has caught up


def measure_idling(client):
    meter = Meter(client)
    print(f"at work: {meter.megabytes():.0f} MB")
    time.sleep(2 * SLIM_EVERY + 5)
    harness.wait_until_idle(client)
    before = meter.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    share = 100 * (meter.cpu_seconds() - before) / IDLE_SECONDS
    print(f"idle: {meter.megabytes():.0f} MB, {share:.2f}% of a core", flush=True)


def main(folder):
    chance, sentences, medians = random.Random(1), Chatter(folder).sentences, []
    questions = [q["question"] for *_, asked in harness.conversations(folder) for q in asked]
    chance.shuffle(questions)
    speakers = ["Caroline", "Melanie", "John", "Maria", "Tim", "James", "Evan", "Sam"]
    with instant_provider(sentences) as url, harness.scratch_home() as scratch:
        for size in SIZES:
            (home := scratch / str(size)).mkdir()
            write_transcript(scratch / "past.jsonl", sentences, speakers, 0, size, chance)
            with harness.serving(home, **settings(url)) as client:
                client.send("Hello.")
                with watching_for_stalls(client, f"importing {size:,}"):
                    harness.lucy_import(client, scratch / "past.jsonl")
                medians.append(time_turns(client, url, questions, f"{size:,} messages"))
                if size == SIZES[-1]:
                    print(f"that is {medians[-1] / medians[0]:.2f} times the smaller memory's turn")
                    client.call("http.open")
                    measure_idling(client)
        time_start(home, url)
        for _ in range(REBUILDS):
            time_rebuild(home, url)


if __name__ == "__main__":
    main(sys.argv[1])
