"""Where a model's requests go."""

from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Protocol

from lucy.model.messages import Json, Request
from lucy.model.profile import is_listed
from lucy.settings.schema import ModelSettings

_OPENAI_FORMAT = ("openai", "lm_studio", "llamafile", "groq", "together_ai")


class Endpoint(Protocol):
    is_cold: bool  # it must read a whole request, slowly, as it holds none of the talk so far

    async def start(self) -> None:
        """Return once requests can be sent."""

    def route(self, request: Request) -> AbstractAsyncContextManager[Json]:
        """litellm's arguments for one call."""


class NamedEndpoint:
    is_cold = False

    def __init__(self, settings: ModelSettings, window: int) -> None:
        name = settings.name or ""
        self._route: Json = {"model": name, "api_base": settings.api_base}
        if settings.api_key:
            self._route["api_key"] = settings.api_key.get_secret_value()
        if name.startswith(("ollama/", "ollama_chat/")):
            # Only Ollama's chat route has tools, and without num_ctx it cuts prompts silently.
            self._route |= {"model": f"ollama_chat/{name.partition('/')[2]}", "num_ctx": window}
        elif name.partition("/")[0] in _OPENAI_FORMAT and not is_listed(name):
            # litellm would drop model.reasoning, for a model that it does not know to reason.
            self._route["allowed_openai_params"] = ["reasoning_effort"]
        if "gemini" in name:  # in a call's id it would be counted as text, and reach other models
            self._route["thought_signature_in_tool_call_id"] = False

    async def start(self) -> None:
        pass

    def route(self, request: Request) -> AbstractAsyncContextManager[Json]:
        return nullcontext(self._route)
