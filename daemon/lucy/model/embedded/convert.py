"""Turn a Llama-architecture safetensors checkpoint into an 8-bit GGUF file, without torch."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from lucy.errors import LucyError

Q8 = gguf.GGMLQuantizationType.Q8_0


def convert(source: Path, target: Path, report: Callable[[int, int], None]) -> None:
    config = json.loads((source / "config.json").read_text())
    tokenizer = json.loads((source / "tokenizer.json").read_text())
    _require_smollm_family(config, tokenizer)
    writer = gguf.GGUFWriter(target, "llama", use_temp_file=True)
    _describe_model(writer, config)
    _describe_tokenizer(writer, tokenizer, source)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    shards: list[Any] = [safe_open(path, "np") for path in sorted(source.glob("*.safetensors"))]
    tensors = [(shard, key) for shard in shards for key in shard.keys()]  # noqa: SIM118
    for done, (shard, key) in enumerate(tensors, 1):
        weights = shard.get_tensor(key).astype(np.float32)
        if head_count := heads.get(key.split(".")[-2]):
            weights = _interleave_halves(weights, head_count)
        name = str(names.get_name(key, try_suffixes=(".weight",)))
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, gguf.quantize(weights, Q8), raw_dtype=Q8)
        report(done, len(tensors))

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _require_smollm_family(config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    """Any other family would convert without complaint and then speak nonsense."""
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    if config.get("model_type") != "llama" or [s["type"] for s in steps] != ["Digits", "ByteLevel"]:
        raise LucyError(
            "Only SmolLM2 checkpoints can be converted. "
            "Set embedded.model to a GGUF file, or to a repository that holds one."
        )


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])


def _describe_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any], source: Path) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)


def _interleave_halves(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates the two halves of each head; llama.cpp rotates adjacent pairs."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
