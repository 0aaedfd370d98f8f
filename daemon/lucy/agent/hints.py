"""The tools and skills, of those that the head leaves out, that bear on a request."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from lucy.agent.context.exchanges import exchanges
from lucy.agent.context.tool_listing import ToolListing, skill_line
from lucy.agent.deps import AgentDeps
from lucy.memory.search.query import clean, read_query
from lucy.memory.skills import Skill
from lucy.model.tokens import clip, within
from lucy.toolbox.bound_tool import BoundTool
from lucy.toolbox.signature import THOUGHT
from lucy.toolbox.toolbox import unwrapped

Item = TypeVar("Item", bound=BoundTool | Skill)

# How alike a description must be to be shown unasked. A small model is easily led astray.
LIKELY, LIKELY_SMALL = 0.25, 0.5
MOST_TOOLS = 5
LONGEST_DESCRIPTION = 200


async def hint(deps: AgentDeps, listing: ToolListing, text: str) -> tuple[ToolListing, str]:
    """The offer for one turn, and what to show beside its event."""
    budget = deps.budget
    if budget.small:
        return await _point_out(deps, listing, text)
    tools = (await ranked(deps, text, listing.unlisted_tools, LIKELY))[:MOST_TOOLS]
    skills = await ranked(deps, text, listing.unlisted_skills, LIKELY)
    return listing, deps.prompts(
        "offers/hints",
        tools=within(budget.tool_share // 2, (tool_line(deps, tool) for tool in tools)),
        skills=within(budget.hint_share, (skill_line(budget, skill) for skill in skills)),
    )


async def _point_out(deps: AgentDeps, listing: ToolListing, text: str) -> tuple[ToolListing, str]:
    """A small model overlooks a list, so it is told the one best match, listed or not."""
    candidates: list[BoundTool | Skill] = [*listing.optional_tools, *listing.skills]
    best = (await ranked(deps, text, candidates, LIKELY_SMALL))[:1]
    tools = [item for item in best if isinstance(item, BoundTool)]
    skills = [item.name for item in best if isinstance(item, Skill)]
    shown = deps.prompts("guided/hints", tools=[tool.spec for tool in tools], skills=skills)
    listing = replace(listing, likely_skill=next(iter(skills), None))
    wanted = {*(tool.name for tool in tools), *_used_lately(deps)}
    hinted = [tool.spec for tool in listing.unlisted_tools if tool.name in wanted]
    return listing.hinting(hinted, deps.budget), shown


async def ranked(deps: AgentDeps, text: str, items: Sequence[Item], floor: float) -> list[Item]:
    query = read_query(clean(text), deps.memory.clock(), ())
    if not items or not query.has_subject:
        return []
    likeness = await deps.catalogue.likeness(query, tuple(map(_described, items)))
    rows = sorted(range(len(items)), key=lambda row: -likeness[row])
    return [items[row] for row in rows if likeness[row] >= floor]


def tool_line(deps: AgentDeps, tool: BoundTool) -> str:
    schema = tool.spec.parameters
    properties = {name: one for name, one in schema["properties"].items() if name != THOUGHT}
    return deps.prompts(
        "offers/tool",
        name=tool.name,
        description=clip(" ".join(tool.spec.description.split()), LONGEST_DESCRIPTION),
        parameters=json.dumps(properties, ensure_ascii=False, separators=(",", ":")),
        required=schema.get("required", []),
    )


def _described(item: BoundTool | Skill) -> str:
    description = item.spec.description if isinstance(item, BoundTool) else item.description
    return f"{item.name.replace('_', ' ').replace('-', ' ')}: {description}"


def _used_lately(deps: AgentDeps) -> set[str]:
    """A follow-up question may resemble no description."""
    latest = exchanges(deps.store.window.entries()[-8:])
    return {unwrapped(call).name for exchange in latest for call in exchange.calls}
