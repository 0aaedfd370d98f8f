"""One agent asking another."""

import hashlib

from lucy.agent.call_context import CallContext
from lucy.errors import LucyError
from lucy.home import agent_name
from lucy.messages import Incoming, Text, conversation_in
from lucy.tool_api import ToolError, tool
from lucy.toolbox.bound_tool import BrokenToolError


@tool(repeatable=True, timeout=600)
async def message_agent(context: CallContext, agent: str, message: str) -> str:
    """Send another agent a message, and get its reply."""
    deps, turn = context.deps, context.turn
    if turn.message.hops >= deps.settings.agents.max_hops:
        deps.loops.tell_owner("agents")
        raise ToolError(
            f"this request has been passed on {turn.message.hops} times. Answer it yourself."
        )
    if not message.strip():
        raise ToolError("message is empty.")
    # The same after a crash, so that the other agent is not asked twice.
    identity = hashlib.sha256(
        repr((turn.message.key, turn.message.time, turn.steps, message)).encode()
    )
    question = Incoming(
        key=f"{deps.name}/{identity.hexdigest()[:16]}",
        parts=(Text(deps.prompts("from_agent", sender=deps.name, text=message)),),
        time=deps.memory.clock(),
        rights="agent",
        sender=deps.name,
        conversation=conversation_in("agent", deps.name),
        hops=turn.message.hops + 1,
    )
    try:
        return "\n\n".join(await deps.ask(agent_name(agent), question))
    except LucyError as error:
        raise BrokenToolError(str(error)) from None
