"""Whether reminder wordings fall due at the right times. It needs no model.

python -m tests.benchmarks.wordings tuning|frozen|blind|ambiguous

Each wording is read alone, as a tool call or a command gives it, and then inside a request, as
guided mode finds it with no help from the model. Tune on the first half only.
"""

import argparse
import tomllib
from collections import Counter
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from lucy.agent.guided.reminders import time_asked
from lucy.agent.schedules.when import AmbiguousTimeError, UnclearTimeError, next_after, read_when
from lucy.clock import living_in, local_zone

ENDLESS = 100
REQUESTS = ("Remind me {} to water the ferns.", "Could you remind me to ring Ana {}")


def cases(name):
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))["case"]


def firings(when):
    """Each follows from the one before, as it does in the daemon."""
    times = [when.due]
    while len(times) < ENDLESS and (due := next_after(replace(when, due=times[-1]), times[-1])):
        times.append(due)
    return [f"{time.astimezone():%F %R}" for time in times]


def judge(case, request=None):
    """ "right", "wrong" or "refused", and what came of it."""
    with living_in(case["zone"]):
        now, words = datetime.fromisoformat(case["now"]).replace(tzinfo=local_zone()), case["words"]
        try:
            if request and not (words := time_asked(request.format(words), "", "", now)):
                return "refused", "no time was found"
            times = firings(read_when(words, None, now))
        except UnclearTimeError as doubt:
            named = "choices" in case and all(one in str(doubt) for one in case["choices"])
            return "right" if named and isinstance(doubt, AmbiguousTimeError) else "refused", doubt
    due = case.get("due", [])
    is_right = due and times[: len(due)] == due and len(times) == case.get("times", ENDLESS)
    return "right" if is_right else "wrong", f"{times[:3]}, {len(times)} in all"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    chosen = cases(parser.parse_args().file)
    for request in (None, *REQUESTS):
        verdicts = Counter()
        for case in chosen:
            verdict, outcome = judge(case, request)
            verdicts[verdict] += 1
            if verdict != "right":
                print(f"  {verdict}: {case['words']}: {outcome}")
        counts = ", ".join(f"{verdicts[one]} {one}" for one in ("right", "refused", "wrong"))
        print(f"{request or 'Alone'}: {counts}")


if __name__ == "__main__":
    main()
