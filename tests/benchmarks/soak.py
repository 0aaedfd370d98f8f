"""One agent, 50,000 turns: the last tenth must be within 15% of the second, in RSS and in time.

python -m tests.benchmarks.soak DATA [TURNS]
"""

import statistics
import sys
import time

from tests.benchmarks import harness
from tests.benchmarks.chatter import Chatter, Meter, complaints, talking

MOST_GROWTH = 0.15


def tenth(client, chatter, meter, turns):
    seconds, sizes, cpu = [], [], meter.cpu_seconds()
    for _ in range(turns):
        text, began = chatter.line(), time.perf_counter()
        assert client.send(text), "a turn ended with no reply"
        seconds.append(time.perf_counter() - began)
        sizes.append(meter.megabytes())
    return {
        "median ms": 1000 * statistics.median(seconds),
        "mean ms": 1000 * statistics.mean(seconds),
        "p99 ms": 1000 * statistics.quantiles(seconds, n=100)[-1],
        "CPU ms": 1000 * (meter.cpu_seconds() - cpu) / turns,
        "RSS MB": statistics.median(sizes),
    }


def main(folder, turns=50_000):
    chatter, size, tenths = Chatter(folder), int(turns) // 10, []
    with harness.scratch_home() as home, talking(home, chatter) as (client, _):
        meter = Meter(client)
        for number in range(1, 11):
            tenths.append(tenth(client, chatter, meter, size))
            figures = ", ".join(f"{name} {value:.1f}" for name, value in tenths[-1].items())
            print(f"{number * size:>6,} turns: {figures}", flush=True)
        print(", ".join(f"{count:,} {name}" for name, count in chatter.calls.items()))
        print(f"peak RSS {meter.megabytes('VmHWM'):.0f} MB; {len(complaints(home))} warnings")
    growth = {name: tenths[9][name] / tenths[1][name] - 1 for name in tenths[0]}
    print("last tenth over second:", ", ".join(f"{n} {g:+.1%}" for n, g in growth.items()))
    if max(growth["median ms"], growth["RSS MB"]) > MOST_GROWTH:
        sys.exit(f"FAILED: more than {MOST_GROWTH:.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
