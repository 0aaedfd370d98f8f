"""llama.cpp's own quantiser. The gguf package can read its better formats, but not write them."""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from xllamacpp import xllamacpp as engine

_ROWS_AT_ONCE = 256


def quantise(weights: NDArray[Any], kind: gguf.GGMLQuantizationType) -> NDArray[np.uint8]:
    # Part of ggml's public C interface, for which xllamacpp has no Python name.
    quantise_rows = ctypes.CDLL(engine.__file__).ggml_quantize_chunk
    pointer, number = ctypes.c_void_p, ctypes.c_int64
    quantise_rows.argtypes = [ctypes.c_int, pointer, pointer, number, number, number, pointer]
    packed = np.empty(gguf.quant_shape_to_byte_shape(weights.shape, kind), np.uint8)

    def pack(first: int) -> None:
        rows = np.ascontiguousarray(weights[first : first + _ROWS_AT_ONCE], np.float32)
        quantise_rows(kind, rows.ctypes.data, packed[first:].ctypes.data, 0, *rows.shape, None)

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        list(threads.map(pack, range(0, len(weights), _ROWS_AT_ONCE)))
    return packed
