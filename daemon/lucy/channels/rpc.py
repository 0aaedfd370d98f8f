"""JSON-RPC 2.0 over anything that can write lines: the way to the one table of methods."""

import difflib
import re
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack, suppress

import anyio
from anyio.abc import TaskGroup
from pydantic import ValidationError
from pydantic_core import from_json, to_json

from lucy.errors import InvalidInputError, LucyError, QueuedError, UnknownMethodError
from lucy.home import DEFAULT_AGENT, agent_name
from lucy.logs import log
from lucy.media import LARGEST_TOTAL, MIB
from lucy.model.messages import Json
from lucy.service.daemon import Daemon
from lucy.service.methods.table import METHODS, Call, bad_parameter, public_methods

LONGEST_REQUEST = 16 * MIB
LONGEST_WITH_FILES = LONGEST_REQUEST + LARGEST_TOTAL * 4 // 3
HAS_FILES = re.compile(rb'"files"|"import\.file"')  # what such a request holds
PARSE_ERROR, INVALID_REQUEST, INTERNAL_ERROR = -32700, -32600, -32603
GONE = (anyio.BrokenResourceError, anyio.ClosedResourceError, ConnectionError)


class Caller:
    """The other end of a connection. `write` raises one of `GONE` once it has left."""

    def __init__(
        self,
        daemon: Daemon,
        write: Callable[[bytes], Awaitable[None]],
        tasks: TaskGroup,
        has_read: Callable[[], bool] | None = None,
    ) -> None:
        self.has_read = has_read
        self.tasks = tasks
        self.until_finished = ExitStack()
        self._daemon = daemon
        self._write_line = write
        self._writing = anyio.Lock(fast_acquire=True)

    async def answer(self, line: bytes) -> None:
        try:
            async with AsyncExitStack() as until_answered:
                if response := await self._respond(line, until_answered):
                    await self._write(response)
                else:
                    # Nobody takes a notification's result, so its replies stay undelivered.
                    raise anyio.BrokenResourceError
        except GONE:
            pass
        except Exception:
            log.error("request.failed", exc_info=True)

    async def refuse(self, reason: str) -> None:
        await self._write(_error(None, INVALID_REQUEST, reason))

    async def notify(self, method: str, params: Json) -> None:
        with suppress(*GONE):
            await self._write({"method": method, "params": params})

    async def _respond(self, line: bytes, until_answered: AsyncExitStack) -> Json | None:
        try:
            request = from_json(line, allow_inf_nan=False)
        except ValueError as error:
            return _error(None, PARSE_ERROR, f"Not JSON: {error}.")
        if not isinstance(request, dict):
            return _error(None, INVALID_REQUEST, "Send one request object a line.")
        id, method, params = request.get("id"), request.get("method"), request.get("params")
        if isinstance(id, bool | list | dict):
            return _error(None, INVALID_REQUEST, "id must be a string or a number.")
        if request.get("jsonrpc") != "2.0" or not isinstance(method, str):
            return _error(id, INVALID_REQUEST, 'A request needs "jsonrpc": "2.0" and a method.')
        try:
            params = {} if params in (None, []) else params
            result = await self._invoke(method, params, until_answered)
            response = {"id": id, "result": result}
        except QueuedError as error:
            response = _error(id, error.code, str(error), {"queued": True, "id": error.id})
        except LucyError as error:
            response = _error(id, error.code, str(error))
        except Exception:
            log.error("request.failed", method=method, exc_info=True)
            response = _error(id, INTERNAL_ERROR, "Internal error: see the daemon's log.")
        return response if "id" in request else None

    async def _invoke(self, name: str, params: object, until_answered: AsyncExitStack) -> Json:
        if name not in METHODS:
            nearest = difflib.get_close_matches(name[:80], public_methods(), n=1, cutoff=0)[0]
            raise UnknownMethodError(f"Unknown method {name[:80]!r}. Did you mean {nearest}?")
        if not isinstance(params, dict):
            raise InvalidInputError("params must be an object.")
        function, model = METHODS[name]
        try:
            arguments = dict(model.model_validate(params))
        except ValidationError as invalid:
            raise bad_parameter(invalid) from None
        agent = arguments.pop("agent")
        agent = DEFAULT_AGENT if agent is None else agent_name(agent)
        return await function(Call(self._daemon, self, agent, until_answered), **arguments)

    async def _write(self, message: Json) -> None:
        async with self._writing:
            await self._write_line(to_json({"jsonrpc": "2.0"} | message) + b"\n")


def _error(id: object, code: int, message: str, data: Json | None = None) -> Json:
    return {
        "id": id,
        "error": {"code": code, "message": message} | ({"data": data} if data else {}),
    }
