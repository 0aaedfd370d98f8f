"""Keeping a small model from copying a worked example where it does not apply."""

import re
from collections.abc import Collection, Sequence

from lucy.agent.guided import choices
from lucy.store.rows import Lesson, Step

_FORBIDS = re.compile(
    r"(?i)\W*(?:(?:please|no|actually|but|and|ok)\W+)*"
    r"(?:don['\u2019]?t(?! forget)|do not(?! forget)|never|no need|hold off|wait (?:with|before))\b"
)
_INQUIRES = re.compile(
    r"(?i)\W*(?:wh\w+|how|is|are|was|were|did|does|has|should)\b(?:[^.!?]|\.\w)*\?\s*$"
)
_OF_ONESELF = re.compile(r"(?i)\b(?:i|my|we|our)\b")
_WANTS = re.compile(
    r"(?i)\b(?:please|need|needs|want|wants|would like|can you|could you|have to|must|so)\b"
    r"|[.,;:] \w"  # a second clause
)
_NO_JOB = {one.name for one in (*choices.TELLING, choices.PERSONAL)}


def may_order(message: str, example: str, intents: Sequence[str]) -> bool:
    """Whether the message could ask for the job that the example's task did.

    It cannot if it forbids it, only asks about it, or is one remark on the speaker's own life.
    """
    if any(form.match(message) and not form.match(example) for form in (_FORBIDS, _INQUIRES)):
        return False
    is_remark = _OF_ONESELF.search(message) and not _WANTS.search(message)
    is_question = message.rstrip().endswith("?")
    return is_question or not (is_remark and intents and set(intents) <= _NO_JOB)


def out_of_turn(example: Lesson, message: str, made: Collection[str], others: set[str]) -> set[str]:
    """The tools to withhold. Until it is through the example, it would stray to the `others`."""
    steps = example.details["steps"]
    own = {step["tool"] for step in steps}
    strays = set() if own <= set(made) else others - own
    return strays | not_yet(steps, example.task, message, made)


def not_yet(example: Sequence[Step], task: str, message: str, made: Collection[str]) -> set[str]:
    """The example's tools that take a value from a call which this turn has yet to make.

    Offered one, the model would copy the example's id. A message may bring such an id itself.
    """
    waiting = set()
    for at, step in enumerate(example):
        for value in map(str, step["arguments"].values()):
            sources = {one["tool"] for one in example[:at] if value in one["result"]}
            form = re.sub(r"\d+", r"\\d+", re.escape(value))
            is_found = sources and value.lower() not in task.lower() and len(value) > 1
            if is_found and not (sources & {*made, step["tool"]} or re.search(form, message, re.I)):
                waiting.add(step["tool"])
    return waiting
