"""systemd's protocols: sd_notify(3), sd_watchdog_enabled(3) and sd_listen_fds(3)."""

import faulthandler
import os
import socket
from dataclasses import dataclass

import anyio

from lucy.errors import LucyError
from lucy.logs import log

VARIABLES = (
    "NOTIFY_SOCKET",
    "WATCHDOG_PID",
    "WATCHDOG_USEC",
    "LISTEN_PID",
    "LISTEN_FDS",
    "LISTEN_FDNAMES",
)
FIRST_DESCRIPTOR = 3
LONGEST_PAUSE = 10  # seconds between pings, so that a busy loop has nearly all of WatchdogSec


@dataclass(frozen=True)
class Systemd:
    """What systemd gave this process. Without systemd, nothing, and the methods do nothing."""

    address: str | None
    watchdog: float | None
    listener: socket.socket | None

    @classmethod
    def claim(cls) -> "Systemd":
        """Takes the variables out of the environment, so that no child speaks for the daemon."""
        given = {name: os.environ.pop(name, "") for name in VARIABLES}
        pid, period = str(os.getpid()), given["WATCHDOG_USEC"]
        watched = given["WATCHDOG_PID"] in ("", pid) and period.isdecimal()
        return cls(
            address=given["NOTIFY_SOCKET"] or None,
            watchdog=int(period) / 1e6 if watched else None,
            listener=_listener(given["LISTEN_FDS"]) if given["LISTEN_PID"] == pid else None,
        )

    def ready(self, status: str) -> None:
        self._notify(f"READY=1\nSTATUS={' '.join(status.split())}")

    def stopping(self) -> None:
        self._notify("STOPPING=1\nSTATUS=Stopping")

    async def feed_watchdog(self) -> None:
        """A task and not a thread: the pings must stop when the event loop does."""
        if not self.watchdog:
            return
        faulthandler.enable()  # the watchdog's SIGABRT then logs where the loop was stuck
        while True:
            self._notify("WATCHDOG=1")
            await anyio.sleep(min(self.watchdog / 2, LONGEST_PAUSE))

    def _notify(self, message: str) -> None:
        if not self.address:
            return
        abstract = self.address.startswith("@")
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
                manager.settimeout(1)
                manager.connect(f"\0{self.address[1:]}" if abstract else self.address)
                manager.send(message.encode(errors="replace"))
        except OSError as error:
            log.warning("systemd.unreachable", reason=str(error))


def _listener(count: str) -> socket.socket:
    """The protocol has no login, so only a socket with a file's permissions will do."""
    refusal = LucyError(
        "systemd must pass exactly one listening Unix socket. "
        "Give lucy.socket one ListenStream= with a path, and no Accept=yes."
    )
    if count != "1":
        raise refusal
    try:
        listener = socket.socket(fileno=FIRST_DESCRIPTOR)
    except OSError:
        raise refusal from None
    listener.set_inheritable(False)
    has_path = isinstance(listener.getsockname(), str)
    listening = listener.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)
    if not (has_path and listening and listener.type == socket.SOCK_STREAM):
        listener.close()
        raise refusal
    return listener
