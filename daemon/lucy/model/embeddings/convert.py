"""The program that makes an ONNX graph of a BERT model that is published only as safetensors.

Its arguments are the model's folder and the graph to write. Weights are kept at 8 bits. They go in
a file of their own, which onnxruntime maps, so the rows of unused words take no memory.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

_RUNTIME = "com.microsoft"  # the operators that onnxruntime adds to the standard ones
_ATTENTION = ("query", "key", "value")


class Graph:
    """A value is known by its name."""

    def __init__(self, config: dict[str, Any], weights: Any) -> None:
        self._config, self._weights = config, weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def model(self) -> onnx.ModelProto:
        states = self._embeddings()
        for layer in range(self._config["num_hidden_layers"]):
            states = self._layer(states, f"encoder.layer.{layer}")
        describe = helper.make_tensor_value_info
        inputs = [describe(n, TensorProto.INT64, [1, "n"]) for n in ("input_ids", "position_ids")]
        output = describe(states, TensorProto.FLOAT, [1, "n", self._config["hidden_size"]])
        graph = helper.make_graph(self._nodes, "bert", inputs, [output], self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(graph, ir_version=9, opset_imports=versions)

    def _embeddings(self) -> str:
        table, scales = _quantised(self._weight("embeddings.word_embeddings.weight"))
        rows = self._op("Cast", self._op("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        words = self._op("Mul", rows, self._op("Gather", scales[:, None], "input_ids"))
        places = self._weight("embeddings.position_embeddings.weight")
        places = places + self._weight("embeddings.token_type_embeddings.weight")[0]
        return self._add_and_norm(words, self._op("Gather", places, "position_ids"), "embeddings")

    def _layer(self, states: str, name: str) -> str:
        parts = [self._dense(states, f"{name}.attention.self.{p}") for p in _ATTENTION]
        heads = self._config["num_attention_heads"]
        attended = self._op("MultiHeadAttention", *parts, domain=_RUNTIME, num_heads=heads)
        attended = self._dense(attended, f"{name}.attention.output.dense")
        states = self._add_and_norm(states, attended, f"{name}.attention.output")
        inner = self._op("Gelu", self._dense(states, f"{name}.intermediate.dense"), domain=_RUNTIME)
        outer = self._dense(inner, f"{name}.output.dense")
        return self._add_and_norm(states, outer, f"{name}.output")

    def _dense(self, value: str, name: str) -> str:
        matrix, scales = _quantised(self._weight(f"{name}.weight"))
        # Unsigned, because with signed weights the sums overflow on processors without VNNI.
        unsigned = (matrix.T.astype(np.int16) + 128).astype(np.uint8)
        zeros, bias = np.full(len(scales), 128, np.uint8), self._weight(f"{name}.bias")
        inputs = value, unsigned, scales, zeros, bias
        return self._op("DynamicQuantizeMatMul", *inputs, domain=_RUNTIME)

    def _add_and_norm(self, one: str, other: str, name: str) -> str:
        scale, bias = (self._weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        total, epsilon = self._op("Add", one, other), self._config["layer_norm_eps"]
        return self._op("LayerNormalization", total, scale, bias, epsilon=epsilon)

    def _weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._weights.get_tensor(name), np.float32)

    def _op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name


def _quantised(matrix: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """With a scale for each row. It works in place, as a table of words may take 400 MB."""
    scales = np.maximum(matrix.max(axis=1), -matrix.min(axis=1)).clip(min=1e-9) / 127
    matrix /= scales[:, None]
    return matrix.round(out=matrix).astype(np.int8), scales


if __name__ == "__main__":
    folder, target = map(Path, sys.argv[1:])
    config = json.loads((folder / "config.json").read_bytes())
    if (config["model_type"], config["hidden_act"]) != ("bert", "gelu"):
        sys.exit("not a BERT model")
    with safe_open(folder / "model.safetensors", "numpy") as weights:
        model = Graph(config, weights).model()
    onnx.save(model, target, save_as_external_data=True, location=f"{target.name}_data")
