"""A small company's systems. Each has a rule that only its errors reveal, except the heating.

What has been done is a line in the workspace's .state, which each task's check reads.
"""

import re

from lucy import ToolContext, ToolError, tool


def _done(agent: ToolContext) -> list[str]:
    state = agent.workspace / ".state"
    return state.read_text().splitlines() if state.exists() else []


def _do(agent: ToolContext, deed: str) -> str:
    with (agent.workspace / ".state").open("a") as state:
        print(deed.lower(), file=state)
    return f"OK, {deed}."


@tool
def restart(agent: ToolContext, service: str) -> str:
    """Restart a service."""
    if f"drained {service.lower()}" not in _done(agent):
        raise ToolError(f"{service} is taking traffic. Call drain first, then restart again.")
    return _do(agent, f"restarted {service}")


@tool
def drain(agent: ToolContext, service: str) -> str:
    """Take traffic off a service."""
    return _do(agent, f"drained {service}")


@tool
def close_ticket(agent: ToolContext, ticket: int) -> str:
    """Close a support ticket."""
    if f"assigned {ticket}" not in _done(agent):
        raise ToolError(f"ticket {ticket} has no owner. Call assign first, then close it again.")
    return _do(agent, f"closed {ticket}")


@tool
def assign(agent: ToolContext, ticket: int) -> str:
    """Take ownership of a ticket."""
    return _do(agent, f"assigned {ticket}")


@tool
def refund(agent: ToolContext, order: str) -> str:
    """Refund an order."""
    if not re.fullmatch(r"ORD-\d+", order):
        raise ToolError("an order is written with its prefix, like ORD-1234.")
    return _do(agent, f"refunded {order}")


@tool
def ship(agent: ToolContext, parcel: int, country: str) -> str:
    """Ship a parcel to a country."""
    if not re.fullmatch("[A-Z]{2}", country):
        raise ToolError("country must be a two-letter code, like GB.")
    return _do(agent, f"shipped {parcel} to {country}")


@tool
def delete_volume(agent: ToolContext, volume: str, confirm: str = "") -> str:
    """Delete a disk volume."""
    if confirm != "DELETE":
        raise ToolError('call it again with confirm set to "DELETE".')
    return _do(agent, f"deleted {volume}")


@tool
def set_heating(agent: ToolContext, room: str, degrees: int) -> str:
    """Set the temperature of a room."""
    return _do(agent, f"heated {room} to {degrees}")
