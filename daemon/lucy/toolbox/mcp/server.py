"""One configured server: connecting to it, checking it when it may be stuck, and restarting it."""

import importlib
import math
from functools import partial
from typing import TYPE_CHECKING

import anyio
import anyio.to_thread

from lucy.logs import log
from lucy.model.messages import Json
from lucy.prompts import Prompts
from lucy.tool_api import ToolContext
from lucy.toolbox.bound_tool import BoundTool, BrokenToolError
from lucy.toolbox.mcp.config import Entry
from lucy.toolbox.mcp.tool import McpTool

if TYPE_CHECKING:
    from lucy.toolbox.mcp.session import Session


READY_SECONDS = 20
START_SECONDS = 60  # npx and uvx may have to download it first
CHECK_SECONDS = 10
CLOSE_SECONDS = 5
FIRST_PAUSE = 1
LONGEST_PAUSE = 300
STEADY_SECONDS = 120


class Server:
    def __init__(self, name: str, entry: Entry, prompts: Prompts, after: "Server | None") -> None:
        """`after` is the server that this replaces, which may hold a lock or port until it ends."""
        self.entry = entry
        self.tools: list[McpTool] = []
        self.problem: str | None = "It is still starting."
        self._name = name
        self._prompts = prompts
        self._predecessor_ended = after._ended if after else None
        self._ready_by = anyio.current_time() + READY_SECONDS
        self._scope = anyio.CancelScope()
        self._session: Session | None = None  # only while it is trusted with calls
        self._calls = 0
        self._suspected = False
        self._tried = anyio.Event()
        self._ended: anyio.Event = anyio.Event()
        self._outcome = anyio.Event()  # of the next try or check
        self._wanted = anyio.Event()
        self._stale = anyio.Event()

    async def run(self) -> None:
        try:
            with self._scope:
                if self._predecessor_ended:
                    await self._predecessor_ended.wait()
                await self._keep_connected()
        finally:
            self._ended.set()
            self._settle(None, "It was stopped.")

    def stop(self) -> None:
        self._scope.cancel()

    async def ready(self) -> None:
        with anyio.CancelScope(deadline=self._ready_by):
            await self._tried.wait()

    def bind_tool(self, tool: McpTool, name: str) -> BoundTool:
        return BoundTool(
            spec=tool.spec(name),
            origin="mcp",
            call=partial(self._call, tool),
            repeatable=tool.repeatable,
            timeout=self.entry.timeout,
        )

    async def _call(self, tool: McpTool, given: Json, _: ToolContext) -> str:
        arguments = tool.check(given)
        # Sent again only if the server turned it away unread, for a session that it has forgotten.
        for _try in range(2):
            session = await self._trusted_session()
            self._calls += 1
            try:
                result = await session.call(tool.name, arguments)
            finally:
                self._calls -= 1
            if result is not None:
                return result
        raise BrokenToolError(self._prompts("mcp/down", server=self._name, problem=self.problem))

    async def _trusted_session(self) -> "Session":
        if not self._session and not self._ended.is_set():
            self._wanted.set()
            # Giving up before the call's own timeout lets the model be told that nothing ran.
            with anyio.move_on_after(self.entry.timeout / 2):
                await self._outcome.wait()
        if not self._session:
            raise BrokenToolError(
                self._prompts("mcp/down", server=self._name, problem=self.problem)
            )
        return self._session

    async def _keep_connected(self) -> None:
        # The SDK takes a second to import.
        await anyio.to_thread.run_sync(importlib.import_module, "lucy.toolbox.mcp.session")
        from lucy.toolbox.mcp.session import Session

        pause = FIRST_PAUSE
        while True:
            began, first_outcome = anyio.current_time(), self._outcome
            session = Session(self._name, self.entry, self._prompts, self._changed, self._suspect)
            try:
                await self._serve(session)
            except Exception as error:
                problem = session.explain(error)
                if problem != self.problem:
                    log.warning("mcp.down", server=self._name, problem=problem)
                self.problem = problem
            if not first_outcome.is_set():  # otherwise waiting calls get the try that follows
                self._settle(None, self.problem)
            elif anyio.current_time() - began > STEADY_SECONDS:
                pause = FIRST_PAUSE
            with anyio.move_on_after(pause):
                await self._wanted.wait()
            pause = min(pause * 2, LONGEST_PAUSE)

    async def _serve(self, session: "Session") -> None:
        self._suspected = False
        with anyio.fail_after(START_SECONDS) as limit:
            async with session.opened():
                try:
                    while True:
                        await self._list(session)
                        limit.deadline = math.inf
                        await self._stale.wait()
                        if not self._suspected:
                            await anyio.sleep(0.2)  # changes come in bursts
                finally:
                    self._session = None
                    limit.deadline = anyio.current_time() + CLOSE_SECONDS

    async def _list(self, session: "Session") -> None:
        """Lists its tools. This also checks that it answers, since newer servers have no ping."""
        self._stale = anyio.Event()
        suspected, self._suspected = self._suspected, False
        try:
            self.tools, problem = await session.list_tools(
                CHECK_SECONDS if suspected else START_SECONDS
            )
        except TimeoutError:
            if not self._calls:
                raise
            self._suspect()  # it may only be busy with another call
        else:
            if not self._suspected:
                self._settle(session, problem)

    def _changed(self) -> None:
        self._stale.set()

    def _suspect(self) -> None:
        self._session, self._suspected = None, True
        self._stale.set()

    def _settle(self, session: "Session | None", problem: str | None) -> None:
        self._session, self.problem = session, problem
        self._tried.set()
        self._outcome.set()
        self._outcome, self._wanted = anyio.Event(), anyio.Event()
