"""JSON-RPC 2.0 on a Unix socket, one object a line."""

import errno
import fcntl
import socket
import termios
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path

import anyio
from anyio.abc import ByteReceiveStream, SocketAttribute, SocketListener, SocketStream, TaskStatus
from anyio.streams.buffered import BufferedByteReceiveStream

from lucy.channels.rpc import GONE, HAS_FILES, LONGEST_REQUEST, LONGEST_WITH_FILES, Caller
from lucy.errors import LucyError
from lucy.logs import log
from lucy.media import LARGEST_FILE
from lucy.service.daemon import Daemon

MOST_IN_FLIGHT = 1024
PARTING_SECONDS = 5  # to write out the events that a leaving subscriber is still owed
_TOO_LONG = (
    f"A request may be at most {LONGEST_REQUEST >> 20} MiB, or {LONGEST_WITH_FILES >> 20} MiB "
    f"with files. A file may have {LARGEST_FILE >> 20} MiB."
)


class SocketChannel:
    """At a path, or on a socket that is already listening, whose file is then left to its owner."""

    def __init__(self, daemon: Daemon, place: Path | socket.socket) -> None:
        self._daemon = daemon
        self._place = place

    async def run(self, *, task_status: TaskStatus[None]) -> None:
        at = self._place
        opened = _listen(at) if isinstance(at, Path) else await SocketListener.from_socket(at)
        async with opened as listener:
            task_status.started()
            await listener.serve(partial(_converse, self._daemon))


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


class Connection(ByteReceiveStream):
    """A write succeeds even if nobody will ever read it. This asks the kernel what was read."""

    def __init__(self, stream: SocketStream) -> None:
        self._stream = stream
        self._socket = stream.extra(SocketAttribute.raw_socket)
        self._broken = False  # as it is once the peer has closed with something unread

    async def receive(self, max_bytes: int = 65536) -> bytes:
        with self._noting_breaks():
            return await self._stream.receive(max_bytes)

    async def send(self, data: bytes) -> None:
        with self._noting_breaks():
            await self._stream.send(data)

    async def aclose(self) -> None:
        await self._stream.aclose()

    def has_read(self) -> bool:
        try:
            unread = any(fcntl.ioctl(self._socket.fileno(), termios.TIOCOUTQ, bytes(4)))
            self._broken |= bool(self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))
        except (OSError, ValueError):
            return False
        return not (unread or self._broken)

    @contextmanager
    def _noting_breaks(self) -> Iterator[None]:
        try:
            yield
        except GONE:
            self._broken = True
            raise


async def _converse(daemon: Daemon, stream: SocketStream) -> None:
    try:
        async with Connection(stream) as connection, anyio.create_task_group() as tasks:
            caller = Caller(daemon, connection.send, tasks, connection.has_read)
            with caller.until_finished:
                await _answer_all(connection, caller)
            tasks.cancel_scope.deadline = anyio.current_time() + PARTING_SECONDS
    except Exception:  # one connection's trouble is not the daemon's
        log.error("connection.failed", exc_info=True)


async def _answer_all(stream: Connection, caller: Caller) -> None:
    """Requests run side by side. A client that has finished writing still gets its answers."""
    slots = anyio.Semaphore(MOST_IN_FLIGHT)

    async def answer(line: bytes) -> None:
        await caller.answer(line)
        slots.release()

    async with anyio.create_task_group() as requests:
        with suppress(*GONE):
            async for line in _lines(stream, caller):
                await slots.acquire()
                requests.start_soon(answer, line)


async def _lines(stream: Connection, caller: Caller) -> AsyncIterator[bytes]:
    incoming = BufferedByteReceiveStream(stream)
    oversized, longest = False, LONGEST_REQUEST
    while True:
        try:
            line = await incoming.receive_until(b"\n", longest)
        except anyio.DelimiterNotFound:
            if longest == LONGEST_REQUEST and not oversized and HAS_FILES.search(incoming.buffer):
                longest = LONGEST_WITH_FILES
                continue
            if not oversized:
                await caller.refuse(_TOO_LONG)
            oversized = True
            await incoming.receive(len(incoming.buffer))
            continue
        except anyio.IncompleteRead:
            if incoming.buffer.strip() and not oversized:
                yield incoming.buffer
            return
        if line.strip() and not oversized:
            yield line
        oversized, longest = False, LONGEST_REQUEST
