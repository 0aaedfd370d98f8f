"""When a wake-up happens, as people and models write it.

Words are respelled (spelling), cut into phrases, and sorted into clauses. From those come one
moment (once) or a way of repeating (repeating), out of days, hours and zones. Rules expand a
repeat, and describing says it back in words that read as the same schedule.
"""

from lucy.agent.schedules.when.describing import describe, describe_moment, describe_repeat
from lucy.agent.schedules.when.doubts import AmbiguousTimeError, UnclearTimeError
from lucy.agent.schedules.when.finding import find_when
from lucy.agent.schedules.when.reading import next_due, read_when
from lucy.agent.schedules.when.rules import Rule, When, next_after

__all__ = [
    "AmbiguousTimeError",
    "Rule",
    "UnclearTimeError",
    "When",
    "describe",
    "describe_moment",
    "describe_repeat",
    "find_when",
    "next_after",
    "next_due",
    "read_when",
]
