"""Answering a process, a line for a line, over a socket that it inherits."""

import math
import socket
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import anyio
from anyio.abc import UNIXSocketStream
from anyio.streams.buffered import BufferedByteReceiveStream

from lucy.errors import first_of
from lucy.toolbox.sandbox.process import Outcome, execute

LONGEST_LINE = 2**20

Answer = Callable[[bytes], Awaitable[bytes | None]]  # None hangs up


async def run_with_requests(
    argv: Sequence[str], folder: Path, variables: Mapping[str, str], first: bytes, answer: Answer
) -> Outcome:
    """The process finds the socket's descriptor in LUCY_SOCKET_FD. The caller limits the time."""
    ours, theirs = socket.socketpair()
    with theirs:
        variables = {**variables, "LUCY_SOCKET_FD": str(theirs.fileno())}
        try:
            stream = await UNIXSocketStream.from_socket(ours)
            async with stream, anyio.create_task_group() as tasks:
                tasks.start_soon(_serve, stream, first, answer)
                outcome = await execute(argv, folder, variables, math.inf, [theirs.fileno()])
                tasks.cancel_scope.cancel()
        except* OSError as failures:
            raise first_of(failures) from None
    return outcome


async def _serve(stream: UNIXSocketStream, line: bytes | None, answer: Answer) -> None:
    lines = BufferedByteReceiveStream(stream)
    async with stream:
        with suppress(anyio.IncompleteRead, anyio.DelimiterNotFound, anyio.BrokenResourceError):
            while line is not None:
                await stream.send(line + b"\n")
                line = await answer(await lines.receive_until(b"\n", LONGEST_LINE))
