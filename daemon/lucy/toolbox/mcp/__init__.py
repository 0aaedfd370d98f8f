"""Tools from MCP servers."""

from lucy.toolbox.mcp.servers import Servers

__all__ = ["Servers"]
