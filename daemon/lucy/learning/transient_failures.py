"""Keeping a transient failure, such as a timeout, from being learned as a rule."""

import re

from lucy.store.rows import Episode, Step

_TRANSIENT = re.compile(
    r"time[ds]? ?out|no result after|was interrupted|temporar|unavailable|unreachable|overloaded"
    r"|try again|retry|rate.?limit|too many requests|connection|\bis down\b|\b(?:429|50[0234])\b",
    re.IGNORECASE,
)


def without_transient_failures(episode: Episode) -> Episode | None:
    """A copy without the transient failures, or None if they are why the task failed."""
    steps = episode.steps
    kept = [step for at, step in enumerate(steps) if not _was_transient(step, steps[at + 1 :])]
    if len(kept) < len(steps) and episode.verdict == "failure" and not _has_remarks(episode):
        return None
    return episode.with_steps(kept)


def disproves(later: Episode, failed: Episode) -> bool:
    """Whether a call that failed in one episode worked in the later, with no new tool before it."""
    for at, step in enumerate(failed.steps):
        if step["failed"]:
            before = {one["tool"] for one in failed.steps[:at]}
            for other in later.steps:
                if _same(step, other) and not other["failed"]:
                    return True
                if other["tool"] not in before:
                    break
    return False


def _was_transient(step: Step, following: list[Step]) -> bool:
    """A failure is transient if its text says so, or if the same call then worked."""
    if not step["failed"]:
        return False
    for other in following:
        if not _same(step, other):
            break
        if not other["failed"]:
            return True
    return bool(_TRANSIENT.search(step["result"]))


def _has_remarks(episode: Episode) -> bool:
    return episode.judge == "owner" and bool(episode.note)


def _same(one: Step, other: Step) -> bool:
    return (one["tool"], one["arguments"]) == (other["tool"], other["arguments"])
