"""1,000 agents in one daemon in under 1.5 GB; then 100 at once, with a model that takes a second.

python -m tests.benchmarks.crowd DATA [AGENTS [SECONDS]]
"""

import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from lucy import Client
from tests.benchmarks import harness
from tests.benchmarks.chatter import Chatter, Meter, complaints, talking

MOST_MEGABYTES = 1500


def introduce(client, chatter):
    """A note in the archive opens Chroma, which is most of what an open agent weighs."""
    assert client.send(chatter.line())
    client.call("memory.add", text=chatter.line())
    assert client.send(chatter.line())


def talk(client, chatter, deadline):
    seconds = []
    while (began := time.monotonic()) < deadline:
        assert client.send(chatter.line()), "a turn ended with no reply"
        seconds.append(time.monotonic() - began)
    return seconds


def after_a_second(answer):
    return lambda request: time.sleep(1) or answer(request)


def main(folder, agents=1000, duration=60):
    chatter, size = Chatter(folder), int(agents) // 10
    with harness.scratch_home() as home, talking(home, chatter) as (owner, provider):
        meter = Meter(owner)
        clients = [Client(owner.socket, f"agent-{number}") for number in range(size * 10)]
        for first in range(0, len(clients), size):
            cpu = meter.cpu_seconds()
            with ThreadPoolExecutor(4) as threads:
                list(threads.map(introduce, clients[first : first + size], [chatter] * size))
            each = 1000 * (meter.cpu_seconds() - cpu) / size
            print(
                f"{first + size:>5,} agents: RSS {meter.megabytes():.0f} MB, {each:.0f} ms each",
                flush=True,
            )

        provider.default, provider.aside = map(after_a_second, (chatter.answer, chatter.aside))
        cpu, deadline = meter.cpu_seconds(), time.monotonic() + int(duration)
        with ThreadPoolExecutor(size) as threads:
            talks = list(threads.map(lambda one: talk(one, chatter, deadline), clients[::10]))
        counts, seconds = [len(one) for one in talks], [s for one in talks for s in one]
        peak, warnings = meter.megabytes("VmHWM"), complaints(home)
        print(
            f"{size} at once for {duration} s: {len(seconds):,} turns, {min(counts)} to "
            f"{max(counts)} each; median {statistics.median(seconds):.2f} s, longest "
            f"{max(seconds):.2f} s; CPU {1000 * (meter.cpu_seconds() - cpu) / len(seconds):.0f} ms "
            f"a turn\npeak RSS {peak:.0f} MB; {len(warnings)} warnings",
            *warnings[:5],
            sep="\n",
        )
    if peak > MOST_MEGABYTES or warnings or min(counts) < statistics.median(counts) / 2:
        sys.exit("FAILED: too large, a warning, or an agent with under half the usual turns")


if __name__ == "__main__":
    main(*sys.argv[1:])
