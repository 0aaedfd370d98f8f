"""Keeping and finding notes."""

from lucy import ToolContext, ToolError, tool
from lucy_tools.listing import enough_for, listing


@tool(repeatable=True)
async def archival_memory_insert(agent: ToolContext, content: str) -> str:
    """Save a self-contained note to the archive."""
    if not content.strip():
        raise ToolError("content is empty.")
    agent.archive(content)
    return "Saved."


@tool(repeatable=True)
async def archival_memory_search(agent: ToolContext, query: str, page: int = 1) -> str:
    """Search notes, documents and facts."""
    return listing(agent, await agent.search(query, within="archive", limit=enough_for(page)), page)
