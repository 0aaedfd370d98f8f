"""Lucy's public Python API. Whatever is not exported here is internal."""

from lucy.client import Client
from lucy.errors import LucyError, QueuedError
from lucy.tool_api import BlockName, Memory, ToolContext, ToolError, WakeUp, tool

__all__ = [
    "BlockName",
    "Client",
    "LucyError",
    "Memory",
    "QueuedError",
    "ToolContext",
    "ToolError",
    "WakeUp",
    "tool",
]
