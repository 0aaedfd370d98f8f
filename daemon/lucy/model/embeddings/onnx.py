"""Runs a sentence-embedding model in onnxruntime. Everything here blocks."""

import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from lucy.model.embeddings.files import POOLING, PROMPTS, TOKENIZER, graph_in
from lucy.model.embeddings.value import Embedding, unit

MAX_TOKENS = 512


class OnnxEncoder:
    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        graph = graph_in(folder)
        if graph is None:
            raise FileNotFoundError("no ONNX file")
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._session = _session(graph, graph.stat().st_mtime_ns)
        self.size = sum(file.stat().st_size for file in graph.parent.glob(f"{graph.name}*"))
        self._inputs = {
            input.name: np.int32 if "int32" in input.type else np.int64
            for input in self._session.get_inputs()
        }
        self._outputs = [output.name for output in self._session.get_outputs()]
        self._pooling = _json(folder / POOLING)
        self._prompts = _json(folder / PROMPTS).get("prompts") or {}

    def prompt(self, *, query: bool) -> str:
        names = ("query",) if query else ("document", "passage")
        return next((self._prompts[name] for name in names if self._prompts.get(name)), "")

    def encode(self, text: str, *, query: bool) -> Embedding:
        """One text a run: nothing is padded, and a quantised model's answer for a text does not
        depend on what shares its batch."""
        prompt = self.prompt(query=query)
        tokens = self._tokenizer.encode(prompt + text)
        feed = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
            "position_ids": range(len(tokens.ids)),
        }
        inputs = {name: np.array([feed[name]], type) for name, type in self._inputs.items()}
        results = [result[0] for result in self._session.run(None, inputs)]
        states = next((result for result in results if result.ndim == 2), None)
        pooled = dict(zip(self._outputs, results, strict=True)).get("sentence_embedding")
        if pooled is None:
            pooled = results[0] if states is None else self._pool(states)
        if states is None or states.shape[1] != len(pooled):
            return Embedding(unit(pooled), np.empty((0, len(pooled)), np.float32))
        pieces = tokens.tokens
        spans = {
            row: (max(start - len(prompt), 0), stop - len(prompt))
            for row, (start, stop) in enumerate(tokens.offsets)
            if stop > len(prompt) and pieces[row] not in ("[UNK]", "<unk>")
        }
        return Embedding(unit(pooled), unit(states[list(spans)]), tuple(spans.values()))

    def _pool(self, states: Any) -> Any:
        if self._pooling.get("pooling_mode_cls_token"):
            return states[0]
        if self._pooling.get("pooling_mode_lasttoken"):
            return states[-1]
        return states.mean(axis=0)


def release_session() -> None:
    _session.cache_clear()


@lru_cache(maxsize=1)
def _session(graph: Path, _version: int) -> Any:
    """Shared by the process: Python's collector cannot see its weight, and is slow to free one."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import, before the call below can act
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # No pool of threads, so nothing spins when idle and a language model keeps its cores.
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # or it keeps what the longest text took
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])


def _json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}
