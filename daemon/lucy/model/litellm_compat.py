"""litellm takes seconds to import and reaches for the network, so it is loaded once, with care."""

import gc
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

import anyio.to_thread
from pydantic import BaseModel

from lucy.model.messages import Json


async def load_litellm() -> Any:
    if _import.cache_info().currsize:
        return _import()
    return await anyio.to_thread.run_sync(_import, abandon_on_cancel=True)


def unstored(litellm: Any, arguments: Json) -> Json:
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


def overhear(stream: Any, listener: Callable[[Json], None]) -> None:
    """Shows each chunk as the provider wrote it, before litellm drops or renames parts of it."""
    source = stream.completion_stream
    has_parser = hasattr(source, "chunk_parser")  # OpenAI's own client has parsed them already
    holder, name = (source, "chunk_parser") if has_parser else (stream, "chunk_creator")
    convert = getattr(holder, name)

    def converting(chunk: Any) -> Any:
        plain = chunk.model_dump(warnings=False) if isinstance(chunk, BaseModel) else chunk
        if isinstance(plain, dict):
            listener(plain)
        return convert(chunk=chunk)

    setattr(holder, name, converting)


def mend_ollama(stream: Any) -> None:
    """litellm deletes <think> tags from Ollama's text, but leaves most of what stood in them.

    It also takes an error in mid-stream for a bad request, which no fallback would answer.
    """
    source = stream.completion_stream
    if type(source).__name__ != "OllamaChatCompletionResponseIterator":
        return
    parse = source.chunk_parser

    def verbatim(chunk: Json) -> Any:
        if "error" in chunk:
            raise OSError(chunk["error"])
        parsed, message = parse(chunk), chunk["message"]
        delta = parsed.choices[0].delta
        delta.content, delta.reasoning_content = message.get("content"), message.get("thinking")
        return parsed

    source.chunk_parser = verbatim


@cache
def _import() -> Any:
    # Without these it fetches a price list and reads any .env file it finds.
    os.environ.update(
        LITELLM_OFFLINE_MODE="true", LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_MODE="PRODUCTION"
    )
    import litellm

    vars(litellm.utils).pop("json_data", None)  # 8 MB that only its import needed
    with suppress(ImportError):  # litellm would import it during the first call
        import_module("litellm.proxy.openai_files_endpoints.common_utils")
    litellm.suppress_debug_info = True
    litellm.drop_params = True
    # Its many objects would make each full collection take a third of a second, and make them so
    # rare that garbage piles up.
    gc.collect()
    gc.freeze()
    gc.collect()
    return litellm
