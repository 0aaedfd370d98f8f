"""Turn a SmolLM checkpoint in safetensors into a quantised GGUF file, without torch."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from gguf import GGMLQuantizationType as Quantisation
from numpy.typing import NDArray
from safetensors import safe_open

from lucy.errors import LucyError
from lucy.model.embedded.quantise import quantise

# SmolLM3's own template holds today's date, which would spoil every saved prefix, and obeys
# commands such as /think wherever they stand in the system text.
_PLAIN_CHAT = (
    "{%- for message in messages -%}"
    "{{ '<|im_start|>' + message.role + '\\n' }}"
    "{%- if message.role == 'system' -%}"
    "{{ '## Metadata\\n\\nReasoning Mode: /no_think\\n\\n## Custom Instructions\\n\\n' }}"
    "{%- elif message.role == 'assistant' -%}{{ '<think>\\n\\n</think>\\n' }}{%- endif -%}"
    "{{ message.content + '<|im_end|>\\n' }}"
    "{%- endfor -%}"
    "{%- if add_generation_prompt -%}"
    "{{ '<|im_start|>assistant\\n<think>\\n\\n</think>\\n' }}"
    "{%- endif -%}"
)
# The tensors in which a rounding error costs most. The embeddings are the output layer too.
_DELICATE = ("token_embd", "output", "attn_v")


@dataclass(frozen=True)
class _Family:
    architecture: gguf.MODEL_ARCH
    pre_tokenizer: str
    file_type: gguf.LlamaFileType
    bulk: Quantisation
    delicate: Quantisation
    chat_template: str | None = None


# By the checkpoint's model type and the steps of its pre-tokenizer.
_FAMILIES = {
    ("llama", "Digits", "ByteLevel"): _Family(
        gguf.MODEL_ARCH.LLAMA,
        "smollm",
        gguf.LlamaFileType.MOSTLY_Q8_0,
        Quantisation.Q8_0,
        Quantisation.Q8_0,
    ),
    ("smollm3", "Split", "ByteLevel"): _Family(
        gguf.MODEL_ARCH.SMOLLM3,
        "smaug-bpe",
        gguf.LlamaFileType.MOSTLY_Q4_K_S,
        Quantisation.Q4_K,  # Q4_0 reads a third slower
        Quantisation.Q6_K,
        _PLAIN_CHAT,
    ),
}


def convert(source: Path, target: Path, report: Callable[[int, int], None]) -> None:
    config, tokenizer = _read(source / "config.json"), _read(source / "tokenizer.json")
    family = family_of(source)
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[family.architecture], use_temp_file=True)
    writer.add_file_type(family.file_type)
    _describe_model(writer, config)
    _describe_tokenizer(writer, tokenizer, family, source)

    names = gguf.get_tensor_name_map(family.architecture, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    shards: list[Any] = [safe_open(path, "np") for path in sorted(source.glob("*.safetensors"))]
    tensors = [(shard, key) for shard in shards for key in shard.keys()]  # noqa: SIM118
    for done, (shard, key) in enumerate(tensors, 1):
        weights = shard.get_tensor(key)
        if head_count := heads.get(key.split(".")[-2]):
            weights = _interleave_halves(weights, head_count)
        name = str(names.get_name(key, try_suffixes=(".weight",)))
        if weights.ndim == 1:
            writer.add_tensor(name, weights.astype(np.float32))
        else:
            kind = family.delicate if name.split(".")[-2] in _DELICATE else family.bulk
            writer.add_tensor(name, quantise(weights, kind), raw_dtype=kind)
        report(done, len(tensors))

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def family_of(source: Path) -> _Family:
    """Any other family would convert without complaint and then speak nonsense."""
    config, tokenizer = _read(source / "config.json"), _read(source / "tokenizer.json")
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    if family := _FAMILIES.get((config.get("model_type", ""), *(s["type"] for s in steps))):
        return family
    raise LucyError(
        "Only SmolLM2 and SmolLM3 checkpoints can be converted. "
        "Set embedded.model to a GGUF file, or to a repository that holds one."
    )


def _read(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes()))


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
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


def _describe_tokenizer(
    writer: gguf.GGUFWriter, tokenizer: dict[str, Any], family: _Family, source: Path
) -> None:
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
    tokens = sorted(vocabulary, key=vocabulary.get)

    def kind(token: str) -> gguf.TokenType:
        if token not in added:
            return gguf.TokenType.NORMAL
        return gguf.TokenType.CONTROL if added[token]["special"] else gguf.TokenType.USER_DEFINED

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family.pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([kind(token) for token in tokens])
    special = gguf.SpecialVocab(source, load_merges=True)
    special.add_special_token["bos"] = False
    special.chat_template = family.chat_template or special.chat_template
    special.add_to_gguf(writer)


def _interleave_halves(weights: NDArray[Any], heads: int) -> NDArray[Any]:
    """Transformers rotates the two halves of each head; llama.cpp rotates adjacent pairs."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
