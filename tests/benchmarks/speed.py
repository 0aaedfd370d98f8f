"""A turn, a start and an idle daemon, each beside bare litellm; and the event loop's longest stall.

python -m tests.benchmarks.speed DATA
"""

import asyncio
import compileall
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
from pathlib import Path
from statistics import mean, median

import httpx

import lucy
from lucy.model.litellm_compat import OFFLINE
from lucy.service.daemon import SLIM_EVERY
from tests.benchmarks import harness
from tests.benchmarks.chatter import Chatter, Meter
from tests.benchmarks.instant import instant_provider
from tests.benchmarks.scale import write_transcript

MOST_TURN, MOST_START, MOST_IDLE_MEGABYTES = 3.5, 1.5, 350
SMALL, LARGE = 1_000, 10_000
WARM_UP, TURNS = 200, 200  # the first fill the window
STARTS = REBUILDS = 3
IDLE_SECONDS = 20
SPEAKERS = ["Caroline", "Melanie", "John", "Maria", "Tim", "James", "Evan", "Sam"]
# They share no keyword, so only the embedder can recall the one for the other.
NOTE, QUESTION = "My dentist is called Okonkwo.", "Which doctor looks after my teeth?"
PING = b'{"jsonrpc": "2.0", "id": 1, "method": "agents.list"}\n'
IMPORT = "import os, litellm; print(open('/proc/self/statm').read(), flush=True); os._exit(0)"


def serving(home, url):
    model = {"NAME": "openai/instant", "API_BASE": url, "API_KEY": "none"}
    variables = {f"LUCY_MODEL__{key}": value for key, value in model.items()}
    return harness.serving(home, LUCY_BUDGET__TOKENS_PER_DAY="off", **variables)


@contextmanager
def stopwatch(milliseconds):
    began = time.perf_counter()
    yield
    milliseconds.append(1000 * (time.perf_counter() - began))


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


def last_request(url):
    with httpx.Client(trust_env=False, verify=False) as provider:
        return provider.get(f"{url}/last").json()


async def turns_and_calls(client, url, questions):
    """Each turn is followed by its own request, as a bare call with no streaming."""
    os.environ.update(OFFLINE)
    import litellm

    turns, calls = [], []
    route = {"model": "openai/instant", "api_base": url, "api_key": "none"}
    for question in questions:
        with stopwatch(turns):
            client.send(question)
        request = last_request(url) | route
        del request["stream"], request["stream_options"]
        await asyncio.sleep(0.05)  # or the bare call would compete with the daemon's indexing
        with stopwatch(calls):
            await litellm.acompletion(**request)
        await asyncio.sleep(0.02)  # litellm finishes its bookkeeping after a call
    return turns, calls


def time_turns(client, url, questions, label):
    for question in questions[-WARM_UP:]:
        client.send(question)
    turns, calls = asyncio.run(turns_and_calls(client, url, questions[:TURNS]))
    ratio = median(turns) / median(calls)
    print(
        f"{label}: a turn {median(turns):.1f} ms (mean {mean(turns):.1f}); "
        f"bare and unstreamed {median(calls):.1f} ms, so {ratio:.2f} times",
        flush=True,
    )
    return ratio


def import_litellm(milliseconds):
    """In a fresh interpreter. Returns the megabytes that it then holds."""
    with stopwatch(milliseconds):
        said = subprocess.check_output([sys.executable, "-c", IMPORT], env=os.environ | OFFLINE)
    return int(said.split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def time_starts(homes, url, label, imports):
    """From `lucy serve` to the first reply. Each start follows a bare import of litellm."""
    ready, replies, statuses, bare = [], [], [], []
    for home in homes:
        home.mkdir(exist_ok=True)
        has_note = (home / "agents").exists()
        imports.append(import_litellm(bare))
        began = time.perf_counter()
        with serving(home, url) as client:
            ready.append(time.perf_counter() - began)
            client.send(QUESTION)
            replies.append(time.perf_counter() - began)
            assert not has_note or NOTE in json.dumps(last_request(url)), "nothing was recalled"
            env = os.environ | {"LUCY_SOCKET": str(client.socket)}
            with stopwatch(statuses):
                command = [sys.executable, "-m", "lucy", "status"]
                subprocess.run(command, env=env, check=True, capture_output=True)
    ratio = 1000 * median(replies) / median(bare)
    print(
        f"{label}: first reply {median(replies):.2f} s after the start; importing litellm "
        f"{median(bare) / 1000:.2f} s, so {ratio:.2f} times; "
        f"ready in {median(ready):.2f} s; lucy status {median(statuses):.0f} ms",
        flush=True,
    )
    return ratio


def time_rebuilds(home, url):
    with serving(home, url) as client:
        client.send("Hello.")
        with watching_for_stalls(client, f"rebuilding Chroma {REBUILDS} times"):
            for _ in range(REBUILDS):
                shutil.rmtree(home / "agents" / "main" / "chroma", ignore_errors=True)
                client.search("anything")  # finds it gone
                client.call("import", items=[])  # answers once the index has caught up


def measure_idling(meter, bare_megabytes):
    before = meter.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    share = 100 * (meter.cpu_seconds() - before) / IDLE_SECONDS
    megabytes = meter.megabytes()
    print(
        f"idle: {megabytes:.0f} MB, {share:.2f}% of a core; litellm alone {bare_megabytes:.0f} MB"
    )
    return megabytes


def main(folder):
    compileall.compile_dir(Path(lucy.__file__).parent, quiet=1)  # as an installer does
    chance, sentences, imports = random.Random(1), Chatter(folder).sentences, []
    questions = [q["question"] for *_, asked in harness.conversations(folder) for q in asked]
    chance.shuffle(questions)
    with instant_provider(sentences) as url, harness.scratch_home() as scratch:

        @contextmanager
        def remembering(size):
            (home := scratch / str(size)).mkdir()
            write_transcript(past := scratch / "past.jsonl", sentences, SPEAKERS, 0, size, chance)
            with serving(home, url) as client:
                client.send(NOTE)
                with watching_for_stalls(client, f"importing {size:,}"):
                    harness.lucy_import(client, past)
                yield client, time_turns(client, url, questions, f"{size:,} messages")

        with remembering(LARGE) as (client, turn):
            client.call("http.open")
            meter, idle_at = Meter(client), time.monotonic() + 2 * SLIM_EVERY + 15
            print(f"at work: {meter.megabytes():.0f} MB", flush=True)
            # While that daemon comes to rest, the rest is measured on others.
            time.sleep(1)
            copy, own = scratch / "copy", shutil.ignore_patterns("lucy.*", "chroma")
            shutil.copytree(scratch / str(LARGE), copy, ignore=own)
            time_rebuilds(copy, url)
            empty = [scratch / f"empty-{number}" for number in range(STARTS)]
            start = max(
                time_starts([copy] * STARTS, url, f"{LARGE:,} messages", imports),
                time_starts(empty, url, "an empty home", imports),
            )
            with remembering(SMALL):
                pass
            time.sleep(max(0, idle_at - time.monotonic()))
            idle = measure_idling(meter, median(imports))
    if turn > MOST_TURN or start > MOST_START or idle > MOST_IDLE_MEGABYTES:
        sys.exit(f"FAILED: over {MOST_TURN} times, {MOST_START} times or {MOST_IDLE_MEGABYTES} MB")


if __name__ == "__main__":
    main(sys.argv[1])
