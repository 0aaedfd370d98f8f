"""The local embedding model runs in a child process. Everything here blocks.

onnxruntime cannot be unloaded, so in the daemon it would hold 40 MB however long that idles.
"""

import json
import os
import subprocess
import sys
import weakref
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from queue import LifoQueue
from typing import Any

from lucy.model.embeddings.files import LIMITS, POOLING, PROMPTS, TOKENIZER, graph_in
from lucy.model.embeddings.value import Embedding, unit

LONGEST_WINDOW = 512  # tokens
_PROGRAM = Path(__file__).with_name("onnx_child.py")
_ENVIRONMENT = {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}


class OnnxProcess:
    """Up to `threads` threads may encode at once. The child ends with its last user."""

    def __init__(self, folder: Path, threads: int) -> None:
        graph = graph_in(folder)
        if graph is None:
            raise FileNotFoundError("no ONNX file")
        self.size = sum(file.stat().st_size for file in graph.parent.glob(f"{graph.name}*"))
        self._prompts = _json(folder / PROMPTS).get("prompts") or {}
        window = _json(folder / LIMITS).get("max_seq_length") or LONGEST_WINDOW
        pooling = _pooling(_json(folder / POOLING))
        model = [graph, folder / TOKENIZER, pooling, min(window, LONGEST_WINDOW)]
        ours, theirs = zip(*(Pipe() for _ in range(threads)), strict=True)
        descriptors = [end.fileno() for end in theirs]
        # Its own session keeps a terminal's Ctrl-C away; its output could quote a memory.
        self._child = subprocess.Popen(
            [sys.executable, "-P", *map(str, [_PROGRAM, *model, *descriptors])],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=descriptors,
            env=os.environ | _ENVIRONMENT,
            start_new_session=True,
        )
        weakref.finalize(self, _stop, self._child)
        self._free: LifoQueue[Connection[Any, Any]] = LifoQueue()
        for our_end, their_end in zip(ours, theirs, strict=True):
            their_end.close()
            self._free.put(our_end)
        self.encode("Ready?", query=False)

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None

    def prompt(self, *, query: bool) -> str:
        names = ("query",) if query else ("document", "passage")
        return next((self._prompts[name] for name in names if self._prompts.get(name)), "")

    def encode(self, text: str, *, query: bool) -> Embedding:
        connection = self._free.get()
        try:
            connection.send((self.prompt(query=query), text))
            answer = connection.recv()
        except (EOFError, OSError):
            _stop(self._child)
            raise ChildProcessError("it ended") from None
        finally:
            self._free.put(connection)
        if isinstance(answer, str):
            raise ValueError(answer)
        vector, words, spans, english_only = answer
        return Embedding(unit(vector), unit(words), spans, english_only)


def _stop(child: "subprocess.Popen[bytes]") -> None:
    child.kill()
    child.wait()


def _pooling(config: dict[str, Any]) -> str:
    if config.get("pooling_mode_cls_token"):
        return "first"
    return "last" if config.get("pooling_mode_lasttoken") else "mean"


def _json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}
