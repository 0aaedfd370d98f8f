"""Durations as people write them: "10s", "15m", "1h30m", "2 days"."""

import re
from datetime import timedelta

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_PART = r"(\d{1,9}(?:\.\d+)?) *(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?) *"  # noqa: E501
_LONGEST = timedelta(days=36500)


def parse_duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    text = str(value).strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError('expected a duration with a unit, such as "10s", "15m", "2h" or "1d"')
    seconds = sum(
        float(number) * _SECONDS[unit if unit == "ms" else unit[0]]
        for number, unit in re.findall(_PART, text)
    )
    if not 0 < seconds <= _LONGEST.total_seconds():
        raise ValueError("expected a duration above zero and under 100 years")
    return timedelta(seconds=seconds)
