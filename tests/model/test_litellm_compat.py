"""What Lucy assumes of the insides of litellm, openai and tiktoken. An upgrade may break any.

The providers' streams, Ollama's among them, are read in test_providers.py and test_reasoning.py.
"""

import json
import subprocess
import sys

import pytest

from lucy.model import litellm_compat as compat
from lucy.model.stream import stream_completion

pytestmark = pytest.mark.anyio
SCHEMA = {"type": "object", "properties": {}}


def arguments(provider):
    route = {"model": "openai/stand-in", "api_base": provider.url, "api_key": provider.key}
    return route | {"messages": [{"role": "user", "content": "Hello."}], "max_tokens": 99}


def test_an_entry_of_the_price_list_is_found_as_a_full_parse_would_find_it():
    listed = json.loads(compat.litellm_file(compat.PRICE_LIST).read_bytes())
    models = [name for name, entry in listed.items() if "litellm_provider" in entry]
    for name in [*models[::400], models[-1]]:
        assert compat.model_info(name) == listed[name]
    assert compat.model_info("anthropic/claude-haiku-4-5")["input_cost_per_token"]
    assert compat.model_info("openai/search_context_cost_per_query") == {}  # a field's name


def test_the_tokenizer_works_without_its_second_copy_of_the_tokens():
    encoding = compat.encoding()
    assert encoding._mergeable_ranks == {}
    assert encoding.decode_bytes(encoding.encode_ordinary("Añ egg")) == "Añ egg".encode()


def test_a_fresh_import_leaves_out_what_is_never_used():
    program = """
import gc, sys, anyio
from lucy.model.litellm_compat import load_litellm
litellm = anyio.run(load_litellm)
assert gc.isenabled() and gc.get_freeze_count() > 100_000
assert "json_data" not in vars(litellm.utils)
assert sum(name.startswith("openai.types.") for name in sys.modules) < 600
import openai.resources.beta
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(("more", "is_lazy"), [("", True), ("SET_UP = True", False)])
def test_only_a_package_of_plain_exports_is_made_lazy(tmp_path, monkeypatch, more, is_lazy):
    (package := tmp_path / f"outer_{is_lazy}" / "inner").mkdir(parents=True)
    exports = "from .a import A as A, C\nfrom .b import (\n    B as Other,\n)\n"
    (package / "__init__.py").write_text(f"# Made by a tool.\n{exports}{more}")
    (package / "a.py").write_text("A, C = 1, 3")
    (package / "b.py").write_text("B = 2")
    monkeypatch.syspath_prepend(tmp_path)
    name = f"outer_{is_lazy}.inner"
    monkeypatch.setattr(sys, "meta_path", [compat.LazyExports(name), *sys.meta_path])
    inner = __import__(name).inner
    assert (inner.A, inner.C, f"{name}.b" not in sys.modules) == (1, 3, is_lazy)
    assert inner.Other == 2


async def test_what_is_skipped_is_still_there_to_skip(provider, monkeypatch):
    litellm, skipped = await compat.load_litellm(), set()
    for place, stand_in in compat.SKIPPED.items():

        def noting(*arguments, place=place, stand_in=stand_in, **options):
            skipped.add(place)
            return stand_in(*arguments, **options)

        monkeypatch.setattr(getattr(litellm, place[0]), place[1], noting)
    await stream_completion(arguments(provider), 60, lambda _: None)
    assert skipped == set(compat.SKIPPED)


async def test_a_signature_in_an_old_calls_id_reaches_no_other_model(provider):
    request, id = arguments(provider), "call_1__thought__c2lnbmVk"
    call = {"id": id, "type": "function", "function": {"name": "look", "arguments": "{}"}}
    request["messages"] += [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": id, "content": "Nothing."},
    ]
    request["tools"] = [{"type": "function", "function": {"name": "look", "parameters": SCHEMA}}]
    await stream_completion(request, 60, lambda _: None)
    assert provider.requests[-1].messages[-1]["tool_call_id"] == "call_1"


async def test_an_answer_is_assembled_once_and_priced_only_then(provider, monkeypatch):
    litellm, calls = await compat.load_litellm(), []

    def count(holder, name):
        original = getattr(holder, name)
        monkeypatch.setattr(holder, name, lambda *a, **k: calls.append(name) or original(*a, **k))

    count(litellm, "stream_chunk_builder")
    count(litellm.Logging, "response_cost_calculator")
    answer = await stream_completion(arguments(provider), 60, lambda _: None)
    assert answer.text
    assert answer.usage.prompt
    assert calls[0] == "stream_chunk_builder"
    assert calls.count("stream_chunk_builder") == 1
