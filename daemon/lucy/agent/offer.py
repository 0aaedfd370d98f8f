"""Which tools and skills the model is shown.

The head of the context lists them all while they fit their share. Past that it stays as it is, so
that caches keep hitting, and the most relevant are shown beside each event instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from lucy.agent.layout import Layout
from lucy.memory.skills import Skill
from lucy.model.messages import SPEAK, ToolSpec
from lucy.model.tokens import clip, count
from lucy.toolbox.permissions import matches
from lucy.toolbox.toolbox import USE
from lucy.toolbox.usable import Usable

SHORT = 50  # tokens of a description, where there is no room for all of it

MOST_LISTED = 100  # beside the core tools; OpenAI refuses a request with over 128


@dataclass(frozen=True, kw_only=True)
class Offer:
    tools: Sequence[ToolSpec]
    index: str = ""  # of skills, after the instructions
    cost: int = 0  # beyond the layout's fixed tokens
    optional_tools: Sequence[Usable] = ()  # all but those that are always listed
    skills: Sequence[Skill] = ()
    unlisted_tools: Sequence[Usable] = ()
    unlisted_skills: Sequence[Skill] = ()
    hinted: Sequence[ToolSpec] = ()  # not in the head, yet to be called by name
    likely_skill: str | None = None  # which the daemon opens for a guided model

    def hinting(self, tools: Sequence[ToolSpec], layout: Layout) -> "Offer":
        """A guided model can call only what its schema names."""
        if not tools:
            return self
        cost = layout.dialect.tools_cost([*self.tools, *tools]) - layout.tools_cost
        return replace(self, hinted=tools, cost=cost + count(self.index))


@lru_cache(maxsize=64)
def standing_offer(
    layout: Layout, tools: tuple[Usable, ...], skills: tuple[Skill, ...], always: tuple[str, ...]
) -> Offer:
    """`tools` are those that are not denied."""
    if layout.guided:  # its choices stand in for the memory tools
        tools = tuple(tool for tool in tools if tool.origin != "memory")
    core = [tool for tool in tools if tool.showing == "always"]
    others = [t for t in tools if t.showing != "with_others" and t not in core]
    favoured = [tool for tool in others if matches(tool.name, always)]
    wanted = [tool for tool in others if tool.showing == "if_room" or tool in favoured]
    fitting = (
        some
        for some in (wanted, favoured)
        if len(some) <= MOST_LISTED and _cost(layout, some) <= layout.tool_share
    )
    listed = next(fitting, [])
    index, unlisted_skills = _index(layout, skills)

    finders = {"skill_view"} if skills else set()
    if unlisted_skills:
        finders.add("skill_search")
    if listed is not wanted or (len(listed) < len(others) and not layout.guided):
        finders |= {"tool_search", USE}
    head = [tool.spec for tool in (*core, *(t for t in tools if t.name in finders), *listed)]
    if layout.guided:
        head = [*layout.tools, *head]
    elif not any(spec.name == SPEAK for spec in head):  # a request needs at least one tool
        head += [spec for spec in layout.tools if spec.name == SPEAK]
    return Offer(
        tools=head,
        index=index,
        cost=layout.dialect.tools_cost(head) - layout.tools_cost + count(index),
        optional_tools=others,
        skills=skills,
        unlisted_tools=[tool for tool in others if tool not in listed],
        unlisted_skills=unlisted_skills,
    )


def skill_line(layout: Layout, skill: Skill, *, short: bool = True) -> str:
    description = " ".join(skill.description.split())
    shown = clip(description, SHORT) if short else description
    return layout.prompts("offers/skill", name=skill.name, description=shown)


def _cost(layout: Layout, tools: Sequence[Usable]) -> int:
    specs = [*layout.tools, *(tool.spec for tool in tools)]
    return layout.dialect.tools_cost(specs) - layout.tools_cost


def _index(layout: Layout, skills: Sequence[Skill]) -> tuple[str, list[Skill]]:
    """The index, and the skills that it leaves out."""
    pinned = [skill for skill in skills if skill.pinned]
    for some, short in ((skills, False), (skills, True), (pinned, True)):
        room, lines = layout.skill_share, []
        for skill in some:
            line = skill_line(layout, skill, short=short)
            if (room := room - count(line) - 1) < 0:
                break
            lines.append(line)
        if len(lines) == len(some):
            break
    listed = set(some[: len(lines)])
    unlisted = [skill for skill in skills if skill not in listed]
    index = layout.prompts("offers/index", lines=lines, more=len(unlisted) > 0) if skills else ""
    return index, unlisted
