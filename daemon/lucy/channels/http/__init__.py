"""HTTP: off until `http.port` is set or `lucy web` asks for it, and then behind a token."""

import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
import structlog
from anyio.abc import TaskGroup

from lucy.channels.http.tokens import Tokens
from lucy.errors import LucyError
from lucy.model.messages import Json
from lucy.service.daemon import Daemon

log = structlog.get_logger()


class HttpServer:
    def __init__(self, daemon: Daemon, tasks: TaskGroup) -> None:
        self.url: str | None = None
        self._daemon = daemon
        self._tasks = tasks
        self._tokens: Tokens | None = None

    def open(self) -> Tokens:
        """With no port set, on any free one."""
        if not self._tokens:
            from lucy.channels.http.server import run_server  # slow, and many never need it

            settings = self._daemon.settings.http
            tokens = Tokens(settings, self._daemon.home, self._daemon.clock)
            listener = _listen(settings.host, settings.port or 0)
            host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
            self.url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
            self._tokens = tokens
            self._tasks.start_soon(run_server, self._daemon, tokens, listener)
            log.info("http.ready", url=self.url)
        return self._tokens

    def invitation(self) -> Json:
        tokens = self.open()
        page = f"{self.url}/#ticket={tokens.issue_ticket()}"
        return {"url": self.url, "token": tokens.owner, "page": page}


@asynccontextmanager
async def serve_http(daemon: Daemon) -> AsyncIterator[None]:
    async with anyio.create_task_group() as tasks:
        daemon.http = server = HttpServer(daemon, tasks)
        if daemon.settings.http.port:
            server.open()
        yield
        tasks.cancel_scope.cancel()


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
