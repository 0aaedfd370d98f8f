"""The calls that successes share, and where each of their arguments comes from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import count
from typing import ClassVar

from lucy.agent.values import as_text, holds
from lucy.learning.routines.values import pattern_for
from lucy.memory.search.time_words import NUMBER
from lucy.store.rows import Episode, Step


@dataclass(frozen=True)
class Given:
    """It comes from the task, or from what was known before the routine began."""

    name: str
    origin: ClassVar = "given"


@dataclass(frozen=True)
class Found:
    """It is in the result of an earlier call. Without a pattern, no rule picks it out."""

    call: int
    pattern: str | None
    origin: ClassVar = "found"


@dataclass(frozen=True)
class Fixed:
    value: object
    origin: ClassVar = "fixed"


@dataclass(frozen=True)
class Unknown:
    """It differs, and the agent worked it out somehow."""

    origin: ClassVar = "unknown"


Source = Given | Found | Fixed | Unknown


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Source]


@dataclass(frozen=True)
class Trace:
    """The calls of one success, cut around those that it shares with others."""

    episode: Episode
    before: list[Step]
    steps: list[Step]
    after: list[Step]

    @classmethod
    def of(cls, episode: Episode) -> "Trace":
        return cls(episode, [], worked(episode), [])

    @property
    def known(self) -> str:
        return "\n".join([self.episode.task, *(step["result"] for step in self.before)])


@dataclass(frozen=True)
class Routine:
    traces: Sequence[Trace]
    calls: list[Call]
    given: dict[str, list[object]]  # each parameter's value in each trace

    @property
    def tools(self) -> list[str]:
        return [call.tool for call in self.calls]


def worked(episode: Episode) -> list[Step]:
    return [step for step in episode.steps if not step["failed"]]


def tools_of(episode: Episode) -> list[str]:
    return [step["tool"] for step in worked(episode)]


def shared(one: Episode, other: Episode) -> tuple[Trace, Trace]:
    """Their longest common run of calls, or all of them if only the order differs."""
    ours, theirs = worked(one), worked(other)
    if sorted(tools_of(one)) == sorted(tools_of(other)):
        left = {tool: [step for step in theirs if step["tool"] == tool] for tool in tools_of(one)}
        return Trace.of(one), Trace(other, [], [left[step["tool"]].pop(0) for step in ours], [])
    a, b, size = SequenceMatcher(None, tools_of(one), tools_of(other), False).find_longest_match()
    return (
        Trace(one, ours[:a], ours[a : a + size], ours[a + size :]),
        Trace(other, theirs[:b], theirs[b : b + size], theirs[b + size :]),
    )


def routine_of(traces: Sequence[Trace]) -> Routine:
    """The traces must call the same tools in the same order."""
    routine = Routine(traces, [], {})
    for steps in zip(*(trace.steps for trace in traces), strict=True):
        names = dict.fromkeys(name for step in steps for name in step["arguments"])
        arguments = {
            name: _source(routine, name, [step["arguments"].get(name) for step in steps])
            for name in names
        }
        routine.calls.append(Call(steps[0]["tool"], arguments))
    return routine


def _source(routine: Routine, name: str, values: list[object]) -> Source:
    """A result often repeats what the task said, so the task is looked at first."""
    pairs = list(zip(routine.traces, values, strict=True))
    is_asked = [holds(trace.known, value) for trace, value in pairs]
    if not all(is_asked) and (found := list(_findings(routine, values))):
        return next((one for one in found if one.pattern), found[0])
    if not any(is_asked) and all(value == values[0] for value in values):
        return Fixed(values[0])
    if not all(_could_be_told(trace, len(routine.calls), value) for trace, value in pairs):
        return Unknown()
    known = next((key for key, given in routine.given.items() if given == values), None)
    names = (name if number == 1 else f"{name}_{number}" for number in count(1))
    known = known or next(one for one in names if one not in routine.given)
    routine.given[known] = values
    return Given(known)


def _findings(routine: Routine, values: list[object]) -> Iterator[Found]:
    for at in range(len(routine.calls)):
        results = [trace.steps[at]["result"] for trace in routine.traces]
        if all(map(holds, results, values)):
            yield Found(at, pattern_for(results, values))


def _could_be_told(trace: Trace, at: int, value: object) -> bool:
    """From the task alone, as "FR" can from "France". A caller would make up anything else."""
    if value is None or holds(trace.known, value):
        return value is not None
    results = "\n".join(step["result"] for step in trace.steps[:at])
    words = [word for word in re.findall(r"\w+", as_text(value)) if not holds(trace.known, word)]
    if any(holds(results, word) for word in words):
        return False
    is_spelled = re.search(rf"(?i)\b{NUMBER}", trace.known)
    return isinstance(value, bool | str | list | dict) or bool(is_spelled)
