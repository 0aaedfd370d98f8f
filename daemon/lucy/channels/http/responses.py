"""Errors, in the shape that OpenAI's clients read, and answers that are written as they come."""

from collections.abc import Awaitable, Callable, Mapping

import anyio
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from lucy.errors import InvalidInputError, LucyError, NoAgentError, QueuedError, first_of
from lucy.logs import log
from lucy.model.messages import Json

_ADVICE = {
    404: "There is no such route. OpenAI's are under /v1.",
    413: "The request is too large.",
}


def problem(status: int, message: str, code: str | None = None) -> Json:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def refusal(
    status: int, message: str, code: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    return JSONResponse(problem(status, message, code), status, headers)


async def on_error(_: Request, error: Exception) -> Response:
    match error:
        case HTTPException(status_code=status):
            return refusal(status, _ADVICE.get(status, error.detail), headers=error.headers)
        case NoAgentError():
            return refusal(404, str(error), "model_not_found")
        case InvalidInputError():
            return refusal(400, str(error))
        case QueuedError():
            return refusal(503, str(error), "queued")
        case LucyError():
            return refusal(500, str(error), headers={"x-should-retry": "false"})
        case ClientDisconnect():
            return refusal(400, "The request broke off.")
    log.error("request.failed", exc_info=True)
    return refusal(500, "Internal error: see the daemon's log.")


class Outlet:
    """The headers wait for the first write, so that an early failure still gets its status."""

    def __init__(self, send: Send, media_type: str) -> None:
        self.gone = anyio.Event()
        self.begun = False
        self._send = send
        self._headers = [(b"content-type", media_type.encode()), (b"cache-control", b"no-store")]
        self._headers.append((b"x-accel-buffering", b"no"))  # or nginx holds a stream back

    async def write(self, data: bytes, *, last: bool = False) -> None:
        if self.gone.is_set():
            raise anyio.BrokenResourceError
        if not self.begun:
            self.begun = True
            start = {"type": "http.response.start", "status": 200, "headers": self._headers}
            await self._send(start)
        await self._send({"type": "http.response.body", "body": data, "more_body": not last})


class Written(Response):
    """Unlike a StreamingResponse, the work goes on if the client leaves, and learns that it has."""

    def __init__(self, media_type: str, work: Callable[[Outlet], Awaitable[None]]) -> None:
        self._media_type = media_type
        self._work = work

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        outlet = Outlet(send, self._media_type)
        try:
            await self._run(outlet, receive)
        except anyio.get_cancelled_exc_class():
            if not outlet.begun:
                await refusal(503, "The daemon is stopping. Try again.")(scope, receive, send)
            raise

    async def _run(self, outlet: Outlet, receive: Receive) -> None:
        failure = None

        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            outlet.gone.set()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch)
            try:
                await self._work(outlet)
                await outlet.write(b"", last=True)
            except* anyio.BrokenResourceError:
                pass
            except* LucyError as errors:
                failure = first_of(errors)
            tasks.cancel_scope.cancel()
        if failure:
            raise failure
