"""litellm takes seconds to import and reaches for the network, so it is loaded once, with care."""

import gc
import os
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

import anyio.to_thread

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
