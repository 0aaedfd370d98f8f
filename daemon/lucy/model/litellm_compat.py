"""Everything that leans on the insides of litellm, or of openai and tiktoken, which come with it.

litellm takes seconds to import and reaches for the network, so it is loaded once, with care. Its
price list and its tokenizer are read without importing it.
"""

import gc
import json
import os
import re
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import anyio.to_thread
import tiktoken
from pydantic import BaseModel

from lucy.model.messages import Json

# Without these it fetches a price list and reads any .env file it finds.
OFFLINE = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_MODE": "PRODUCTION",
}
PRICE_LIST = "model_prices_and_context_window_backup.json"
# Work that it does in every call, only for its proxy, and what stands in for each function.
SKIPPED: dict[tuple[str, str], Callable[..., object]] = {
    ("utils", "update_response_metadata"): lambda *_, **__: None,  # prices an unread stream
    ("main", "update_messages_with_model_file_ids"): lambda messages, **_: messages,
    ("main", "_history_without_unanswered_tool_search_calls"): lambda *_, **__: None,
    ("Logging", "_record_zero_cost_diagnostic"): lambda *_, **__: None,
}
_EXPORT = re.compile(r"^from (\.\w+) import (\([\w\s,]*\)|[\w ,]+$)", re.MULTILINE)
_IMPORTING = threading.Lock()


class WebPageError(Exception):
    """What came back, with status 200, is a page such as a proxy's login form."""


def litellm_file(path: str) -> Path:
    spec = find_spec("litellm")
    assert spec and spec.origin
    return Path(spec.origin).parent / path


@cache
def model_info(name: str) -> Json:
    """Its entry in litellm's price list, or nothing. Parsing the whole list would take 25 MB."""
    text = litellm_file(PRICE_LIST).read_bytes()
    for key in filter(None, (name, name.partition("/")[2])):
        for found in re.finditer(re.escape(json.dumps(key).encode()) + rb"\s*:\s*(?={)", text):
            entry, _ = json.JSONDecoder().raw_decode(text[found.end() :].decode())
            if "litellm_provider" in entry:  # or the name is that of a field within an entry
                return dict(entry)
    return {}


@cache
def encoding() -> tiktoken.Encoding:
    os.environ["TIKTOKEN_CACHE_DIR"] = str(litellm_file("litellm_core_utils/tokenizers"))
    loaded = tiktoken.get_encoding("cl100k_base")
    # Its Rust core has its own copy, and this one takes 15 MB.
    vars(loaded).get("_mergeable_ranks", {}).clear()
    return loaded


async def load_litellm() -> Any:
    def import_once() -> Any:
        with _IMPORTING:
            return _import()

    if _import.cache_info().currsize:
        return _import()
    return await anyio.to_thread.run_sync(import_once, abandon_on_cancel=True)


@cache
def _import() -> Any:
    os.environ.update(OFFLINE)
    sys.meta_path.insert(0, LazyExports("openai.types"))  # most are for APIs that are never called
    # It makes a million objects that live for ever. Collecting among them would add seconds to the
    # import, and a third of a second to each full collection afterwards.
    gc.disable()
    try:
        litellm: Any = import_module("litellm")
        vars(litellm.utils).pop("json_data", None)  # 8 MB that only its import needed
        gc.freeze()
        gc.collect()  # instant now; it makes the collector forget how many objects there were
    finally:
        gc.enable()
    litellm.suppress_debug_info = True
    litellm.drop_params = True
    litellm.disable_token_counter = True  # it would make up a usage where the provider gives none
    litellm.DEFAULT_MAX_RETRIES = 0  # for embeddings, it reads `max_retries=0` as this default
    for (module, name), stand_in in SKIPPED.items():
        setattr(getattr(litellm, module), name, stand_in)
    unsign = litellm.utils.messages_without_foreign_thought_signatures

    def unsign_if_signed(kind: str, model: str, messages: list[Json] | None, provider: str) -> Any:
        """It validates every message, only to look for Gemini's signatures in the calls' ids."""
        ids = "".join(message.get("tool_call_id") or "" for message in messages or ())
        return unsign(kind, model, messages, provider) if "__thought__" in ids else None

    litellm.utils.messages_without_foreign_thought_signatures = unsign_if_signed
    return litellm


class LazyExports(MetaPathFinder):
    """Within one package, those that only re-export names import each when it is first used."""

    def __init__(self, package: str) -> None:
        self._prefix = f"{package}."

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if f"{name}.".startswith(self._prefix) else None
        if spec and spec.origin and spec.origin.endswith("__init__.py"):
            spec.loader = _LazyLoader(name, spec.origin)
        return spec


class _LazyLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        source = self.get_source(self.name) or ""
        if re.sub(r"#.*|from __future__.*|\s", "", _EXPORT.sub("", source)):
            return super().exec_module(module)
        homes = {
            name: (home, original or name)
            for home, names in _EXPORT.findall(source)
            for original, name in re.findall(r"(?:(\w+) as )?(\w+)", names)
        }

        def find(name: str) -> object:
            if name not in homes:
                raise AttributeError(name)
            home, original = homes[name]
            vars(module)[name] = value = getattr(import_module(home, self.name), original)
            return value

        return vars(module).update(__getattr__=find, __all__=list(homes))


def response_headers(error: Exception) -> Mapping[str, str]:
    return getattr(error, "litellm_response_headers", None) or {}


async def start_stream(arguments: Json, timeout: float) -> Any:
    litellm = await load_litellm()
    stream = await litellm.acompletion(
        **_without_storage(litellm, arguments),
        stream=True,
        stream_options={"include_usage": True},
        timeout=timeout,
        max_retries=0,
    )
    # Or it would price the call again, and copy it all for callbacks, of which it has none.
    with suppress(AttributeError):
        stream.logging_obj.refuse_stream_success()
    return stream


async def listen_to_raw_chunks(stream: Any, listener: Callable[[Json], None]) -> None:
    """Shows each chunk as the provider wrote it, before litellm drops or renames parts of it."""
    headers = stream._hidden_params.get("additional_headers") or {}
    if "html" in headers.get("llm_provider-content-type", ""):
        raise WebPageError
    source = await stream.fetch_stream()  # Gemini's is not opened before it is read
    if type(source).__name__ == "OllamaChatCompletionResponseIterator":
        _fix_ollama_parser(source)
    has_parser = hasattr(source, "chunk_parser")  # OpenAI's own client has parsed them already
    holder, name = (source, "chunk_parser") if has_parser else (stream, "chunk_creator")
    convert = getattr(holder, name)

    def converting(chunk: Any) -> Any:
        plain = chunk.model_dump(warnings=False) if isinstance(chunk, BaseModel) else chunk
        if isinstance(plain, dict):
            listener(plain)
        return convert(chunk=chunk)

    setattr(holder, name, converting)


def has_ended(stream: Any) -> bool:
    """The usage comes last. Asked for more, litellm assembles and prices the answer once again."""
    return bool(stream.sent_stream_usage)


def has_usage(stream: Any) -> bool:
    """False if the usage in the last chunk is litellm's, and not the provider's."""
    return stream.final_usage() is not None


def _without_storage(litellm: Any, arguments: Json) -> Json:
    """The arguments, asking OpenAI to keep no copy. By default it keeps one for 30 days."""
    base, tools = arguments.get("api_base"), arguments.get("tools")
    name, provider, *_ = litellm.get_llm_provider(arguments["model"], api_base=base)
    route, name = litellm.main.responses_api_bridge_check(
        name,
        provider,
        tools=tools,
        reasoning_effort=arguments.get("reasoning_effort"),
        api_base=base,
    )
    if route.get("mode") != "responses":
        # Other servers of the chat format may refuse a field that they do not know.
        is_openai = provider == "openai" and route.get("litellm_provider") == "openai"
        return arguments | {"store": False} if is_openai else arguments
    more: Json = {"store": False}
    if route.get("supports_reasoning"):  # with no copy kept, reasoning must travel with the turn
        more["include"] = ["reasoning.encrypted_content"]
    if tools:  # on this route, a tool that does not say so has all its parameters made required
        more["tools"] = [
            tool | {"function": tool["function"] | {"strict": False}} for tool in tools
        ]
    return arguments | more


def _fix_ollama_parser(source: Any) -> None:
    """litellm deletes <think> tags from Ollama's text, but leaves most of what stood in them.

    It also takes an error in mid-stream for a bad request, which no fallback would answer.
    """
    parse = source.chunk_parser

    def verbatim(chunk: Json) -> Any:
        if "error" in chunk:
            raise OSError(chunk["error"])
        parsed, message = parse(chunk), chunk["message"]
        delta = parsed.choices[0].delta
        delta.content, delta.reasoning_content = message.get("content"), message.get("thinking")
        return parsed

    source.chunk_parser = verbatim
