"""The owner's own tools: Python files in the home's tools folder, and installed entry points."""

import re
import sys
import traceback
from collections.abc import Callable
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

import anyio
from anyio.to_thread import run_sync

from lucy.tool_api import Tool
from lucy.toolbox.bound_tool import BoundTool
from lucy.toolbox.functions import bind_tool, tools_in

GROUP = "lucy.tools"
PATIENCE = 30  # seconds for one plug-in to import


class Plugins:
    def __init__(self, folder: Path) -> None:
        self.tools: tuple[BoundTool, ...] = ()
        self.problems: dict[str, str | None] = {}
        self._folder = folder
        self._versions: dict[Path, tuple[int, int]] | None = None
        self._loaded: dict[str, list[BoundTool]] = {}
        self._loading = anyio.Lock()

    async def refresh(self) -> None:
        """Loads what is new or changed. A file that does not load costs only its own tools."""
        async with self._loading:
            files = sorted(path for path in self._folder.glob("[!_.]*.py") if path.is_file())
            versions = {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in files}
            if versions == self._versions:
                return
            if self._versions is None:
                for entry in await run_sync(lambda: list(entry_points(group=GROUP))):
                    await self._load(entry.name, entry.load)
            before = self._versions or {}
            for path in before.keys() - versions.keys():
                del self._loaded[path.name], self.problems[path.name]
            for path in files:
                if versions[path] != before.get(path):
                    await self._load(path.name, partial(_run, path))
            self._versions = versions
            self.tools = tuple(tool for name in sorted(self._loaded) for tool in self._loaded[name])

    async def _load(self, name: str, load: Callable[[], ModuleType | Tool]) -> None:
        tools: list[BoundTool] = []
        problem = f"It took over {PATIENCE} s to import."
        with anyio.move_on_after(PATIENCE):
            tools, problem = await run_sync(_tools_of, name, load, abandon_on_cancel=True)
        self._loaded[name], self.problems[name] = tools, problem or None


def load_file(path: Path) -> tuple[list[BoundTool], str]:
    """Imports a file, and returns its tools or what is wrong with it. This blocks."""
    return _tools_of(path.name, partial(_run, path))


def _tools_of(name: str, load: Callable[[], ModuleType | Tool]) -> tuple[list[BoundTool], str]:
    try:
        loaded = load()
        found = [loaded] if isinstance(loaded, Tool) else tools_in(loaded)
        tools = [bind_tool(tool, "plug-in") for tool in dict.fromkeys(found)]
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" on line {f.lineno}" for f in frames if Path(f.filename).name == name]
        return [], f"{type(error).__name__}{''.join(lines[-1:])}: {str(error)[:300]}"
    for tool in tools:
        if not re.fullmatch(r"[A-Za-z0-9_]{1,64}", tool.name):
            return [], f"Rename {tool.name}: providers take up to 64 of A-Z, a-z, 0-9 and _."
    return tools, "" if tools else "It has no tool. Put @tool, from lucy, on a function."


def _run(path: Path) -> ModuleType:
    """Imports from source, since cached bytecode can miss an edit made within one second."""
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # so that it can import the files beside it
    module = ModuleType(f"lucy_plugin_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
