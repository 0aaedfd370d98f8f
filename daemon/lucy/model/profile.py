"""What is known about a model before it is called, without importing litellm."""

import os
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Literal
from urllib.parse import urlsplit

from lucy.model.litellm_compat import model_info
from lucy.settings.schema import Settings
from lucy.store.sqlite.ledger import Charge

EMBEDDED_WINDOW = 3072
UNKNOWN_WINDOW = 8192
LARGEST_DEFAULT_WINDOW = 32000
_LOCAL_SERVERS = ("ollama", "lm_studio", "llamafile", "hosted_vllm")  # as litellm prefixes


@dataclass(frozen=True)
class Prices:
    """Dollars a token; all zero if unknown."""

    prompt: float
    cached: float
    completion: float

    @classmethod
    def of(cls, name: str) -> "Prices":
        known = model_info(name)
        plain = known.get("input_cost_per_token") or 0
        # Any uncached token may be one that was written to the cache, which can cost more.
        prompt = max(plain, known.get("cache_creation_input_token_cost") or 0)
        cached = known.get("cache_read_input_token_cost") or plain
        return cls(prompt, cached, known.get("output_cost_per_token") or 0)

    def charge(self, prompt: int, completion: int = 0, cached: int = 0) -> Charge:
        cached = min(cached, prompt)
        usd = (prompt - cached) * self.prompt + cached * self.cached + completion * self.completion
        return Charge(1, prompt, completion, cached, usd)


@dataclass(frozen=True, kw_only=True)
class Profile:
    name: str
    embedded: bool
    tool_mode: Literal["native", "guided"]
    window: int
    reply_tokens: int
    most_output: int  # reply and reasoning together; the provider refuses to be asked for more
    timeout: float
    max_steps: int
    idle_after: float
    hosted: bool
    vision: bool
    prices: Prices
    effort: str | None  # litellm's word for model.reasoning; None leaves it to the model
    least_effort: str | None
    thinks: bool  # as far as is known
    budgeted_thinking: bool  # an older Claude's: all or nothing for a turn, and a fixed size

    @property
    def small(self) -> bool:
        """It copies examples, overlooks lists and is misled by a crowd of notes."""
        return self.tool_mode == "guided"

    @property
    def slow(self) -> bool:
        """It reads tens of tokens a second, so whatever it has not cached keeps someone waiting."""
        return self.embedded


def profile_of(settings: Settings) -> Profile:
    model = settings.model
    embedded = not model.name
    name = model.name or settings.embedded.model
    known = {} if embedded else model_info(name)
    default_window = EMBEDDED_WINDOW if embedded else known.get("max_input_tokens", UNKNOWN_WINDOW)
    window = model.context_window or min(default_window, LARGEST_DEFAULT_WINDOW)
    timeout = model.timeout or timedelta(seconds=600 if embedded else 120)
    idle_after = settings.background.idle_after or timedelta(seconds=2 if embedded else 10)
    least_effort = None if embedded else _least_effort(name, known)
    effort = least_effort if model.reasoning == "off" or embedded else model.reasoning
    may_think = not known or bool(known.get("supports_reasoning"))
    return Profile(
        name=name,
        embedded=embedded,
        tool_mode=model.tool_mode or ("guided" if embedded else "native"),
        window=window,
        reply_tokens=model.reply_tokens
        or min(window // (12 if embedded else 8), known.get("max_output_tokens", 4096)),
        most_output=known.get("max_output_tokens") or window,
        timeout=timeout.total_seconds(),
        max_steps=settings.agents.max_steps or (12 if embedded else 50),
        idle_after=idle_after.total_seconds(),
        hosted=not embedded and is_hosted(name, model.api_base),
        vision=not embedded
        and bool(known.get("supports_vision") if model.vision is None else model.vision),
        prices=Prices(0, 0, 0) if embedded else Prices.of(name),
        effort=effort,
        least_effort=least_effort,
        thinks=may_think and effort != "none" if effort else _thinks_unasked(name, known),
        budgeted_thinking="claude" in name and not known.get("supports_adaptive_thinking"),
    )


def _least_effort(name: str, known: dict[str, Any]) -> str:
    """Some models cannot stop reasoning, and refuse or ignore being told to."""
    always = known.get("thinking_always_on") and not known.get("supports_between_tools_thinking")
    refuses = known.get("supports_none_reasoning_effort") is False
    return "low" if always or refuses or "gpt-oss" in name else "none"


def _thinks_unasked(name: str, known: dict[str, Any]) -> bool:
    if "claude" in name:
        return bool(known.get("thinking_on_by_default") or known.get("thinking_always_on"))
    return bool(known.get("supports_reasoning")) and known.get("default_reasoning_effort") != "none"


def is_listed(name: str) -> bool:
    return bool(model_info(name))


def retirement(name: str) -> date | None:
    """The day on which its provider stops serving the model, if litellm knows of one."""
    try:
        return date.fromisoformat(model_info(name).get("deprecation_date", ""))
    except ValueError:
        return None


def is_hosted(name: str, api_base: str | None) -> bool:
    """False only for what is known to run here. Any other address on loopback may be a proxy."""
    server = name.partition("/")[0].removesuffix("_chat")
    if server not in _LOCAL_SERVERS or name.endswith(
        ("-cloud", ":cloud")
    ):  # Ollama passes those on
        return True
    base = api_base or os.environ.get(f"{server.upper()}_API_BASE")
    return bool(base) and urlsplit(base).hostname not in ("localhost", "127.0.0.1", "::1")
