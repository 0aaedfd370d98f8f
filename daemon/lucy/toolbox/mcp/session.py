"""One connection to a server, through the SDK. Importing this is slow."""

import json
import os
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import anyio
import anyio.to_thread
import httpx2
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client._transport import TransportStreams
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import ListenNotSupportedError
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.shared.message import SessionMessage

from lucy.errors import first_of
from lucy.model.messages import Json
from lucy.prompts import Prompts
from lucy.tool_api import ToolError
from lucy.toolbox.mcp.config import Entry, Program
from lucy.toolbox.mcp.tool import McpTool

MAX_CHARACTERS = 200_000  # of a result
MAX_PAGES = 100
MAX_TOOLS = 1000
MAX_EVENT_BYTES = 32 * 2**20


class Session:
    def __init__(
        self,
        name: str,
        entry: Entry,
        prompts: Prompts,
        changed: Callable[[], None],
        suspect: Callable[[], None],
    ) -> None:
        """Calls `changed` if its tools may have changed, and `suspect` if it may be stuck."""
        self._name = name
        self._entry = entry
        self._prompts = prompts
        self._changed = changed
        self._suspect = suspect
        self._status = 200
        self._client = Client(
            self._transport(),
            message_handler=self._on_message,
            client_info=types.Implementation(name="lucy", version=version("lucyd")),
            cache=None,
            validate_tool_results=False,  # by then the call has had its effect
        )

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        async with self._client, anyio.create_task_group() as tasks:
            tasks.start_soon(self._listen)
            yield
            tasks.cancel_scope.cancel()

    async def list_tools(self, patience: float) -> tuple[list[McpTool], str | None]:
        """Its tools, and why any are missing. `patience` is in seconds a page."""
        found: dict[str, McpTool] = {}
        cursors: list[str | None] = []
        cursor, admits = None, self._entry.tools.admits
        while cursor not in cursors and len(cursors) < MAX_PAGES and len(found) <= MAX_TOOLS:
            cursors.append(cursor)
            with anyio.fail_after(patience):
                page = await self._client.list_tools(cursor=cursor)
            found |= {tool.name: _mcp_tool(tool) for tool in page.tools if admits(tool.name)}
            cursor = page.next_cursor or None
        listed = list(found.values())[:MAX_TOOLS]
        valid = await anyio.to_thread.run_sync(lambda: [one for one in listed if one.is_valid()])
        problems = []
        if cursor and cursor in cursors:
            problems.append("Its list of tools goes round in a circle, so some may be missing.")
        elif cursor or len(found) > MAX_TOOLS:
            problems.append(f"Only its first {MAX_TOOLS} tools, on {MAX_PAGES} pages, are used.")
        if broken := sorted({one.name for one in listed} - {one.name for one in valid}):
            problems.append(f"Left out for a malformed schema: {repr(broken)[1:-1][:300]}.")
        return valid, " ".join(problems) or None

    async def call(self, tool: str, arguments: Json) -> str | None:
        """None if the server no longer knows this session, and so ran nothing."""
        try:
            result = await self._client.call_tool(tool, arguments)
        except BaseException as error:
            self._suspect()
            if not isinstance(error, Exception):
                raise
            if isinstance(error, SessionNotFoundError):
                return None
            if isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError):
                reason = self._prompts("mcp/refused", server=self._name, said=error.message[:2000])
            else:
                reason = self._prompts("mcp/lost", server=self._name)
            raise ToolError(reason) from None
        text = _as_text(result, self._prompts)
        if result.is_error:
            raise ToolError(text or self._prompts("mcp/refused", server=self._name, said=""))
        return text

    def explain(self, error: BaseException) -> str:
        """Says what went wrong. The error's own text is not used, since it may quote a secret."""
        error = first_of(error)
        status = self._status
        if isinstance(error, httpx2.HTTPStatusError):
            status = error.response.status_code
        if isinstance(error, TimeoutError | httpx2.TimeoutException):
            return "It did not answer in time. Check that it is an MCP server, and not stuck."
        if isinstance(self._entry, Program):
            if isinstance(error, OSError) and error.filename == self._entry.cwd:
                return f'Its "cwd" cannot be used ({error.strerror}). Correct it.'
            if isinstance(error, OSError):
                return f'Its "command" cannot be run ({error.strerror}). Give its full path.'
            if isinstance(error, ConnectionClosedError):
                return "It exited. To see why, run its command in a terminal."
        elif isinstance(error, httpx2.TransportError | ConnectionClosedError):
            return f'It cannot be reached ({_cause(error)}). Check "url", and that it is running.'
        elif status in (401, 403):
            return f'It answered HTTP {status}. Check the credentials in "headers".'
        elif status >= 300:
            return f'It answered HTTP {status}. Check "url" and "type".'
        what = f"error {error.code}" if isinstance(error, MCPError) else type(error).__name__
        return f"It did not list its tools ({what}). Check that it is an MCP server with tools."

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[TransportStreams]:
        """Passes messages on, to see them end: the SDK does not say when an idle server dies."""
        sender, receiver = anyio.create_memory_object_stream[SessionMessage | Exception]()

        async def relay() -> None:
            with sender, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in incoming:
                    await sender.send(message)
            self._suspect()

        async with sender, receiver, AsyncExitStack() as stack:
            incoming, outgoing = await self._connect(stack)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(relay)
                yield receiver, outgoing
                tasks.cancel_scope.cancel()

    async def _connect(self, stack: AsyncExitStack) -> TransportStreams:
        entry = self._entry
        if isinstance(entry, Program):
            # The SDK adds HOME, LOGNAME, PATH, SHELL, TERM and USER to `env`, and nothing else.
            program = StdioServerParameters(
                command=entry.command, args=entry.args, env=entry.env, cwd=entry.cwd
            )
            nowhere = stack.enter_context(Path(os.devnull).open("w"))  # noqa: SIM115
            return await stack.enter_async_context(stdio_client(program, errlog=nowhere))
        if entry.sse:
            streams: TransportStreams = await stack.enter_async_context(
                sse_client(
                    entry.url,
                    entry.headers,
                    timeout=30,
                    sse_read_timeout=max(entry.timeout, 3600),
                    max_sse_event_size=MAX_EVENT_BYTES,
                )
            )
            return streams
        http = httpx2.AsyncClient(
            headers=entry.headers,
            timeout=httpx2.Timeout(30, read=None),
            event_hooks={"response": [self._note_status]},
        )
        await stack.enter_async_context(http)
        return await stack.enter_async_context(
            streamable_http_client(entry.url, http_client=http, max_sse_event_size=MAX_EVENT_BYTES)
        )

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._status = response.status_code

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._changed()

    async def _listen(self) -> None:
        """Since protocol 2026-07-28, a server tells only those who subscribe."""
        tools = self._client.server_capabilities.tools
        pause = 1
        while tools and tools.list_changed:
            try:
                async with self._client.listen(tools_list_changed=True) as events:
                    self._changed()  # whatever happened while nobody listened
                    async for _ in events:
                        self._changed()
            except ListenNotSupportedError:
                return
            except Exception:
                self._changed()  # listing finds out whether it is gone
            await anyio.sleep(pause)
            pause = min(pause * 2, 60)


def _mcp_tool(tool: types.Tool) -> McpTool:
    hints = tool.annotations
    repeatable = bool(hints and (hints.read_only_hint or hints.idempotent_hint))
    return McpTool(tool.name, tool.description or tool.title or "", tool.input_schema, repeatable)


def _cause(error: BaseException) -> str:
    if isinstance(error, ssl.SSLError):
        return f"TLS: {error.reason}"
    inner = error.__cause__ or error.__context__
    return _cause(inner) if inner else type(error).__name__


def _as_text(result: types.CallToolResult, prompts: Prompts) -> str:
    parts = [_part(block, prompts) for block in result.content]
    # Servers are meant to repeat structured content as text, so it is seldom needed.
    h_as_text = any(isinstance(b, types.TextContent) and b.text for b in result.content)
    if result.structured_content is not None and not h_as_text:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    text = "\n".join(filter(None, parts))
    if len(text) > MAX_CHARACTERS:
        return prompts("mcp/cut", text=text[:MAX_CHARACTERS], more=len(text) - MAX_CHARACTERS)
    return text


def _part(block: types.ContentBlock, prompts: Prompts) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent() | types.AudioContent():
            return prompts("mcp/media", kind=block.type, format=block.mime_type)
        case types.ResourceLink():
            return prompts("mcp/link", link=block, uri=_short(block.uri))
        case types.EmbeddedResource(resource=resource):
            text = resource.text if isinstance(resource, types.TextResourceContents) else None
            uri = _short(resource.uri)
            return prompts("mcp/resource", uri=uri, format=resource.mime_type, text=text)


def _short(uri: str) -> str:
    return uri.partition(",")[0] if uri.startswith("data:") else uri
