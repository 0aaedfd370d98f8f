"""The program that runs a sentence-embedding model. It ends when the daemon hangs up, or dies.

Its arguments are the graph, the tokenizer, the pooling, the most tokens to read at once, and a
descriptor for each thread to serve. It imports nothing of Lucy's, to start quickly.
"""

import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Encoding, Tokenizer

MAX_TOKENS = 768  # a long text is read in as many whole windows as fit in this
# Vocabularies for English have 30,000 to 50,000 tokens, and those for many languages over 100,000.
SMALL_VOCABULARY = 64_000

Spans = tuple[tuple[int, int], ...]


class Encoder:
    def __init__(self, graph: str, tokenizer: str, pooling: str, window: str) -> None:
        self._tokenizer = Tokenizer.from_file(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(int(window))
        self._windows = MAX_TOKENS // int(window)
        self._english_only = self._tokenizer.get_vocab_size(False) < SMALL_VOCABULARY
        self._pooling = pooling
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # No pool of threads, so nothing spins when idle and a language model keeps its cores.
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # or it keeps what the longest text took
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = {
            input.name: np.int32 if "int32" in input.type else np.int64
            for input in self._session.get_inputs()
        }
        self._outputs = [output.name for output in self._session.get_outputs()]

    def encode(self, prompt: str, text: str) -> tuple[Any, Any, Spans, bool]:
        """The text's vector, its tokens' vectors, where those stand, and if it knows only English.

        One text a run: nothing is padded, and a quantised model's answer for a text does not
        depend on what shares its batch.
        """
        first = self._tokenizer.encode(prompt + text)
        windows = [first, *first.overflowing][: self._windows]
        vectors, words, spans = zip(*(self._read(prompt, w) for w in windows), strict=True)
        vector = np.average(vectors, axis=0, weights=[len(window) for window in windows])
        return vector, np.vstack(words), sum(spans, ()), self._english_only

    def _read(self, prompt: str, tokens: Encoding) -> tuple[Any, Any, Spans]:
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
            return pooled, np.empty((0, len(pooled))), ()
        pieces = tokens.tokens
        spans = {
            row: (max(start - len(prompt), 0), stop - len(prompt))
            for row, (start, stop) in enumerate(tokens.offsets)
            if stop > len(prompt) and pieces[row] not in ("[UNK]", "<unk>")
        }
        return pooled, states[list(spans)], tuple(spans.values())

    def _pool(self, states: Any) -> Any:
        if self._pooling == "mean":
            return states.mean(axis=0)
        return states[0 if self._pooling == "first" else -1]


def serve(encoder: Encoder, connection: "Connection[Any, Any]") -> None:
    with suppress(EOFError, OSError), connection:
        while True:
            request = connection.recv()
            try:
                answer: object = encoder.encode(*request)
            except Exception as error:
                answer = type(error).__name__  # its message may quote the text
            connection.send(answer)


if __name__ == "__main__":
    shared = Encoder(*sys.argv[1:5])
    for descriptor in sys.argv[5:]:
        threading.Thread(target=serve, args=[shared, Connection(int(descriptor))]).start()
