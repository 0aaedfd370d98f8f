"""A real MCP server. `entry()` is its mcp.json entry: a shop with one tool, `get_stock`."""

import os
import sys
import time
from pathlib import Path

import anyio

STOCK = {"bolts": 4172, "nuts": 958, "washers": 63}


def entry(*flags, **keys):
    """Flags: "awkward" adds tools that misbehave; "old" speaks only the handshake protocol."""
    return {"command": sys.executable, "args": [__file__, *flags], **keys}


def build(*flags):
    from mcp import MCPError, types
    from mcp.server import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError

    async def old(context, call_next):
        if context.method == "server/discover":
            raise MCPError(types.METHOD_NOT_FOUND, "Method not found")
        return await call_next(context)

    server = MCPServer("shop", middleware=[old] if "old" in flags else [], log_level="CRITICAL")

    @server.tool(annotations=types.ToolAnnotations(read_only_hint=True))
    def get_stock(item: str) -> str:
        """How many of an item are in stock in the warehouse."""
        for name, count in STOCK.items():
            if item.strip().lower() in (name, name.removesuffix("s")):
                return f"{count} {name} in stock"
        raise ToolError(f"No such item. There are: {', '.join(STOCK)}.")

    if "awkward" in flags:
        _add_awkward_tools(server, "old" in flags)
    return server


def _add_awkward_tools(server, old):
    from mcp import types
    from mcp.server.mcpserver import Context

    @server.tool()
    def about() -> dict:
        print("noise on stderr", file=sys.stderr, flush=True)
        return {"pid": os.getpid(), "env": dict(os.environ), "cwd": str(Path.cwd())}

    @server.tool()
    async def wait() -> str:
        await anyio.sleep_forever()

    @server.tool()
    async def freeze() -> str:
        time.sleep(600)

    @server.tool()
    def die() -> str:
        with Path("deaths").open("a") as deaths:
            deaths.write("x")
        os._exit(1)

    @server.tool()
    def huge() -> str:
        return "a" * 2_000_000

    @server.tool()
    async def grow(context: Context) -> str:
        server.add_tool(lambda: "new", name="grown")
        await (context.session.send_tool_list_changed() if old else context.notify_tools_changed())
        return "grew"

    @server.tool()
    def media() -> types.CallToolResult:
        text = types.TextResourceContents(uri="file:///a.txt", text="{{ alpha }}")
        blob = types.BlobResourceContents(uri="file:///b.bin", blob="AAAA")
        content = [
            types.ImageContent(data="AAAA", mime_type="image/png"),
            types.AudioContent(data="AAAA", mime_type="audio/wav"),
            types.ResourceLink(name="report", uri="file:///r.pdf"),
            types.EmbeddedResource(resource=text),
            types.EmbeddedResource(resource=blob),
        ]
        return types.CallToolResult(content=content, structured_content={"city": "Zürich"})


async def _serve_old(server):
    from mcp.server.runner import serve_loop
    from mcp.server.stdio import stdio_server

    async with stdio_server() as streams:
        await serve_loop(server._lowlevel_server, *streams, lifespan_state=None)


if __name__ == "__main__":
    shop = build(*sys.argv[1:])
    if "old" in sys.argv:
        anyio.run(_serve_old, shop)
    else:
        shop.run()
