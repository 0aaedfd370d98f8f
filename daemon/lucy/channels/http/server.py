"""The routes, and running them in uvicorn on the daemon's own loop."""

import asyncio
import socket
from functools import partial

import anyio
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Route

from lucy.channels.http import calls, completions, monitoring, pages, webhook
from lucy.channels.http.guard import SameSite, TokenRequired
from lucy.channels.http.responses import on_error
from lucy.channels.http.tokens import Tokens
from lucy.channels.rpc import LONGEST_REQUEST, LONGEST_WITH_FILES
from lucy.errors import LucyError
from lucy.service.daemon import Daemon


def application(daemon: Daemon, tokens: Tokens) -> Starlette:
    settings, metrics = daemon.settings.http, monitoring.Metrics(daemon)
    cors = Middleware(
        CORSMiddleware, settings.allowed_origins, allow_methods=["*"], allow_headers=["*"]
    )
    return Starlette(
        routes=[
            Route("/v1/models", partial(completions.list_models, daemon)),
            Route("/v1/models/{agent}", partial(completions.show_model, daemon)),
            Route(
                "/v1/chat/completions",
                partial(completions.complete, daemon),
                methods=["POST"],
                max_body_size=LONGEST_WITH_FILES,
            ),
            Route("/webhook/{agent}", partial(webhook.receive, daemon), methods=["POST"]),
            Route(
                "/rpc",
                partial(calls.answer, daemon),
                methods=["POST"],
                max_body_size=LONGEST_WITH_FILES,
            ),
            Route("/health", partial(monitoring.health, daemon)),
            Route("/metrics", metrics.scrape),
            *pages.routes(tokens),
        ],
        middleware=[Middleware(SameSite, settings), cors, Middleware(TokenRequired, tokens)],
        exception_handlers=dict.fromkeys([HTTPException, LucyError, Exception], on_error),
        max_body_size=LONGEST_REQUEST,
    )


class _Server(uvicorn.Server):
    """uvicorn's own `serve` would take the daemon's signals, and wake ten times a second."""

    async def run_until_cancelled(self, listener: socket.socket) -> None:
        self.config.load()
        self.lifespan = self.config.lifespan_class(self.config)
        await self.startup([listener])
        try:
            await anyio.sleep_forever()
        finally:
            with anyio.move_on_after(5, shield=True):
                await self.shutdown()
                await asyncio.gather(*self.server_state.tasks, return_exceptions=True)
            for connection in list(self.server_state.connections):
                connection.transport.abort()


async def run_server(daemon: Daemon, tokens: Tokens, listener: socket.socket) -> None:
    config = uvicorn.Config(
        application(daemon, tokens),
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_graceful_shutdown=0,  # a turn that is cut short resumes at the next start
    )
    with listener:
        await _Server(config).run_until_cancelled(listener)
