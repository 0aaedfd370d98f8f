"""Where things live on disk."""

import difflib
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path

import platformdirs

from lucy.errors import InvalidInputError, LucyError, NoAgentError

DEFAULT_AGENT = "main"
_AGENT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


def agent_name(name: str) -> str:
    """The canonical name: lower case, since some file systems cannot tell cases apart."""
    if not _AGENT_NAME.fullmatch(name):
        raise InvalidInputError(
            f"{name[:80]!r} cannot name an agent. Use up to 64 letters, digits, '-', '_' or '.', "
            "starting with a letter or digit."
        )
    return name.lower()


def agent_name_for(id: str, *, distinct: bool = False) -> str:
    """A name for the agent of a guest or a queue. A digest keeps apart ids that read alike."""
    if _AGENT_NAME.fullmatch(id) and not distinct:
        return id.lower()
    readable = re.sub(r"[^a-z0-9_.-]+", "-", id.lower())[:51].rstrip("-")
    return f"{readable}-{hashlib.sha256(id.encode()).hexdigest()[:12]}"


def guest_agent_names(id: str) -> list[str]:
    """The name that a guest's agent gets, and the one that it gets if that is taken."""
    return [agent_name_for(id), agent_name_for(id, distinct=True)]


def shipped(*parts: str) -> Path:
    """A file from the prompts/, config/ or systemd/ folder of this installation."""
    return Path(str(files("lucy_data").joinpath(parts[0]))).joinpath(*parts[1:])


def default_persona() -> str:
    return shipped("config", "persona.md").read_text(encoding="utf-8").strip()


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.socket = path / "lucy.sock"
        self.lock = path / "lucy.lock"
        self.log = path / "lucy.log"
        self.database = path / "lucy.db"
        self.prompts = path / "prompts"
        self.tools = path / "tools"
        self.mcp_servers = path / "mcp.json"
        self.http_token = path / "http.token"
        self.http_port = path / "http.port"  # the last one that was picked for the page
        self.trash = path / "deleting"
        self.unwanted_collections = path / "chroma-unwanted"
        self.replaced = path / "replaced"
        self.restoring = path / "restoring"
        # It exists only while the home is part old and part restored.
        self.restore_plan = self.restoring / "plan.json"

    @classmethod
    def locate(cls) -> "Home":
        chosen = os.environ.get("LUCY_HOME") or platformdirs.user_data_dir("lucy")
        return cls(Path(chosen).expanduser().absolute())

    def create(self) -> None:
        self.require_whole()
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise self.unusable(error) from None

    def require_whole(self) -> None:
        if os.path.lexists(self.restore_plan):
            raise LucyError(
                f"A restore into {self.path} has not finished. If it was interrupted, run the same "
                "`lucy restore` again; nothing is lost."
            )

    @contextmanager
    def owned(self, if_taken: str) -> Iterator[None]:
        """Holds the lock, as the daemon and a restore must."""
        import filelock

        lock = filelock.FileLock(self.lock, timeout=0.5, mode=0o600)  # a command may be testing it
        try:
            lock.acquire()
        except filelock.Timeout:
            running = f"A daemon is already running on {self.path}."
            raise LucyError(f"{running} Stop it with `lucy stop`, {if_taken}.") from None
        except OSError as error:
            raise self.unusable(error) from None
        try:
            yield
        finally:
            lock.release()

    def unusable(self, error: OSError) -> LucyError:
        advice = "Set LUCY_HOME to a folder you can write."
        return LucyError(f"Cannot use {self.path}: {error.strerror}. {advice}")

    def is_owned(self) -> bool:
        """Whether a daemon, or a restore, holds the lock."""
        import filelock  # slow, and few commands ask

        if not self.lock.exists():
            return False
        try:
            with filelock.FileLock(self.lock, blocking=False):
                return False
        except filelock.Timeout:
            return True

    def agent(self, name: str) -> Path:
        return self.path / "agents" / agent_name(name)

    def chat(self, name: str) -> Path:
        return self.path / "chats" / name

    def has_agent(self, name: str) -> bool:
        return name == DEFAULT_AGENT or (self.agent(name) / "agent.db").exists()

    def existing_agent(self, name: str) -> str:
        """The agent's name in its proper form."""
        with suppress(InvalidInputError):
            if self.has_agent(name := agent_name(name)):
                return name
        nearest = difflib.get_close_matches(name[:80], self.agents(), n=1)
        advice = f"Did you mean {nearest[0]}?" if nearest else "`lucy agents` lists them."
        raise NoAgentError(f"There is no agent named {name[:80]}. {advice}")

    def clear_leftovers(self) -> None:
        """Of a deletion or a restore that was killed. No daemon starts if one needs undoing."""
        for folder in (self.trash, self.restoring):
            shutil.rmtree(folder, ignore_errors=True)

    def agents(self) -> list[str]:
        found = (path.parent.name for path in self.path.glob("agents/*/agent.db"))
        return sorted(
            name for name in found if _AGENT_NAME.fullmatch(name) and name == name.lower()
        )
