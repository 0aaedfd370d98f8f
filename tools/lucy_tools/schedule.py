"""Waking up later."""

from lucy import ToolContext, ToolError, tool


@tool(repeatable=True)
async def schedule(agent: ToolContext, when: str, text: str, zone: str | None = None) -> str:
    """Be woken with text. when: in plain English, as 'in 10 minutes' or 'weekdays at 9'."""
    if not text.strip():
        raise ToolError("text is empty.")
    saved = agent.schedule(when, text, zone)
    return f"Saved with id {saved.id}. Due {saved.when}."


@tool(repeatable=True)
async def list_schedules(agent: ToolContext) -> str:
    """List reminders."""
    lines = (f"{one.id}: {one.when}: {one.text}" for one in agent.schedules())
    return "\n".join(lines) or "There are none."


@tool(repeatable=True)
async def cancel_schedule(agent: ToolContext, id: int) -> str:
    """Cancel one."""
    texts = {one.id: one.text for one in agent.schedules()}
    if id not in texts:
        raise ToolError(f"there is no schedule {id}. They are:\n{await list_schedules(agent)}")
    agent.cancel_schedule(id)
    return f"Cancelled the reminder: {texts[id]}"
