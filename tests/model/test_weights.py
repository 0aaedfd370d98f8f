import json
from types import SimpleNamespace

import gguf
import numpy as np
import pytest
from huggingface_hub import RepoFile
from safetensors.numpy import save_file

from lucy.errors import LucyError
from lucy.model.embedded import download, weights
from lucy.settings.schema import EmbeddedSettings

WIDTH = 256
CONFIG = {
    "model_type": "smollm3",
    "max_position_embeddings": 64,
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "rms_norm_eps": 1e-6,
    "rope_theta": 1e4,
    "vocab_size": 4,
}
TOKENIZER = {
    "pre_tokenizer": {"pretokenizers": [{"type": "Split"}, {"type": "ByteLevel"}]},
    "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]},
    "added_tokens": [{"id": 3, "content": "<|im_end|>", "special": True}],
}
MATRIX = np.random.default_rng(1).standard_normal((WIDTH, WIDTH)).astype(np.float32)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A repository with a tiny checkpoint. `hub.events` has progress and downloads, in order."""
    hub = SimpleNamespace(folder=tmp_path / "repository", cache=tmp_path / "lucy", events=[])
    hub.folder.mkdir()
    (hub.folder / "config.json").write_text(json.dumps(CONFIG))
    (hub.folder / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    save_file({"model.layers.0.mlp.up_proj.weight": MATRIX}, hub.folder / "model.safetensors")

    def copy(_, name, local_dir, **__):
        hub.events.append(name)
        local_dir.mkdir(exist_ok=True)
        (local_dir / name).write_bytes((hub.folder / name).read_bytes())
        return local_dir / name

    def listing(*_, **__):
        return [RepoFile(path=f.name, size=f.stat().st_size, oid="") for f in hub.folder.iterdir()]

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(download, "hf_hub_download", copy)
    monkeypatch.setattr(download, "list_repo_tree", listing)
    hub.fetch = lambda: weights.find_weights(EmbeddedSettings(model="a/b"), hub.events.append)
    return hub


def test_a_checkpoint_is_announced_converted_to_four_bits_and_deleted(hub):
    path = hub.fetch()
    labels = [getattr(event, "label", event) for event in hub.events]
    assert labels.index("Downloading a/b (0 MB)") < labels.index("model.safetensors")
    assert {file.suffix for file in hub.cache.rglob("*")} <= {".gguf", ".lock"}
    (tensor,) = gguf.GGUFReader(path).tensors
    assert tensor.tensor_type == gguf.GGMLQuantizationType.Q4_K
    assert np.abs(gguf.dequantize(tensor.data, tensor.tensor_type) - MATRIX).mean() < 0.1
    hub.events.clear()
    assert hub.fetch() == path and not hub.events


def test_another_family_is_refused_before_its_weights_are_fetched(hub):
    (hub.folder / "config.json").write_text(json.dumps(CONFIG | {"model_type": "mamba"}))
    with pytest.raises(LucyError, match="Only SmolLM2 and SmolLM3"):
        hub.fetch()
    assert "model.safetensors" not in hub.events


def test_a_disk_that_is_too_full_is_named_before_the_download(hub, monkeypatch):
    monkeypatch.setattr(download.shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(LucyError, match="Make room"):
        hub.fetch()
    assert "model.safetensors" not in hub.events
