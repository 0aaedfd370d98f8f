"""Reaching the tools and skills that the context has no room for."""

import re
from typing import Any

from lucy.agent.call_context import CallContext
from lucy.agent.context.tool_listing import ranked, skill_line, tool_line
from lucy.agent.context.tool_notes import tool_notes
from lucy.memory.search.query import clean, read_query
from lucy.model.tokens import count, within
from lucy.tool_api import ToolError, tool

MOST_TOOLS, MOST_SKILLS = 6, 10
_OF_WEB = re.compile(r"(?i)\b(?:web\w*|url|https?|internet|online|brows\w+|site|fetch)\b")


@tool(repeatable=True)
async def tool_search(agent: CallContext, query: str) -> str:
    """Find more tools: files, shell, skills, reminders."""
    deps = agent.deps
    tools = deps.listing(agent.turn.message.rights).optional_tools
    wanted = read_query(clean(query), deps.memory.clock(), ())
    words = set(re.findall(r"[\w-]+", query))
    named = [one for one in tools if one.name in words]
    found = [*dict.fromkeys(named + await ranked(deps.catalogue, wanted, tools, -1))][:MOST_TOOLS]
    of_web = bool(_OF_WEB.search(query))
    notes = tool_notes(deps, agent.turn, [one.name for one in found], of_web=of_web)
    lines = [tool_line(deps.budget, one) for one in found]
    lines = within(agent.page_tokens - count(notes), lines) or lines[:1]
    return f"{deps.prompts('results/found', lines=lines)}\n{notes}".strip()


@tool(repeatable=True)
async def use_tool(name: str, arguments: dict[str, Any]) -> str:
    """Call an unlisted tool."""
    raise ToolError("name the tool to call.")  # a well-formed call is unwrapped, and never here


@tool(repeatable=True)
async def skill_search(agent: CallContext, query: str) -> str:
    """Find skills by what they are for."""
    deps = agent.deps
    wanted = read_query(clean(query), deps.memory.clock(), ())
    found = (await ranked(deps.catalogue, wanted, deps.memory.skills.all(), -1))[:MOST_SKILLS]
    lines = (skill_line(deps.budget, one) for one in found)
    return deps.prompts("results/found", lines=within(agent.page_tokens, lines))
