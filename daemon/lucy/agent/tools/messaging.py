"""One agent asking another."""

import hashlib

from lucy.agent import loops
from lucy.agent.call_context import CallContext
from lucy.errors import LucyError
from lucy.home import agent_name
from lucy.store.rows import InboxEvent
from lucy.tool_api import ToolError, tool


@tool(repeatable=True, timeout=600)
async def message_agent(context: CallContext, agent: str, message: str) -> str:
    """Send another agent a message, and get its reply."""
    deps, event = context.deps, context.event
    if event.hops >= deps.settings.agents.max_hops:
        loops.tell_owner(deps, "agents")
        raise ToolError(f"this request has been passed on {event.hops} times. Answer it yourself.")
    if not message.strip():
        raise ToolError("message is empty.")
    # The same after a crash, so that the other agent is not asked twice.
    identity = hashlib.sha256(repr((event.key, event.time, event.steps, message)).encode())
    question = InboxEvent(
        key=f"{deps.name}/{identity.hexdigest()[:16]}",
        kind="message",
        text=deps.prompts("from_agent", sender=deps.name, text=message),
        time=deps.memory.clock(),
        source="agent",
        hops=event.hops + 1,
    )
    try:
        return "\n\n".join(await deps.ask(agent_name(agent), question))
    except LucyError as error:
        raise ToolError(str(error)) from None
