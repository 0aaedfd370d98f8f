"""What is left of an agent's own skills once a text, and some turns, are forgotten."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from lucy.memory.forgetting.cuts import Redact
from lucy.store.rows import SkillVersion


@dataclass
class SkillPlan:
    histories: dict[str, list[SkillVersion]] = field(default_factory=dict)  # those that change
    lines: set[str] = field(default_factory=set)  # that the turns wrote


def texts_of(version: SkillVersion) -> list[str]:
    return [version.description, version.body, *version.files.values(), *version.files]


def plan_skills(
    versions: list[SkillVersion],
    redact: Callable[[str, str], str],
    turns: Collection[int],
    whole: Collection[str],
) -> SkillPlan:
    """Drops the versions that the turns wrote, and their lines from every later version.

    `redact` takes a skill's name and one of its texts.
    """
    plan = SkillPlan()
    for name, group in groupby(versions, lambda version: version.name):
        history, kept = list(group), []
        written: set[str] = set()
        earlier: set[str] = set()
        for version in history:
            texts = texts_of(version)
            lines = {line for text in texts for line in text.split("\n") if line.strip()}
            if version.event_id in turns:
                written |= lines - earlier
            elif (left := _redacted(version, partial(redact, name), written)).description.strip():
                kept.append(left)
            earlier = lines
        if name in whole:
            kept = []
        if [one.model_dump() for one in kept] != [one.model_dump() for one in history]:
            plan.histories[name] = kept
        plan.lines |= written
    return plan


def _redacted(version: SkillVersion, redact: Redact, written: set[str]) -> SkillVersion:
    def rest(text: str) -> str:
        return redact("\n".join(line for line in text.split("\n") if line not in written))

    left = SkillVersion(**version.model_dump())
    left.description, left.body = rest(version.description), rest(version.body)
    left.files = {path: rest(text) for path, text in left.files.items() if rest(path) == path}
    return left
