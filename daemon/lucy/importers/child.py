"""The life of a process that reads one file, on which it may hang or crash."""

import json
import resource
import sys
from collections.abc import Callable
from contextlib import suppress

from lucy.importers.contents import Json, UnreadableError


def answer_parent(read: Callable[[bytes, Json], Json], *, memory: int, cpu_seconds: int) -> None:
    """Stdin holds a line of JSON about the file, and then its bytes. Stdout gets the answer."""
    for limit, most in ((resource.RLIMIT_AS, memory), (resource.RLIMIT_CPU, cpu_seconds)):
        with suppress(ValueError, OSError):  # it is lower already, or the system has no such limit
            resource.setrlimit(limit, (most, most))
    about = json.loads(sys.stdin.buffer.readline())
    try:
        answer = read(sys.stdin.buffer.read(), about)
    except UnreadableError as error:
        answer = {"problem": str(error)}
    json.dump(answer, sys.stdout)
