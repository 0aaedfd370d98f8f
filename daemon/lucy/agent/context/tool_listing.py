"""Which tools and skills the model is shown.

The head of the context lists them all while they fit their share. Past that it stays as it is, so
that caches keep hitting, and the most relevant are shown beside each event instead.
"""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeVar

from lucy.agent.context.budget import TokenBudget
from lucy.memory.search.catalogue import Catalogue
from lucy.memory.search.query import Query
from lucy.memory.skills import Skill
from lucy.model.messages import SPEAK, ToolSpec
from lucy.model.tokens import clip, count, within
from lucy.toolbox.bound_tool import BoundTool
from lucy.toolbox.functions import THOUGHT
from lucy.toolbox.permissions import matches
from lucy.toolbox.toolbox import USE

Item = TypeVar("Item", bound=BoundTool | Skill)

LONGEST_DESCRIPTION = 200
SHORT = 50  # tokens of a description, where there is no room for all of it
BRIEF = 25  # likewise, of a tool that is not among the likeliest
MOST_PARAMETERS = 6  # of such a tool

# How alike a description must be to be shown unasked. Less will do for a tool that the owner added.
LIKELY, POSSIBLE = 0.25, 0.08
MOST_HINTED, MOST_HINTED_SMALL, MOST_IN_FULL = 20, 10, 2
OWNERS = ("plug-in", "mcp", "code")

MOST_LISTED = 100  # beside the core tools; OpenAI refuses a request with over 128


@dataclass(frozen=True, kw_only=True)
class ToolListing:
    tools: Sequence[ToolSpec]
    index: str = ""  # of skills, after the instructions
    names: str = ""  # of the owner's tools that are not listed, after that
    cost: int = 0  # beyond the budget's fixed tokens
    optional_tools: Sequence[BoundTool] = ()  # all but those that are always listed
    skills: Sequence[Skill] = ()
    unlisted_tools: Sequence[BoundTool] = ()
    unlisted_skills: Sequence[Skill] = ()
    hinted: Sequence[ToolSpec] = ()  # not in the head, yet to be called by name
    likely_skill: str | None = None  # which the daemon opens for a guided model
    likely_tools: Sequence[str] = ()  # which such a model is offered beside an example's own
    is_like_a_tool: bool = False  # the message is, however faintly, like one of the owner's
    withheld: Collection[str] = ()  # which it may not call

    def hinting(self, tools: Sequence[ToolSpec], budget: TokenBudget) -> "ToolListing":
        """A guided model can call only what its schema names. The first have precedence."""
        listing = self
        for tool in tools:
            if tool in (*listing.tools, *listing.hinted):
                continue
            hinted = [*listing.hinted, tool]
            cost = budget.dialect.tools_cost([*self.tools, *hinted]) - budget.tools_cost
            if listing.hinted and (len(hinted) > MOST_HINTED_SMALL or cost > 2 * budget.tool_share):
                break
            listing = replace(listing, hinted=hinted, cost=cost + count(self.index))
        return listing

    def unlisted_in(self, text: str) -> list[ToolSpec]:
        """The unlisted tools that the text names."""
        words = set(re.findall(r"[\w-]+", text))
        return [tool.spec for tool in self.unlisted_tools if tool.name in words]

    def for_task(self, budget: TokenBudget) -> "ToolListing":
        """With task_update, and with the tools that work in the workspace if there is room."""
        if budget.small:
            return self
        added = [tool for tool in self.unlisted_tools if tool.name == "task_update"]
        files = [
            tool
            for tool in self.unlisted_tools
            if tool.origin == "workspace" and tool.name != "send_file"
        ]
        if self.cost + _cost(budget, [*added, *files]) <= budget.tool_share:
            added += files
        return replace(
            self,
            tools=[*self.tools, *(tool.spec for tool in added)],
            cost=self.cost + _cost(budget, added),
            unlisted_tools=[tool for tool in self.unlisted_tools if tool not in added],
        )


@lru_cache(maxsize=64)
def standing_listing(
    budget: TokenBudget,
    tools: tuple[BoundTool, ...],
    skills: tuple[Skill, ...],
    always: tuple[str, ...],
) -> ToolListing:
    """`tools` are those that are not denied."""
    if budget.small:  # its choices stand in for the memory tools
        tools = tuple(tool for tool in tools if tool.origin != "memory")
    core = [tool for tool in tools if tool.showing == "always"]
    others = [t for t in tools if t.showing != "with_others" and t not in core]
    favoured = [tool for tool in others if matches(tool.name, always)]
    web = [tool for tool in others if tool.origin == "web" and tool not in favoured]
    if not budget.small:  # the guide sees to it that a small model reads an address
        favoured += web
    wanted = [t for t in others if (t.showing == "if_room" and t not in web) or t in favoured]
    unlearned = [t for t in wanted if t.origin != "code"]  # learning must not hide the rest
    fitting = (
        some
        for some in (wanted, unlearned, favoured)
        if len(some) <= MOST_LISTED and _cost(budget, some) <= budget.tool_share
    )
    listed = next(fitting, [])
    index, unlisted_skills = _index(budget, skills)

    finders = {"skill_view"} if skills else set()
    if unlisted_skills:
        finders.add("skill_search")
    if len(listed) < len(unlearned if budget.small else others):
        finders |= {"tool_search", USE}
    head = [tool.spec for tool in (*core, *(t for t in tools if t.name in finders), *listed)]
    if budget.small:
        head = [*budget.tools, *head]
    elif not any(spec.name == SPEAK for spec in head):  # a request needs at least one tool
        head += [spec for spec in budget.tools if spec.name == SPEAK]
    unlisted = [tool for tool in others if tool not in listed]
    names = _names(budget, unlisted, budget.tool_share - _cost(budget, listed))
    return ToolListing(
        tools=head,
        index=index,
        names=names,
        cost=budget.dialect.tools_cost(head) - budget.tools_cost + count(index) + count(names),
        optional_tools=others,
        skills=skills,
        unlisted_tools=unlisted,
        unlisted_skills=unlisted_skills,
    )


def skill_line(budget: TokenBudget, skill: Skill, *, short: bool = True) -> str:
    description = " ".join(skill.description.split())
    shown = clip(description, SHORT) if short else description
    return budget.prompts("offers/skill", name=skill.name, description=shown)


def tool_line(budget: TokenBudget, tool: BoundTool) -> str:
    schema = tool.spec.parameters
    properties = {name: one for name, one in schema["properties"].items() if name != THOUGHT}
    return budget.prompts(
        "offers/tool",
        name=tool.name,
        description=clip(" ".join(tool.spec.description.split()), LONGEST_DESCRIPTION),
        parameters=json.dumps(properties, ensure_ascii=False, separators=(",", ":")),
        required=schema.get("required", []),
    )


async def likely_tools(
    catalogue: Catalogue, query: Query, budget: TokenBudget, tools: Sequence[BoundTool]
) -> dict[str, str]:
    """A line for each, by name. People seldom use a description's words, so many are shown."""
    likeness = await likeness_of(catalogue, query, tools)
    likely = [t for t, like in likeness if like >= (POSSIBLE if t.origin in OWNERS else LIKELY)]
    room, lines = budget.tool_share // 2, dict[str, str]()
    for place, tool in enumerate(likely[:MOST_HINTED]):
        line = tool_line(budget, tool) if place < MOST_IN_FULL else ""
        if not line or count(line) > room // 4:
            line = _brief_line(budget, tool)
        if (room := room - count(line) - 1) < 0:
            break
        lines[tool.name] = line
    return lines


async def ranked(
    catalogue: Catalogue, query: Query, items: Sequence[Item], floor: float
) -> list[Item]:
    """Those whose descriptions are at least that alike to the query, the likeliest first."""
    return [item for item, like in await likeness_of(catalogue, query, items) if like >= floor]


async def likeness_of(
    catalogue: Catalogue, query: Query, items: Sequence[Item]
) -> list[tuple[Item, float]]:
    if not items or not query.has_subject:
        return []
    likeness = await catalogue.likeness(query, tuple(map(_described, items)))
    return sorted(zip(items, likeness, strict=True), key=lambda pair: -pair[1])


def _brief_line(budget: TokenBudget, tool: BoundTool) -> str:
    schema, description = tool.spec.parameters, " ".join(tool.spec.description.split())
    return budget.prompts(
        "offers/tool_briefly",
        name=tool.name,
        description=description if tool.purpose else clip(description.split(". ")[0], BRIEF),
        parameters=[name for name in schema["properties"] if name != THOUGHT][:MOST_PARAMETERS],
        required=schema.get("required", []),
    )


def _names(budget: TokenBudget, tools: Sequence[BoundTool], room: int) -> str:
    """A model picks from bare names far better than any ranking does. Failing that, the servers."""
    groups: dict[str, list[str]] = {}
    for tool in tools:
        if tool.origin in OWNERS and not budget.small:
            server, joint, name = tool.name.rpartition("__")
            groups.setdefault(server + joint, []).append(name)
    forms = (budget.prompts("offers/names", groups=groups, is_short=one) for one in (False, True))
    return next((text for text in forms if count(text) <= room), "") if groups else ""


def _described(item: BoundTool | Skill) -> str:
    if isinstance(item, BoundTool):
        description = item.purpose or item.spec.description
    else:
        description = item.description
    return f"{item.name.replace('_', ' ').replace('-', ' ')}: {description}"


def _cost(budget: TokenBudget, tools: Sequence[BoundTool]) -> int:
    specs = [*budget.tools, *(tool.spec for tool in tools)]
    return budget.dialect.tools_cost(specs) - budget.tools_cost


def _index(budget: TokenBudget, skills: Sequence[Skill]) -> tuple[str, list[Skill]]:
    """The index, and the skills that it leaves out."""
    pinned = [skill for skill in skills if skill.pinned]
    for some, short in ((skills, False), (skills, True), (pinned, True)):
        lines = within(budget.skill_share, (skill_line(budget, one, short=short) for one in some))
        if len(lines) == len(some):
            break
    listed = set(some[: len(lines)])
    unlisted = [skill for skill in skills if skill not in listed]
    index = budget.prompts("offers/index", lines=lines, more=len(unlisted) > 0) if skills else ""
    return index, unlisted
