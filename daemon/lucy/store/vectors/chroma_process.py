"""Chroma runs in a child process, because it holds the GIL while it waits for the disk.

In a thread it would stop the whole daemon, for over a second when the disk is busy. One child
serves every folder, a request at a time. Every method blocks.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

# Chroma writes uninitialised memory into a new graph's files. With these, glibc hands it zeros, and
# not what the process last read there, which may since have been forgotten.
_WIPED_HEAP = {"GLIBC_TUNABLES": "glibc.malloc.perturb=255:glibc.malloc.tcache_count=0"}


class ChildError(Exception):
    """Says in a few words how Chroma failed."""


class ChromaProcess:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._child: tuple[subprocess.Popen[bytes], Connection[Any, Any]] | None = None
        self._open: set[Path] = set()

    def open(self, folder: Path, sections: tuple[str, ...]) -> None:
        with self._lock:
            if not self._child or self._child[0].poll() is not None:
                self._start()
            self._open.add(folder)
            self.ask(folder, "open", str(folder), sections)

    def ask(
        self,
        folder: Path,
        verb: str,
        *arguments: object,
        on_sent: Callable[[], object] = lambda: None,
    ) -> Any:
        """Calls that method of the child's `Folder`."""
        with self._lock:
            if not self._child or folder not in self._open:
                raise ChildError("its process ended")
            try:
                self._child[1].send((str(folder), verb, arguments))
                on_sent()
                failure, result = self._child[1].recv()
            except (EOFError, OSError):
                self._stop()
                raise ChildError("its process ended") from None
        if failure:
            raise ChildError(failure)
        return result

    def close(self, folder: Path) -> None:
        with self._lock:
            with suppress(ChildError):
                self.ask(folder, "close")
            self._open.discard(folder)

    def rest(self) -> None:
        """Gives back the child's memory, unless a folder is open."""
        with self._lock:
            if not self._open:
                self._stop()

    def _start(self) -> None:
        self._stop()
        ours, theirs = Pipe()
        with theirs:
            # Its own session keeps a terminal's Ctrl-C away; its output could quote a memory.
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", "lucy.store.vectors.chroma_child"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"MALLOC_ARENA_MAX": "2"} | os.environ | _WIPED_HEAP,
                start_new_session=True,
            )
        self._child = child, ours
        try:
            ours.recv()  # a request sent sooner could be carried out long after this daemon died
        except (EOFError, OSError):
            self._stop()
            raise ChildError("its process did not start") from None

    def _stop(self) -> None:
        if self._child:
            (child, line), self._child = self._child, None
            line.close()
            child.kill()
            child.wait()
        self._open.clear()


CHROMA_PROCESS = ChromaProcess()
