"""Whether the configured model, asked in a sentence, sets what the wording alone would.

python -m tests.benchmarks.wordings.guided
"""

import itertools
from datetime import datetime, timedelta

from lucy import LucyError
from tests.benchmarks import harness
from tests.benchmarks.everyday.__main__ import SETTINGS, morning_zone
from tests.benchmarks.wordings.__main__ import cases

REQUESTS = (
    "Remind me {} to water the ferns.",
    "can you remind me to take my tablets {}",
    "{}, nudge me about the rent",
    "set a reminder to ring Ana {} please",
)


def take(client):
    found = client.call("schedule.list")["schedules"]
    for one in found:
        client.call("schedule.cancel", id=one["id"])
    return found


def agree(wanted, got):
    """An interval is counted from when it was set, so its times differ by the turn's length."""
    apart = datetime.fromisoformat(got["due"]) - datetime.fromisoformat(wanted["due"])
    repeats = {(one["repeats"] or "").rpartition(" at ")[0] for one in (wanted, got)}
    is_same = len(repeats) == 1 if apart else wanted["repeats"] == got["repeats"]
    return is_same and abs(apart) < timedelta(minutes=2)


def main():
    settings, right, asked = SETTINGS | {"LUCY_USER__ZONE": morning_zone().key}, 0, 0
    with harness.scratch_home() as home, harness.serving(home, **settings) as client:
        client.call("subscribe")
        for case, request in zip(cases("tuning")[::2], itertools.cycle(REQUESTS)):
            try:
                wanted = client.call("schedule.add", when=case["words"], text="Wanted.")
            except LucyError:  # its date has passed
                continue
            take(client)
            reply = client.send(said := request.format(case["words"]))
            is_right = [agree(wanted, got) for got in take(client)] == [True]
            right, asked = right + is_right, asked + 1
            print(f"{'right' if is_right else 'WRONG'}: {said}\n  {' '.join(reply)}", flush=True)
    print(f"{right} of {asked}")


if __name__ == "__main__":
    main()
