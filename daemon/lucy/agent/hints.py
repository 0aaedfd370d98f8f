"""The tools and skills, of those that the head leaves out, that bear on a request."""

import json
from collections.abc import Iterable, Sequence
from typing import TypeVar

from lucy.agent.desk import Desk
from lucy.agent.exchanges import exchanges
from lucy.agent.offer import Offer, skill_line
from lucy.memory.search.query import clean, read_query
from lucy.memory.skills import Skill
from lucy.model.tokens import clip, count
from lucy.toolbox.signature import THOUGHT
from lucy.toolbox.toolbox import unwrapped
from lucy.toolbox.usable import Usable

Item = TypeVar("Item", Usable, Skill)

# How alike a description must be to be shown unasked. A small model is easily led astray.
LIKELY, LIKELY_GUIDED = 0.25, 0.45
MOST_TOOLS, MOST_GUIDED = 5, 2
LONGEST_DESCRIPTION = 200


async def hint(desk: Desk, offer: Offer, text: str) -> tuple[Offer, str]:
    """The offer for one turn, and what to show beside its event."""
    layout = desk.layout
    floor = LIKELY_GUIDED if layout.guided else LIKELY
    tools = await ranked(desk, text, offer.unlisted_tools, floor)
    tools = tools[: MOST_GUIDED if layout.guided else MOST_TOOLS]
    tool_lines = within(layout.tool_share // 2, (tool_line(desk, tool) for tool in tools))
    skills = await ranked(desk, text, offer.unlisted_skills, floor)
    skills = skills[: MOST_GUIDED if layout.guided else None]
    skill_lines = within(layout.hint_share, (skill_line(layout, skill) for skill in skills))
    shown = desk.prompts("offers/hints", tools=tool_lines, skills=skill_lines, guided=layout.guided)
    callable_ = dict.fromkeys([*tools, *_used_lately(desk, offer)])
    return offer.hinting([tool.spec for tool in callable_], layout), shown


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
        names=list(properties),
        required=schema.get("required", []),
        guided=desk.layout.guided,
    )


def within(tokens: int, lines: Iterable[str]) -> list[str]:
    kept = []
    for line in lines:
        if (tokens := tokens - count(line) - 1) < 0:
            break
        kept.append(line)
    return kept


def _described(item: Usable | Skill) -> str:
    description = item.spec.description if isinstance(item, Usable) else item.description
    return f"{item.name.replace('_', ' ').replace('-', ' ')}: {description}"


def _used_lately(desk: Desk, offer: Offer) -> list[Usable]:
    """A follow-up question may resemble no description."""
    entries = desk.store.window.entries()[-8:] if desk.layout.guided else []
    names = {unwrapped(call).name for exchange in exchanges(entries) for call in exchange.calls}
    return [tool for tool in offer.unlisted_tools if tool.name in names]
