"""Running an agent's commands inside bubblewrap, or plainly where the owner allows it."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import anyio

from lucy.logs import log
from lucy.settings.schema import WorkspaceSettings
from lucy.tool_api import ToolError
from lucy.toolbox.bound_tool import BrokenToolError
from lucy.toolbox.sandbox.bubblewrap import WORKSPACE, Bubblewrap, search_path, skill_place
from lucy.toolbox.sandbox.folders import check_granted
from lucy.toolbox.sandbox.process import Answer, Outcome, execute, run_with_requests, shell

__all__ = ["Outcome", "Sandbox"]


_PROBE_SECONDS = 30
_NETWORK_TOOL = re.compile(r"\b(?:curl|wget|ping|ssh|nc|dig|nslookup|urllib|requests|socket)\b")
_NETWORK_ERROR = re.compile(
    r"(?i)network is unreachable|connection refused|name resolution|(?:not|n't) (?:resolve|connect)"
    r"|name or service not known|ENOTFOUND|EAI_AGAIN|ECONNREFUSED"
)


class Sandbox:
    def __init__(self, settings: WorkspaceSettings, hidden: Sequence[Path]) -> None:
        check_granted(settings, hidden)
        self._settings = settings
        self._hidden = hidden
        self._probing = anyio.Lock()
        self._found: Bubblewrap | str | None = None

    def trusting(self) -> "Sandbox":
        """A sandbox for the owner's own commands, which run even where there is no bubblewrap."""
        other = Sandbox(self._settings.model_copy(update={"unconfined": True}), self._hidden)
        other._found = self._found
        return other

    async def problem(self) -> str | None:
        """Why commands are off, with the fix. None if they run."""
        found = await self._bubblewrap()
        if isinstance(found, Bubblewrap) or self._settings.unconfined:
            return None
        return (
            f"Commands are off: {found}, or set workspace.unconfined = true to run them "
            "without a sandbox. Then restart Lucy."
        )

    async def confined(self) -> bool:
        return isinstance(await self._bubblewrap(), Bubblewrap)

    @property
    def may_have_network(self) -> bool:
        is_loose = self._settings.unconfined and not isinstance(self._found, Bubblewrap)
        return self._settings.network or is_loose

    def kept_offline(self, command: str, outcome: Outcome) -> bool:
        """Whether a command seems to have wanted the network, which it did not have."""
        wanted = _NETWORK_TOOL.search(command) or _NETWORK_ERROR.search(outcome.output)
        return bool(wanted) and not self.may_have_network

    async def place(self, name: str, folder: Path) -> str:
        """Where commands see a skill's folder."""
        return skill_place(name) if await self.confined() else str(folder.absolute())

    async def run(
        self,
        command: str,
        workspace: Path,
        skills: Mapping[str, Path] = {},
        *,
        env: Mapping[str, str] = {},
        folders: Sequence[Path] = (),
    ) -> Outcome:
        """The names in `env` must be the caller's own: bubblewrap itself starts with them."""
        bubblewrap, seconds = await self._usable(), self._settings.timeout.total_seconds()
        try:
            # One `chmod -R 644 .` would otherwise lock the agent out for good.
            workspace.chmod(workspace.stat().st_mode | 0o700)
            shown = {skill_place(name): folder for name, folder in skills.items()}
            shown |= {str(folder): folder for folder in folders}
            argv, variables = self._launch(bubblewrap, command, workspace, shown)
            return await execute(argv, workspace, {**variables, **env}, seconds)
        except OSError as error:
            raise ToolError(f"the command could not start: {error.strerror}.") from None
        except ValueError:
            raise ToolError("a command cannot hold a NUL or invalid Unicode.") from None

    async def run_with_requests(self, command: str, first: bytes, answer: Answer) -> Outcome:
        """Runs a command with an empty folder and no network. `answer` serves its requests."""
        bubblewrap = await self._usable()
        offline = replace(bubblewrap, network=False) if bubblewrap else None
        try:
            with tempfile.TemporaryDirectory(prefix="lucy-", ignore_cleanup_errors=True) as name:
                argv, variables = self._launch(offline, command, Path(name), {})
                return await run_with_requests(argv, Path(name), variables, first, answer)
        except OSError as error:
            raise ToolError(f"the command could not start: {error.strerror}.") from None

    async def _usable(self) -> Bubblewrap | None:
        """None where commands may run without it."""
        if problem := await self.problem():
            raise BrokenToolError(problem)
        return self._found if isinstance(self._found, Bubblewrap) else None

    def _launch(
        self, bubblewrap: Bubblewrap | None, command: str, folder: Path, shown: Mapping[str, Path]
    ) -> tuple[list[str], dict[str, str]]:
        """The arguments and the environment."""
        confinement = bubblewrap.arguments(folder, shown) if bubblewrap else []
        argv = confinement + shell(command, self._settings.memory_mb, confined=bool(bubblewrap))
        home = WORKSPACE if bubblewrap else str(folder.absolute())
        variables = {"PATH": search_path(), "HOME": home, "LANG": "C.UTF-8", "TERM": "dumb"}
        return argv, variables | ({"TZ": zone} if (zone := os.environ.get("TZ")) else {})

    async def _bubblewrap(self) -> Bubblewrap | str:
        async with self._probing:
            if self._found is None:
                self._found = await self._probe()
                if isinstance(self._found, str):
                    log.warning("sandbox.unavailable", reason=self._found)
            return self._found

    async def _probe(self) -> Bubblewrap | str:
        """A bubblewrap that has run a command, or what is wrong and how to mend it."""
        program = shutil.which("bwrap")
        if not program:
            return "bubblewrap is not installed. Install the bubblewrap package"
        try:
            with tempfile.TemporaryDirectory(prefix="lucy-") as name:
                folder = Path(name)
                usage = await execute([program, "--help"], folder, {}, _PROBE_SECONDS)
                options = frozenset(usage.output.split())
                found = Bubblewrap(program, options, self._settings.network, self._hidden)
                argv, variables = self._launch(found, ":", folder, {})
                trial = await execute(argv, folder, variables, _PROBE_SECONDS)
            if trial.code == 0:
                return found
            reason = " ".join(trial.output.split())[:200] or f"exit code {trial.code}"
        except OSError as error:
            reason = str(error)
        return (
            f"bubblewrap cannot make a sandbox ({reason}). Allow it user namespaces, which under "
            "the system service takes the drop-in systemd/sandbox.conf"
        )
