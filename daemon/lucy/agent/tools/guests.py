"""The tool that only a guest's agent has."""

from lucy.agent.call_context import CallContext
from lucy.tool_api import ToolError, tool


@tool(repeatable=True)
async def hand_over(agent: CallContext, reason: str) -> str:
    """Ask your owner to take this conversation up. Say why."""
    if agent.turn.message.kind == "heartbeat":
        raise ToolError("nobody is here, so there is no conversation to hand over.")
    agent.hand_over(reason.strip())
    is_new = not agent.deps.handovers.is_waiting(agent.turn)
    return agent.deps.prompts("results/hand_over", is_new=is_new)
