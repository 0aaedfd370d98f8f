"""The socket's methods: one JSON-RPC request in, its response and any notifications out."""

import anyio
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from lucy.channels.http.responses import Outlet, Written
from lucy.channels.rpc import HAS_FILES, LONGEST_REQUEST, Caller
from lucy.service.daemon import Daemon


async def answer(daemon: Daemon, request: Request) -> Response:
    body = (await request.body()).removeprefix(b"\xef\xbb\xbf")
    if len(body) > LONGEST_REQUEST and not HAS_FILES.search(body):
        raise HTTPException(413)

    async def converse(outlet: Outlet) -> None:
        async def hang_up() -> None:
            await outlet.gone.wait()
            notifying.cancel_scope.cancel()

        async with anyio.create_task_group() as watching:
            caller = Caller(daemon, outlet.write, notifying := anyio.create_task_group())
            with caller.until_finished:
                async with notifying:
                    await caller.answer(body)  # as on the socket, leaving stops no method
                    watching.start_soon(hang_up)
            watching.cancel_scope.cancel()

    return Written("application/json", converse)
