"""Waking up later."""

from lucy import ToolContext, ToolError, WakeUp, tool


@tool(repeatable=True)
async def schedule(agent: ToolContext, when: str, text: str, zone: str | None = None) -> str:
    """Be woken with text. when: 'in 10 minutes', ISO time, 'every 2h' or cron."""
    if not text.strip():
        raise ToolError("text is empty.")
    return f"Saved. Due {_timing(agent.schedule(when, text, zone))}."


@tool(repeatable=True)
async def list_schedules(agent: ToolContext) -> str:
    """List reminders."""
    lines = (f"{one.id}: {_timing(one)}: {one.text}" for one in agent.schedules())
    return "\n".join(lines) or "There are none."


@tool(repeatable=True)
async def cancel_schedule(agent: ToolContext, id: int) -> str:
    """Cancel one."""
    texts = {one.id: one.text for one in agent.schedules()}
    if id not in texts:
        raise ToolError(f"there is no schedule {id}. They are:\n{await list_schedules(agent)}")
    agent.cancel_schedule(id)
    return f"Cancelled the reminder: {texts[id]}"


def _timing(wake_up: WakeUp) -> str:
    repeats = f", then {wake_up.repeats}" if wake_up.repeats else ""
    return f"{wake_up.due:%a %Y-%m-%d %H:%M %Z}{repeats}"
