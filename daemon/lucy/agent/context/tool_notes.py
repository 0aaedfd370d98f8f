"""What is true of the tools in this turn. It stands beside the event, where no cache holds it."""

from collections.abc import Collection

from lucy.agent.calls import judged
from lucy.agent.deps import AgentDeps
from lucy.messages import TurnState

MOST_NAMED = 12


def tool_notes(deps: AgentDeps, turn: TurnState, shown: Collection[str], *, of_web: bool) -> str:
    """About the tools that are `shown`, and about the web if the turn may want it."""
    source = turn.message.rights
    permitted = deps.permitted(source)
    has_files = any(tool.origin == "workspace" and tool.name in shown for tool in permitted)
    is_owners = deps.is_owners_turn(source)
    if source == "heartbeat":  # it is shown no hints, and should not have to try to find out
        shown = {*shown, *(tool.name for tool in permitted if tool.origin == "workspace")}
    asking = [t.name for t in permitted if t.name in shown and judged(deps, turn, t, {}) == "ask"]
    return deps.prompts(
        "offers/notes",
        workspace=deps.workspace if has_files and is_owners else None,
        folders=deps.folders(source) if has_files or source == "heartbeat" else (),
        asking=asking[:MOST_NAMED],
        more=len(asking) > MOST_NAMED,
        is_web_off=of_web and not any(tool.name == "read_url" for tool in permitted),
        can_switch=is_owners and not deps.settings.web.read,
    )
