"""One shell command, within limits on time, memory, processes, file size and output."""

import math
import os
import resource
import signal
import socket
import subprocess
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import anyio
from anyio.abc import ByteReceiveStream, UNIXSocketStream
from anyio.streams.buffered import BufferedByteReceiveStream

from lucy.errors import first_of

KEPT_BYTES = 16 * 1024  # of each end of the output
FILE_BYTES = 2**30
PROCESSES = 512
_DRAIN_SECONDS = 2
# The daemon holds the other end of stdin and never writes, so `read` returns when it is gone.
# Memory is limited by -d, not -v, as node and Java reserve far more addresses than they use.
# The limit on processes is -u in bash and -p in dash.
_LAUNCHER = """\
exec 3<&0 </dev/null
( (read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & )
ulimit -c 0 && ulimit -d "$1" && ulimit -f "$2" || exit 126
ulimit -u "$3" 2>/dev/null || ulimit -p "$3" || exit 126
command -v bash >/dev/null && exec bash -c -- "$4" 3<&-
exec /bin/sh -c -- "$4" 3<&-
"""
LONGEST_LINE = 2**20


@dataclass(frozen=True)
class Outcome:
    output: str  # stdout and stderr together
    code: int  # as a shell gives it: 128 + N after signal N
    timed_out: bool
    cut: int  # bytes left out of the middle of the output


def shell(command: str, memory_mb: int, *, confined: bool) -> list[str]:
    """The arguments that set the limits and then run the command."""
    # The kernel counts a sandbox's processes apart, but a plain command's with all of the user's.
    processes = PROCESSES if confined else PROCESSES + _threads_running()
    limits = (
        _allowed(resource.RLIMIT_DATA, memory_mb * 2**20) // 1024,
        _allowed(resource.RLIMIT_FSIZE, FILE_BYTES) // 512,
        _allowed(resource.RLIMIT_NPROC, processes),
    )
    return ["/bin/sh", "-c", _LAUNCHER, "sh", *map(str, limits), command]


async def execute(
    argv: Sequence[str],
    folder: Path,
    variables: Mapping[str, str],
    seconds: float,
    inherited: Sequence[int] = (),
) -> Outcome:
    output = _HeadAndTail()
    process = await anyio.open_process(
        argv,
        stderr=subprocess.STDOUT,
        cwd=folder,
        env=variables,
        start_new_session=True,
        pass_fds=inherited,
    )
    async with process, anyio.create_task_group() as reading:
        assert process.stdout
        reading.start_soon(output.read, process.stdout)
        try:
            with anyio.move_on_after(seconds) as limit:
                await process.wait()
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        # An unconfined process that left the group can hold the pipe open for ever.
        reading.cancel_scope.deadline = anyio.current_time() + _DRAIN_SECONDS
    code = await process.wait()
    return Outcome(
        output.text(), 128 - code if code < 0 else code, limit.cancelled_caught, output.cut
    )


class _HeadAndTail:
    """The start and the end of a stream."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self.cut = 0

    async def read(self, stream: ByteReceiveStream) -> None:
        async for chunk in stream:
            self._kept += chunk
            excess = max(0, len(self._kept) - 2 * KEPT_BYTES)
            del self._kept[KEPT_BYTES : KEPT_BYTES + excess]
            self.cut += excess

    def text(self) -> str:
        gap = "\n[…]\n".encode() if self.cut else b""
        kept = self._kept[:KEPT_BYTES] + gap + self._kept[KEPT_BYTES:]
        return kept.decode(errors="replace").replace("\0", "\N{REPLACEMENT CHARACTER}")


def _allowed(kind: int, wanted: int) -> int:
    _, hard = resource.getrlimit(kind)
    return wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)


def _threads_running() -> int:
    try:
        return int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
    except OSError:
        return 4 * PROCESSES


Answer = Callable[[bytes], Awaitable[bytes | None]]  # None hangs up


async def run_with_requests(
    argv: Sequence[str], folder: Path, variables: Mapping[str, str], first: bytes, answer: Answer
) -> Outcome:
    """Runs a process that makes requests, one to a line, and has `answer` reply to each.

    The process finds its socket's descriptor in LUCY_SOCKET_FD. The caller limits the time.
    """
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
