"""litellm takes seconds to import and reaches for the network, so it is loaded once, with care."""

import gc
import os
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

import anyio.to_thread


async def load_litellm() -> Any:
    if _import.cache_info().currsize:
        return _import()
    return await anyio.to_thread.run_sync(_import, abandon_on_cancel=True)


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
