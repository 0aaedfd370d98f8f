"""Lucy's public Python API. Whatever is not exported here is internal."""

from lucy.errors import LucyError, QueuedError
from lucy.tool_api import Memory, ToolContext, ToolError, tool

__all__ = ["LucyError", "Memory", "QueuedError", "ToolContext", "ToolError", "tool"]
