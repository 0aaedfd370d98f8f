import json
import math
import os
import signal
from contextlib import suppress
from pathlib import Path

import anyio
import numpy as np
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from safetensors.numpy import save_file
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from tokenizers.pre_tokenizers import Whitespace

from lucy.errors import LucyError
from lucy.model.embeddings import make_embedder
from lucy.model.embeddings.files import (
    LIMITS,
    POOLING,
    PROMPTS,
    SHAPE,
    TOKENIZER,
    WEIGHTS,
    graph_in,
    on_disk,
)
from lucy.model.embeddings.local import LocalEmbedder
from lucy.model.embeddings.value import unit
from lucy.settings.schema import EmbeddingSettings
from tests.support.searching import real_embedder

pytestmark = pytest.mark.anyio
DEFAULT = EmbeddingSettings().local


def embedder_with(events=None, local=DEFAULT):
    return LocalEmbedder(local, ([] if events is None else events).append)


def children_running(folder):
    found = []
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):  # it has just ended
            found += [int(command.parent.name)] * (bytes(folder) in command.read_bytes())
    return found


@pytest.fixture
async def folder(tmp_path):
    await real_embedder().load()
    cached = on_disk(real_embedder().name)
    (tmp_path / "any-name.onnx").write_bytes(graph_in(cached).read_bytes())
    (tmp_path / TOKENIZER).write_bytes((cached / TOKENIZER).read_bytes())
    return tmp_path


async def test_like_texts_are_nearer_than_unlike_ones():
    dog, puppy, tax = await real_embedder().embed(["a dog", "a puppy", "tax " * 2000])
    assert dog.vector @ dog.vector == pytest.approx(1)
    assert dog.vector @ puppy.vector > dog.vector @ tax.vector + 0.3


async def test_a_cached_model_loads_without_a_download(folder):
    events = []
    assert await embedder_with(events).ready()
    assert events == []


async def test_an_unused_model_is_unloaded_and_read_again_when_needed(folder):
    embedder, moved = embedder_with(local=str(folder)), folder / "moved"
    (before,) = await embedder.embed(["a dog"])
    (folder / TOKENIZER).rename(moved)
    embedder.unload_if_unused()
    await embedder.embed(["a cat"])  # it was used, so it is still in memory
    assert children_running(folder)
    embedder.unload_if_unused()
    embedder.unload_if_unused()
    assert not children_running(folder)
    with pytest.raises(LucyError):
        await embedder.embed(["a cat"])
    moved.rename(folder / TOKENIZER)
    assert (await embedder.embed(["a dog"]))[0].vector == pytest.approx(before.vector)


async def test_a_killed_process_is_replaced_and_a_bad_text_harms_no_other(folder):
    embedder = embedder_with(local=str(folder))
    (before,) = await embedder.embed(["a dog"])
    os.kill(*children_running(folder), signal.SIGKILL)
    with suppress(LucyError):  # if it was not seen to have ended yet
        await embedder.embed(["a cat"])
    with pytest.raises(LucyError):
        await embedder.embed(["half a pair: \ud83d"])
    assert (await embedder.embed(["a dog", "a cat"]))[0].vector == pytest.approx(before.vector)


async def test_a_prefetched_query_is_embedded_once_even_if_a_waiter_gives_up(folder):
    await (embedder := embedder_with(local=str(folder))).load()
    embedder.prefetch(text := "a dog " * 200)
    with anyio.move_on_after(0):
        await embedder.embed([text], query=True)
    (asked,), (indexed,) = await embedder.embed([text], query=True), await embedder.embed([text])
    assert asked is indexed


async def test_a_folder_sets_its_own_pooling_and_prompts(folder):
    (plain,) = await embedder_with(local=str(folder)).embed(["query: a dog"])
    (folder / PROMPTS).write_text(json.dumps({"prompts": {"query": "query: "}}))
    (prompted,) = await embedder_with(local=str(folder)).embed(["a dog"], query=True)
    assert prompted.vector == pytest.approx(plain.vector)
    assert prompted.spans == ((0, 1), (2, 5))
    (folder / POOLING).parent.mkdir()
    (folder / POOLING).write_text(json.dumps({"pooling_mode_cls_token": True}))
    (first_token,) = await embedder_with(local=str(folder)).embed(["a dog"], query=True)
    assert first_token.vector @ plain.vector < 0.99


async def test_a_folder_without_a_model_is_refused_plainly(tmp_path):
    with pytest.raises(LucyError, match=r"embedding\.local"):
        await embedder_with(local=str(tmp_path)).load()


async def test_a_hosted_model_is_called_once_and_its_errors_quote_nothing(lucy):
    requests = []

    async def embeddings(request):
        requests.append(texts := (await request.json())["input"])
        if texts == ["private"]:
            return web.json_response({"error": {"message": "private"}}, status=500)
        data = [
            {"object": "embedding", "index": index, "embedding": [3.0 * index, 4.0]}
            for index in reversed(range(len(texts)))
        ]
        usage = {"prompt_tokens": 1, "total_tokens": 1}
        return web.json_response({"object": "list", "model": "m", "data": data, "usage": usage})

    app = web.Application()
    app.router.add_post("/embeddings", embeddings)
    async with TestServer(app) as server:
        url = str(server.make_url(""))
        settings = EmbeddingSettings(name="openai/m", api_base=url, api_key="k")
        embedder = make_embedder(settings, print, lucy.daemon.caps)
        first, second = await embedder.embed(["a", "b"])
        assert [*first.vector, *second.vector] == pytest.approx([0, 1, 0.6, 0.8])
        with pytest.raises(LucyError, match="openai/m") as failure:
            await embedder.embed(["private"])
    assert "private" not in str(failure.value)
    assert len(requests) == 2


def random_bert(words, size=8, inner=16):
    shapes = {
        "embeddings.word_embeddings.weight": (words, size),
        "embeddings.position_embeddings.weight": (16, size),
        "embeddings.token_type_embeddings.weight": (2, size),
    }
    layers = {f"attention.{n}": (size, size) for n in ("self.query", "self.key", "self.value")}
    layers |= {"attention.output.dense": (size, size), "attention.output.LayerNorm": (size,)}
    layers |= {"intermediate.dense": (inner, size), "output.dense": (size, inner)}
    layers |= {"output.LayerNorm": (size,)}
    parts = {f"encoder.layer.0.{name}": shape for name, shape in layers.items()}
    for name, shape in (parts | {"embeddings.LayerNorm": (size,)}).items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    chance = np.random.default_rng(1)
    return {name: chance.normal(0, 0.5, shape).astype(np.float32) for name, shape in shapes.items()}


def run_bert(weights, ids, heads=2):
    """One layer, in plain arithmetic."""

    def dense(x, name):
        name = f"encoder.layer.0.{name}"
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    tables = {"word": ids, "position": range(len(ids)), "token_type": 0}
    x = sum(weights[f"embeddings.{name}_embeddings.weight"][at] for name, at in tables.items())
    x = norm(x, "embeddings")
    q, k, v = (np.hsplit(dense(x, f"attention.self.{n}"), heads) for n in ("query", "key", "value"))
    shares = [np.exp(q[h] @ k[h].T / q[h].shape[1] ** 0.5) for h in range(heads)]
    mixed = np.hstack([s / s.sum(1, keepdims=True) @ v[h] for h, s in enumerate(shares)])
    x = norm(x + dense(mixed, "attention.output.dense"), "encoder.layer.0.attention.output")
    inner = dense(x, "intermediate.dense")
    inner *= (1 + np.vectorize(math.erf)(inner / 2**0.5)) / 2
    return norm(x + dense(inner, "output.dense"), "encoder.layer.0.output")


async def test_a_model_in_safetensors_is_converted_once_and_read_in_windows(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    tokenizer = Tokenizer(WordLevel({word: id for id, word in enumerate("abcdefgh")}, "a"))
    tokenizer.pre_tokenizer = Whitespace()
    tokenizer.save(str(tmp_path / TOKENIZER))
    save_file(weights := random_bert(8), tmp_path / WEIGHTS)
    (tmp_path / LIMITS).write_text('{"max_seq_length": 4}')
    shape = {"hidden_act": "gelu", "hidden_size": 8, "layer_norm_eps": 1e-12}
    shape |= {"num_hidden_layers": 1, "num_attention_heads": 2}
    (tmp_path / SHAPE).write_text(json.dumps(shape | {"model_type": "another"}))
    with pytest.raises(LucyError, match="BERT"):
        await embedder_with(local=str(tmp_path)).load()
    (tmp_path / SHAPE).write_text(json.dumps(shape | {"model_type": "bert"}))
    (found,) = await embedder_with(local=str(tmp_path)).embed(["b c d e h g"])
    states = np.vstack([run_bert(weights, [1, 2, 3, 4]), run_bert(weights, [7, 6])])
    assert found.words == pytest.approx(unit(states), abs=0.03)
    assert found.vector == pytest.approx(unit(states.mean(axis=0)), abs=0.03)
    assert found.spans[-1] == (10, 11)
    assert await embedder_with(local=str(tmp_path)).ready()
