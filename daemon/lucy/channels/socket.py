"""JSON-RPC 2.0 on a Unix socket, one object a line."""

import errno
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path

import anyio
import structlog
from anyio.abc import ByteStream, SocketListener, TaskGroup
from anyio.streams.buffered import BufferedByteReceiveStream
from pydantic_core import from_json, to_json

from lucy.errors import LucyError, QueuedError
from lucy.model.messages import Json
from lucy.service.daemon import Daemon
from lucy.service.methods import invoke

log = structlog.get_logger()

LONGEST_LINE = 16 * 1024 * 1024
MOST_IN_FLIGHT = 1024
PARTING_SECONDS = 5  # to write out the events that a leaving subscriber is still owed
PARSE_ERROR, INVALID_REQUEST, INTERNAL_ERROR = -32700, -32600, -32603
_GONE = (anyio.BrokenResourceError, anyio.ClosedResourceError, ConnectionError)


@asynccontextmanager
async def serve_socket(daemon: Daemon, place: Path | socket.socket) -> AsyncIterator[None]:
    """At a path, or on a socket that is already listening, whose file is then left to its owner."""
    opened = _listen(place) if isinstance(place, Path) else await SocketListener.from_socket(place)
    async with opened as listener, anyio.create_task_group() as tasks:
        tasks.start_soon(listener.serve, partial(_converse, daemon))
        yield
        tasks.cancel_scope.cancel()


@asynccontextmanager
async def _listen(path: Path) -> AsyncIterator[SocketListener]:
    if _is_bound(path):
        raise LucyError(
            f"systemd or another program listens on {path}. Use `systemctl --user start lucy`, "
            "or free it with `systemctl --user stop lucy.socket`."
        )
    path.unlink(missing_ok=True)  # the home's lock is ours, so this is a dead daemon's
    try:
        listener = await anyio.create_unix_listener(path, mode=0o600)
    except OSError as error:
        raise LucyError(f"Cannot listen on {path}: {error}. Try a shorter LUCY_HOME.") from None
    try:
        async with listener:
            yield listener
    finally:
        path.unlink(missing_ok=True)


def _is_bound(path: Path) -> bool:
    """Asks with the wrong type of socket, since a real connection would start the service."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
        try:
            probe.connect(str(path))
        except OSError as error:
            return error.errno == errno.EPROTOTYPE
    return True


async def _converse(daemon: Daemon, stream: ByteStream) -> None:
    try:
        async with stream, anyio.create_task_group() as tasks:
            connection = Connection(daemon, stream, tasks)
            with connection.until_finished:
                await connection.serve()
            tasks.cancel_scope.deadline = anyio.current_time() + PARTING_SECONDS
    except Exception:  # one connection's trouble is not the daemon's
        log.error("connection.failed", exc_info=True)


class Connection:
    def __init__(self, daemon: Daemon, stream: ByteStream, tasks: TaskGroup) -> None:
        self.tasks = tasks
        self.until_finished = ExitStack()
        self._daemon = daemon
        self._stream = stream
        self._writing = anyio.Lock()
        self._slots = anyio.Semaphore(MOST_IN_FLIGHT)

    async def serve(self) -> None:
        """Requests run side by side. A client that has finished writing still gets its answers."""
        async with anyio.create_task_group() as requests:
            with suppress(*_GONE):
                async for line in self._lines():
                    await self._slots.acquire()
                    requests.start_soon(self._answer, line)

    async def notify(self, method: str, params: Json) -> None:
        with suppress(*_GONE):
            await self._write({"method": method, "params": params})

    async def _lines(self) -> AsyncIterator[bytes]:
        incoming = BufferedByteReceiveStream(self._stream)
        oversized = False
        while True:
            try:
                line = await incoming.receive_until(b"\n", LONGEST_LINE)
            except anyio.DelimiterNotFound:
                if not oversized:
                    too_long = f"A request may be at most {LONGEST_LINE >> 20} MiB."
                    await self._write(_error(None, INVALID_REQUEST, too_long))
                oversized = True
                await incoming.receive(len(incoming.buffer))
                continue
            except anyio.IncompleteRead:
                if incoming.buffer.strip() and not oversized:
                    yield incoming.buffer
                return
            if line.strip() and not oversized:
                yield line
            oversized = False

    async def _answer(self, line: bytes) -> None:
        try:
            async with AsyncExitStack() as until_answered:
                if response := await self._respond(line, until_answered):
                    await self._write(response)
                else:
                    raise anyio.BrokenResourceError  # a notification: nobody takes the result
        except _GONE:
            pass
        except Exception:
            log.error("request.failed", exc_info=True)
        finally:
            self._slots.release()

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
            result = await invoke(self._daemon, self, until_answered, method, params)
            response = {"id": id, "result": result}
        except QueuedError as error:
            response = _error(id, error.code, str(error), {"queued": True, "id": error.id})
        except LucyError as error:
            response = _error(id, error.code, str(error))
        except Exception:
            log.error("request.failed", method=method, exc_info=True)
            response = _error(id, INTERNAL_ERROR, "Internal error: see the daemon's log.")
        return response if "id" in request else None

    async def _write(self, message: Json) -> None:
        async with self._writing:
            await self._stream.send(to_json({"jsonrpc": "2.0"} | message) + b"\n")


def _error(id: object, code: int, message: str, data: Json | None = None) -> Json:
    return {
        "id": id,
        "error": {"code": code, "message": message} | ({"data": data} if data else {}),
    }
