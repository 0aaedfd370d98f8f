"""Speaking, and staying quiet."""

from datetime import timedelta

from lucy import ToolContext, ToolError, tool

LONGEST_PAUSE = 30 * 24 * 60


@tool(repeatable=True, ends_turn=True)
async def send_message(agent: ToolContext, message: str) -> str:
    """Send the user a message."""
    if not message.strip():
        raise ToolError("message is empty.")
    agent.say(message)
    return "Sent."


@tool(repeatable=True, ends_turn=True)
async def pause_heartbeats(agent: ToolContext, minutes: float) -> str:
    """Mute timer heartbeats; 0 resumes them."""
    if not 0 <= minutes <= LONGEST_PAUSE:
        raise ToolError(f"minutes must be from 0 to {LONGEST_PAUSE}.")
    agent.pause_heartbeats(timedelta(minutes=minutes))
    return f"Heartbeats paused for {minutes:g} minutes."
