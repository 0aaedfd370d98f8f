"""What is left of an agent's own skills once a text, and some turns, are forgotten."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import groupby

from lucy.memory.forgetting.needle import Needle
from lucy.store.tables import SkillVersion


@dataclass
class SkillPlan:
    histories: dict[str, list[SkillVersion]] = field(default_factory=dict)  # those that change
    lines: set[str] = field(default_factory=set)  # that the turns wrote


def plan_skills(
    versions: list[SkillVersion],
    needle: Needle | None,
    turns: Collection[int],
    whole: Collection[str],
) -> SkillPlan:
    """A version from one of the turns goes, and the lines that it added leave the later ones."""
    plan = SkillPlan()
    for name, group in groupby(versions, lambda version: version.name):
        history, kept = list(group), []
        written: set[str] = set()
        earlier: set[str] = set()
        for version in history:
            texts = [version.description, version.body, *version.files.values(), *version.files]
            lines = {line for text in texts for line in text.split("\n") if line.strip()}
            if version.event_id in turns:
                written |= lines - earlier
            elif (left := _struck(version, needle, written)).description.strip():
                kept.append(left)
            earlier = lines
        if name in whole or (needle and needle(name)):
            kept = []
        if [one.model_dump() for one in kept] != [one.model_dump() for one in history]:
            plan.histories[name] = kept
        plan.lines |= written
    return plan


def _struck(version: SkillVersion, needle: Needle | None, written: set[str]) -> SkillVersion:
    def strike(text: str) -> str:
        kept = "\n".join(line for line in text.split("\n") if line not in written)
        return needle.strike(kept) if needle else kept

    left = SkillVersion(**version.model_dump())
    left.description, left.body = strike(version.description), strike(version.body)
    left.files = {path: strike(text) for path, text in left.files.items() if strike(path) == path}
    return left
