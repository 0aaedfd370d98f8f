"""The servers in mcp.json, kept in step with the file, and all their tools."""

from pathlib import Path

import anyio

from lucy.errors import LucyError
from lucy.logs import log
from lucy.prompts import Prompts
from lucy.toolbox.bound_tool import BoundTool
from lucy.toolbox.mcp import config
from lucy.toolbox.mcp.server import Server
from lucy.toolbox.mcp.tool import McpTool, tool_names


class Servers:
    def __init__(self, file: Path, prompts: Prompts) -> None:
        self._file = file
        self._prompts = prompts
        self._stamp: tuple[int, ...] | None = None
        self._servers: dict[str, Server] = {}
        self._unstarted: list[Server] = []
        self._edited = anyio.Event()
        self._file_problem: dict[str, str] = {}
        self._entry_problems: dict[str, str] = {}
        self._listed: dict[tuple[str, str], tuple[Server, McpTool]] = {}
        self._tools: tuple[BoundTool, ...] = ()

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            while True:
                self._follow_file()
                self._edited = anyio.Event()
                while self._unstarted:
                    tasks.start_soon(self._unstarted.pop().run)
                await self._edited.wait()

    async def refresh(self) -> None:
        """Takes up edits of the file, and gives new servers a moment to list their tools."""
        self._follow_file()
        for server in list(self._servers.values()):
            await server.ready()

    @property
    def tools(self) -> tuple[BoundTool, ...]:
        listed = {
            (name, tool.name): (server, tool)
            for name, server in self._servers.items()
            for tool in server.tools
        }
        if listed != self._listed:
            self._listed = listed
            self._tools = tuple(
                listed[key][0].bind_tool(listed[key][1], name)
                for key, name in sorted(tool_names(listed).items())
            )
        return self._tools

    @property
    def problems(self) -> dict[str, str | None]:
        """None for a server that is well. A broken file is listed under its own name."""
        self._follow_file()
        running = {name: server.problem for name, server in self._servers.items()}
        return dict(sorted((running | self._entry_problems | self._file_problem).items()))

    def _follow_file(self) -> None:
        try:
            status = self._file.stat()
            stamp: tuple[int, ...] = (status.st_ino, status.st_size, status.st_ctime_ns)
        except OSError:
            stamp = ()
        if stamp == self._stamp:
            return
        self._stamp = stamp
        try:
            entries = config.read(self._file)
        except LucyError as error:
            # A slip in the editor must not stop the servers that run.
            self._file_problem = {self._file.name: str(error)}
            log.warning("mcp.file_broken", problem=str(error))
            return
        self._file_problem = {}
        self._entry_problems = {n: entry for n, entry in entries.items() if isinstance(entry, str)}
        for name, problem in self._entry_problems.items():
            log.warning("mcp.entry_broken", server=name, problem=problem)
        self._keep({n: entry for n, entry in entries.items() if not isinstance(entry, str)})

    def _keep(self, entries: dict[str, config.Entry]) -> None:
        stale = {n: server for n, server in self._servers.items() if server.entry != entries.get(n)}
        for name in stale:
            self._servers.pop(name).stop()
        for name in entries.keys() - self._servers.keys():
            self._servers[name] = Server(name, entries[name], self._prompts, after=stale.get(name))
            self._unstarted.append(self._servers[name])
        self._edited.set()
