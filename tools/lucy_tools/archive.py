"""Keeping and finding notes."""

from lucy import ToolContext, ToolError, tool
from lucy_tools.listing import MOST, listing


@tool(repeatable=True)
async def archival_memory_insert(agent: ToolContext, content: str) -> str:
    """Save a self-contained note."""
    if not content.strip():
        raise ToolError("content is empty.")
    agent.archive(content)
    return "Saved."


@tool(repeatable=True)
async def archival_memory_search(
    agent: ToolContext, query: str | None = None, page: int = 1, subject: str | None = None
) -> str:
    """Search the archive, or list all facts on a subject."""
    if subject and not query and (facts := agent.facts(subject)):
        return listing(agent, facts, page, most=len(facts))
    query = " ".join(filter(None, [subject, query]))
    found = await agent.search(query, within="archive", limit=MOST + 1, good_only=True)
    return listing(agent, found, page, by_words=bool(query))
