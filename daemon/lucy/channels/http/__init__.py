"""HTTP: off until `http.port` is set or `lucy web` asks for it, and then behind a token."""

import os
import socket
from contextlib import suppress
from pathlib import Path

import anyio
from anyio.abc import TaskGroup, TaskStatus

from lucy.channels.http.tokens import Tokens
from lucy.errors import LucyError
from lucy.logs import log
from lucy.model.messages import Json
from lucy.service.daemon import Daemon


class HttpServer:
    _tasks: TaskGroup  # while it runs

    def __init__(self, daemon: Daemon) -> None:
        self.url: str | None = None
        self._daemon = daemon
        self._tokens: Tokens | None = None

    async def run(self, *, task_status: TaskStatus[None]) -> None:
        async with anyio.create_task_group() as self._tasks:
            if self._daemon.settings.http.port:
                self.open()
            task_status.started()
            await anyio.sleep_forever()

    def open(self) -> Tokens:
        """With no port set, on a free one."""
        if not self._tokens:
            from lucy.channels.http.server import run_server  # slow, and many never need it

            settings = self._daemon.settings.http
            tokens = Tokens(settings, self._daemon.home, self._daemon.clock)
            host, memo = settings.host, self._daemon.home.http_port
            listener = _listen(host, settings.port) if settings.port else _listen_again(host, memo)
            host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
            self.url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
            self._tokens = tokens
            self._tasks.start_soon(run_server, self._daemon, tokens, listener)
            log.info("http.ready", url=self.url)
        return self._tokens

    def invitation(self) -> Json:
        tokens = self.open()
        page = f"{self.url}/#ticket={tokens.issue_ticket()}"
        return {"url": self.url, "token": tokens.owner, "page": page}


def _listen_again(host: str, memo: Path) -> socket.socket:
    """On last time's port if that is free, so that a page left open finds its way back."""
    with suppress(OSError, ValueError, OverflowError, LucyError):
        return _listen(host, int(memo.read_text()))
    listener = _listen(host, 0)
    with suppress(OSError):
        memo.touch(mode=0o600)
        memo.write_text(f"{listener.getsockname()[1]}\n")
    return listener


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "No such address"
        raise LucyError(
            f"Cannot listen on {host}, port {port}: {reason}. Change http.port or http.host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # its connections inherit it
    return listener
