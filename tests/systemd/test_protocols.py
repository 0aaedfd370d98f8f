"""Notification, the watchdog and socket activation, over real sockets."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import anyio
import pytest

from lucy.channels.systemd import VARIABLES, Systemd
from lucy.errors import LucyError
from tests.support.daemon import Remote, until

pytestmark = pytest.mark.anyio

LUCY = [sys.executable, "-m", "lucy"]


class Inbox:
    """systemd's end of NOTIFY_SOCKET."""

    def __init__(self, receiver, address):
        self.address = address
        self._receiver = receiver
        self._messages = []

    def heard(self, start):
        with suppress(BlockingIOError):
            while True:
                self._messages.append(self._receiver.recv(4096, socket.MSG_DONTWAIT).decode())
        return [message for message in self._messages if message.startswith(start)]


@pytest.fixture
def inbox(request, home):
    address = getattr(request, "param", "") + str(home.path.parent / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind(address.replace("@", "\0"))
        yield Inbox(receiver, address)


@contextmanager
def launched(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


async def test_an_activated_daemon_reports_uses_credentials_and_leaves_the_socket(
    program, credentials, home, env, provider, inbox, monkeypatch, tmp_path
):
    monkeypatch.delenv("LUCY_MODEL__API_KEY")
    seen = tmp_path / "seen"
    probe = f"(env; ls -l /proc/$$/fd) > {seen}.part; mv {seen}.part {seen}"
    given = credentials(
        {"OPENAI_API_KEY": f"{provider.key}\n".encode(), "notify.command": probe.encode()}
    )
    given |= {"NOTIFY_SOCKET": inbox.address, "WATCHDOG_USEC": "400000"}
    home.create()
    activate = [program("systemd-socket-activate"), "--listen", home.socket]
    activate += [f"--setenv={name}={value}" for name, value in (os.environ | given).items()]

    with launched([*activate, *LUCY, "serve"]) as daemon:
        await until(home.socket.exists)
        inode, lucy = home.socket.stat().st_ino, Remote(home)
        assert not inbox.heard("READY")
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(until, lambda: inbox.heard("never"), None)  # keeps the queue empty
            assert await lucy.send("This message starts the daemon.") == ["OK."]
            status = f"STATUS=Listening on {home.socket}, with openai/stand-in"
            assert inbox.heard("READY") == [f"READY=1\n{status}"]
            await until(lambda: len(inbox.heard("WATCHDOG=1")) > 2)
            assert (await anyio.run_process([*LUCY, "status"])).stderr == b""

            await lucy.call("schedule.add", when="in 1s", text="Speak.")
            await until(seen.exists)
            assert not [name for name in VARIABLES if f"{name}=" in seen.read_text()]
            assert "socket:" not in seen.read_text()
            flags = Path(f"/proc/{daemon.pid}/fdinfo/3").read_text().split()[3]
            assert int(flags, 8) & os.O_CLOEXEC

            daemon.send_signal(signal.SIGTERM)
            await until(lambda: daemon.poll() is not None)
            tasks.cancel_scope.cancel()
    assert daemon.returncode == 0
    assert inbox.heard("STOPPING=1")
    assert home.socket.stat().st_ino == inode


@pytest.mark.parametrize("inbox", ["", "@"], indirect=True)
async def test_the_watchdog_goes_hungry_while_the_loop_is_stuck(inbox, monkeypatch):
    monkeypatch.setattr("faulthandler.enable", lambda: None)  # pytest has its own
    monkeypatch.setenv("NOTIFY_SOCKET", inbox.address)
    monkeypatch.setenv("WATCHDOG_USEC", "40000")
    monkeypatch.setenv("WATCHDOG_PID", str(os.getpid()))
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(Systemd.claim().feed_watchdog)
        await until(lambda: len(inbox.heard("WATCHDOG=1")) > 1)
        before = len(inbox.heard("WATCHDOG=1"))
        time.sleep(0.3)
        assert len(inbox.heard("WATCHDOG=1")) == before
        await until(lambda: len(inbox.heard("WATCHDOG=1")) > before)
        tasks.cancel_scope.cancel()


def test_what_was_meant_for_another_process_is_ignored(monkeypatch):
    other = str(os.getppid())
    given = {"WATCHDOG_PID": other, "WATCHDOG_USEC": "1", "LISTEN_PID": other, "LISTEN_FDS": "1"}
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    systemd = Systemd.claim()
    assert (systemd.watchdog, systemd.listener) == (None, None)
    assert not given.keys() & os.environ.keys()


@pytest.mark.parametrize("kind", ["tcp", "abstract", "not listening", "two"])
def test_a_socket_of_the_wrong_kind_is_refused(kind, home, monkeypatch):
    path = str(home.path.parent / "given")
    with socket.socket(socket.AF_INET if kind == "tcp" else socket.AF_UNIX) as given:
        given.bind({"tcp": ("127.0.0.1", 0), "abstract": f"\0{path}"}.get(kind, path))
        if kind != "not listening":
            given.listen()
        descriptor = given.fileno() if kind == "two" else os.dup(given.fileno())
        monkeypatch.setattr("lucy.channels.systemd.FIRST_DESCRIPTOR", descriptor)
        monkeypatch.setenv("LISTEN_PID", str(os.getpid()))
        monkeypatch.setenv("LISTEN_FDS", "2" if kind == "two" else "1")
        with pytest.raises(LucyError, match="one listening Unix socket"):
            Systemd.claim()


async def test_a_daemon_started_by_hand_neither_takes_nor_wakes_systemds_socket(start, home):
    home.create()
    with socket.socket(socket.AF_UNIX) as systemds:
        systemds.bind(str(home.socket))
        systemds.listen()
        systemds.setblocking(False)
        with pytest.raises(LucyError, match="systemctl --user"):
            async with start():
                pass
        assert home.socket.exists()
        with pytest.raises(BlockingIOError):
            systemds.accept()
    async with start() as lucy:  # now the file is a dead one
        assert await lucy.status()
