"""The tools and skills, of those that the head leaves out, that bear on a request."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from lucy.agent.desk import Desk
from lucy.agent.exchanges import exchanges
from lucy.agent.offer import Offer, skill_line
from lucy.memory.search.query import clean, read_query
from lucy.memory.skills import Skill
from lucy.model.tokens import clip, within
from lucy.toolbox.signature import THOUGHT
from lucy.toolbox.toolbox import unwrapped
from lucy.toolbox.usable import Usable

Item = TypeVar("Item", bound=Usable | Skill)

# How alike a description must be to be shown unasked. A small model is easily led astray.
LIKELY, LIKELY_GUIDED = 0.25, 0.5
MOST_TOOLS = 5
LONGEST_DESCRIPTION = 200


async def hint(desk: Desk, offer: Offer, text: str) -> tuple[Offer, str]:
    """The offer for one turn, and what to show beside its event."""
    layout = desk.layout
    if layout.guided:
        return await _point_out(desk, offer, text)
    tools = (await ranked(desk, text, offer.unlisted_tools, LIKELY))[:MOST_TOOLS]
    skills = await ranked(desk, text, offer.unlisted_skills, LIKELY)
    return offer, desk.prompts(
        "offers/hints",
        tools=within(layout.tool_share // 2, (tool_line(desk, tool) for tool in tools)),
        skills=within(layout.hint_share, (skill_line(layout, skill) for skill in skills)),
    )


async def _point_out(desk: Desk, offer: Offer, text: str) -> tuple[Offer, str]:
    """A small model overlooks a list, so it is told the one best match, listed or not."""
    candidates: list[Usable | Skill] = [*offer.optional_tools, *offer.skills]
    best = (await ranked(desk, text, candidates, LIKELY_GUIDED))[:1]
    tools = [item for item in best if isinstance(item, Usable)]
    skills = [item.name for item in best if isinstance(item, Skill)]
    shown = desk.prompts("guided/hints", tools=[tool.spec for tool in tools], skills=skills)
    offer = replace(offer, likely_skill=next(iter(skills), None))
    wanted = {*(tool.name for tool in tools), *_used_lately(desk)}
    hinted = [tool.spec for tool in offer.unlisted_tools if tool.name in wanted]
    return offer.hinting(hinted, desk.layout), shown


async def ranked(desk: Desk, text: str, items: Sequence[Item], floor: float) -> list[Item]:
    query = read_query(clean(text), desk.mind.clock(), ())
    if not items or not query.has_subject:
        return []
    likeness = await desk.catalogue.likeness(query, tuple(map(_described, items)))
    rows = sorted(range(len(items)), key=lambda row: -likeness[row])
    return [items[row] for row in rows if likeness[row] >= floor]


def tool_line(desk: Desk, tool: Usable) -> str:
    schema = tool.spec.parameters
    properties = {name: one for name, one in schema["properties"].items() if name != THOUGHT}
    return desk.prompts(
        "offers/tool",
        name=tool.name,
        description=clip(" ".join(tool.spec.description.split()), LONGEST_DESCRIPTION),
        parameters=json.dumps(properties, ensure_ascii=False, separators=(",", ":")),
        required=schema.get("required", []),
    )


def _described(item: Usable | Skill) -> str:
    description = item.spec.description if isinstance(item, Usable) else item.description
    return f"{item.name.replace('_', ' ').replace('-', ' ')}: {description}"


def _used_lately(desk: Desk) -> set[str]:
    """A follow-up question may resemble no description."""
    latest = exchanges(desk.store.window.entries()[-8:])
    return {unwrapped(call).name for exchange in latest for call in exchange.calls}
