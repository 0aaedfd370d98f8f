"""Reaching the tools and skills that the context has no room for."""

from typing import Any

from lucy.agent.hands import Hands
from lucy.agent.hints import ranked, tool_line
from lucy.agent.offer import skill_line
from lucy.model.tokens import within
from lucy.tool_api import ToolError, tool

MOST_TOOLS, MOST_SKILLS = 6, 10


@tool(repeatable=True)
async def tool_search(agent: Hands, query: str) -> str:
    """Find more tools: files, shell, skills, reminders."""
    desk = agent.desk
    tools = desk.offer(agent.event.source).optional_tools
    found = (await ranked(desk, query, tools, -1))[:MOST_TOOLS]
    lines = [tool_line(desk, one) for one in found]
    return desk.prompts("results/found", lines=within(agent.page_tokens, lines) or lines[:1])


@tool(repeatable=True)
async def use_tool(name: str, arguments: dict[str, Any]) -> str:
    """Call an unlisted tool."""
    raise ToolError("name the tool to call.")  # a well-formed call is unwrapped, and never here


@tool(repeatable=True)
async def skill_search(agent: Hands, query: str) -> str:
    """Find skills by what they are for."""
    desk = agent.desk
    found = (await ranked(desk, query, desk.mind.skills.all(), -1))[:MOST_SKILLS]
    lines = (skill_line(desk.layout, one) for one in found)
    return desk.prompts("results/found", lines=within(agent.page_tokens, lines))
