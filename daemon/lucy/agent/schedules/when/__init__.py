"""When a wake-up happens, as people and models write it."""

from lucy.agent.schedules.when.describing import describe
from lucy.agent.schedules.when.finding import find_when
from lucy.agent.schedules.when.reading import When, next_after, read_when

__all__ = ["When", "describe", "find_when", "next_after", "read_when"]
