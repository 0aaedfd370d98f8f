"""The process that downloads a Whisper model, and converts it if it is in safetensors.

CTranslate2's own converter needs torch, which is larger than all the rest of Lucy.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from filelock import FileLock
from huggingface_hub import hf_hub_download, list_repo_files
from safetensors.numpy import load_file
from tokenizers import Tokenizer

_SHARED = ("tokenizer.json", "preprocessor_config.json")
_CHECKPOINT = ("model.safetensors", "config.json", "generation_config.json", *_SHARED)
_CONVERTED = ("model.bin", "config.json", "vocabulary.json", "vocabulary.txt", *_SHARED)


def fetch(name: str, target: Path) -> None:
    """The target appears whole or not at all."""
    draft, download = Path(f"{target}.draft"), Path(f"{target}.download")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.is_dir():
            return
        if not (source := Path(name).expanduser()).is_dir():
            listed, source = list_repo_files(name), download
            for file in _CONVERTED if "model.bin" in listed else _CHECKPOINT:
                if file in listed:
                    hf_hub_download(name, file, local_dir=download)
        shutil.rmtree(draft, ignore_errors=True)
        if (source / "model.bin").is_file():
            source.rename(draft)
        else:
            draft.mkdir()
            convert(source, draft)
        for path in filter(Path.is_file, draft.iterdir()):
            with path.open("rb") as written:
                os.fsync(written.fileno())
        draft.rename(target)
        shutil.rmtree(download, ignore_errors=True)


def convert(source: Path, target: Path) -> None:
    shape, generation = (json.loads((source / name).read_bytes()) for name in _CHECKPOINT[1:3])
    sides = ("encoder", "decoder")
    spec = WhisperSpec(*(shape[f"{s}_{n}"] for s in sides for n in ("layers", "attention_heads")))
    _Weights(load_file(source / "model.safetensors")).fill(spec)

    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    words = [tokenizer.id_to_token(id) for id in range(tokenizer.get_vocab_size())]
    times = [f"<|{step * 0.02:.2f}|>" for step in range(shape["vocab_size"] - len(words))]
    spec.register_vocabulary(words + times)
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    for name in _SHARED:
        shutil.copyfile(source / name, target / name)


class _Weights:
    def __init__(self, tensors: dict[str, Any]) -> None:
        self._tensors = tensors

    def fill(self, spec: Any) -> None:
        for side in ("encoder", "decoder"):
            half = getattr(spec, side)
            half.position_encodings.encodings = self._take(f"{side}.embed_positions.weight")
            self._norm(half.layer_norm, f"{side}.layer_norm")
            for number, layer in enumerate(half.layer):
                self._layer(layer, f"{side}.layers.{number}", attends_to_sound=side == "decoder")
        self._linear(spec.encoder.conv1, "encoder.conv1")
        self._linear(spec.encoder.conv2, "encoder.conv2")
        embeddings = self._take("decoder.embed_tokens.weight")
        spec.decoder.embeddings.weight = spec.decoder.projection.weight = embeddings

    def _layer(self, layer: Any, at: str, *, attends_to_sound: bool) -> None:
        self._attention(layer.self_attention, f"{at}.self_attn", ["q", "k", "v"], ["out"])
        if attends_to_sound:
            self._attention(layer.attention, f"{at}.encoder_attn", ["q"], ["k", "v"], ["out"])
        self._linear(layer.ffn.linear_0, f"{at}.fc1")
        self._linear(layer.ffn.linear_1, f"{at}.fc2")
        self._norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")

    def _attention(self, spec: Any, at: str, *fused: list[str]) -> None:
        self._norm(spec.layer_norm, f"{at}_layer_norm")
        for linear, names in zip(spec.linear, fused, strict=True):
            self._linear(linear, *(f"{at}.{name}_proj" for name in names))

    def _linear(self, spec: Any, *names: str) -> None:
        """Several are stacked into one. A projection of keys has no bias."""
        weights = [self._take(f"{name}.weight") for name in names]
        biases = [
            np.zeros(len(one), np.float32)
            if name.endswith("k_proj")
            else self._take(f"{name}.bias")
            for name, one in zip(names, weights, strict=True)
        ]
        spec.weight, spec.bias = np.concatenate(weights), np.concatenate(biases)

    def _norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self._take(f"{name}.weight"), self._take(f"{name}.bias")

    def _take(self, name: str) -> Any:
        return self._tensors.pop(f"model.{name}").astype(np.float32, copy=False)


if __name__ == "__main__":
    fetch(sys.argv[1], Path(sys.argv[2]))
    print(json.dumps({"text": ""}))
