"""Starting the home's daemon in the background, and seeing it gone."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import filelock

from lucy.cli import output
from lucy.client import Client
from lucy.errors import LucyError, NoDaemonError
from lucy.home import Home

PATIENCE = 180  # seconds; a first start on a small, busy machine is slow


def start(home: Home) -> None:
    """Returns once the daemon answers. Of commands that race, one starts it and the rest wait."""
    try:
        home.create()
        with filelock.FileLock(home.path / "start.lock", mode=0o600):
            _start(home)
    except OSError as error:
        raise home.unusable(error) from None


def _start(home: Home) -> None:
    child, log_start = None, 0
    for _ in _polling(f"The daemon is not answering yet. See {home.log}."):
        if pid := _answering(home):
            if child and child.pid == pid:
                output.note("Started the daemon in the background. `lucy stop` stops it.")
            elif child:  # a `lucy serve` got there first
                child.kill()
                child.wait()
            return
        if child is None and not home.is_owned():
            child, log_start = _spawn(home)
        elif child and child.poll() is not None and not home.is_owned():
            raise LucyError(_failure_in_log(home, log_start))


def stop(client: Client, home: Home | None) -> bool:
    """Returns False if there was no daemon. One that is still starting is waited for."""
    pid = None
    for _ in _polling("The daemon has not stopped. See its log, or end it with `kill`."):
        if pid is None:
            with suppress(NoDaemonError):
                pid = client.call("stop")["pid"]
        if pid is None and not (home and home.is_owned()):
            break
        if pid and not _is_alive(pid):
            break
    return pid is not None


def _spawn(home: Home) -> tuple[subprocess.Popen[bytes], int]:
    """The process, and where its part of the log begins."""
    from lucy.channels.systemd import VARIABLES

    # A command may run in some other service, for which the daemon must not speak.
    inherited = {name: value for name, value in os.environ.items() if name not in VARIABLES}
    home.log.touch(mode=0o600)
    with home.log.open("ab") as log:
        log_start = log.tell()
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "lucy", "serve"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=home.path,
            env=inherited | {"LUCY_HOME": str(home.path)},
            start_new_session=True,
        )
    return child, log_start


def _failure_in_log(home: Home, log_start: int) -> str:
    with home.log.open("rb") as log:
        log.seek(log_start)
        lines = log.read().decode(errors="replace").splitlines()
    for line in reversed(lines):
        if line.startswith(output.PROBLEM_PREFIX):
            return line.removeprefix(output.PROBLEM_PREFIX)
    return f"The daemon stopped as it started. See {home.log}."


def _answering(home: Home) -> int | None:
    try:
        return int(Client(home.socket).status()["pid"])
    except NoDaemonError:
        return None


def _is_alive(pid: int) -> bool:
    """A daemon stays a zombie for as long as its parent, perhaps a chat, does not reap it."""
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    if sys.platform != "linux":
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
        return state.strip()[:1] not in (b"", b"Z")
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def _polling(on_timeout: str) -> Iterator[None]:
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        yield
        time.sleep(0.05)
    raise LucyError(on_timeout)
