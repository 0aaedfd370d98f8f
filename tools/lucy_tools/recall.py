"""Looking back through the conversation."""

from datetime import MAXYEAR, datetime, timedelta
from typing import Literal

from lucy import ToolContext, ToolError, tool
from lucy_tools.listing import MOST, heading, listing

_HEADING_TOKENS = 50


@tool(repeatable=True)
async def conversation_search(
    agent: ToolContext,
    query: str | None = None,
    start_date: str | None = None,
    end_date: str | None = None,
    page: int = 1,
) -> str:
    """Search past messages by text, dates (YYYY-MM-DD, inclusive) or both."""
    since = _moment(start_date) if start_date else None
    until = _moment(end_date) if end_date else None
    if end_date and until and ":" not in end_date:
        until = until + timedelta(days=1) if until.year < MAXYEAR else None
    found = await agent.search(
        query, within="conversation", since=since, until=until, limit=MOST + 1, good_only=True
    )
    return listing(agent, found, page, by_words=bool(query))


@tool(repeatable=True)
async def retrieve_message(
    agent: ToolContext,
    id: int | None = None,
    role: Literal["user", "assistant"] = "user",
    position: int = -1,
    page: int = 1,
) -> str:
    """Read one item whole: by id, or by role and position (1 first, -1 latest before now)."""
    memory = agent.memory(id) if id is not None else agent.message(role, position or -1)
    if not memory:
        raise ToolError("there is no such message.")
    pages = agent.pages(memory.text, max(20, agent.page_tokens - _HEADING_TOKENS)) or [""]
    if not 1 <= max(page, 1) <= len(pages):
        raise ToolError(f"it has {len(pages)} pages.")
    where = f" (page {max(page, 1)} of {len(pages)})" if len(pages) > 1 else ""
    return f"{heading(memory)}{where}: {pages[max(page, 1) - 1]}"


def _moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.strip()).astimezone()
    except (ValueError, OverflowError):
        raise ToolError(f"{text!r} is not a date. Write YYYY-MM-DD.") from None
