"""Comparing a watched page with the last look at it."""

import re
from collections.abc import Sequence

from lucy.agent.guided.tasks.trail import Step

MOST_PAGES = 20
_PAGES = re.compile(r"page 1 of (\d+)")


def further_pages(firsts: Sequence[Step]) -> list[dict[str, object]]:
    return [
        {"url": first.arguments["url"], "page": page}
        for first in firsts
        if (found := _PAGES.search(first.result.partition("\n")[0]))
        for page in range(2, min(int(found[1]), MOST_PAGES) + 1)
    ]


def looks(steps: Sequence[Step]) -> list[list[Step]]:
    """The reads between one wait and the next, oldest first."""
    grouped: list[list[Step]] = [[]]
    for step in steps:
        if step.ends_an_item:
            grouped.append([])
        elif step.tool == "read_url":
            grouped[-1].append(step)
    return [look for look in grouped if look]


def lines_of(look: Sequence[Step]) -> list[str]:
    """Without the notes that frame each page."""
    return [line for step in look for line in step.result.split("\n")[1:-1] if line.strip()]


def missing_from(others: Sequence[str], lines: Sequence[str]) -> list[str]:
    known = set(others)
    return [line for line in lines if line not in known]
