"""What is known about a model before it is called, without importing litellm."""

import json
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from lucy.settings.schema import Settings
from lucy.store.ledger import Charge

EMBEDDED_WINDOW = 3072
UNKNOWN_WINDOW = 8192
LARGEST_DEFAULT_WINDOW = 32000


@dataclass(frozen=True)
class Prices:
    """Dollars a token; all zero if unknown."""

    prompt: float
    cached: float
    completion: float

    @classmethod
    def of(cls, name: str) -> "Prices":
        known = _listing(name)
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
    guided: bool
    window: int
    reply_tokens: int
    timeout: float
    max_steps: int
    idle_after: float
    hosted: bool
    prices: Prices


def profile_of(settings: Settings) -> Profile:
    model = settings.model
    embedded = not model.name
    name = model.name or settings.embedded.model
    known = {} if embedded else _listing(name)
    default_window = EMBEDDED_WINDOW if embedded else known.get("max_input_tokens", UNKNOWN_WINDOW)
    window = model.context_window or min(default_window, LARGEST_DEFAULT_WINDOW)
    guided = model.tool_mode == "guided" if model.tool_mode else embedded
    timeout = model.timeout or timedelta(seconds=600 if embedded else 120)
    idle_after = settings.background.idle_after or timedelta(seconds=2 if embedded else 10)
    return Profile(
        name=name,
        embedded=embedded,
        guided=guided,
        window=window,
        reply_tokens=model.reply_tokens
        or min(window // (12 if embedded else 8), known.get("max_output_tokens", 4096)),
        timeout=timeout.total_seconds(),
        max_steps=settings.agents.max_steps or (12 if embedded else 50),
        idle_after=idle_after.total_seconds(),
        hosted=not embedded and is_hosted(name, model.api_base),
        prices=Prices(0, 0, 0) if embedded else Prices.of(name),
    )


def is_hosted(name: str, api_base: str | None) -> bool:
    if api_base:
        return urlsplit(api_base).hostname not in ("localhost", "127.0.0.1", "::1")
    return not name.startswith("ollama")


def litellm_file(path: str) -> Path:
    spec = find_spec("litellm")
    assert spec and spec.origin
    return Path(spec.origin).parent / path


@cache
def _listing(name: str) -> dict[str, Any]:
    listings = json.loads(litellm_file("model_prices_and_context_window_backup.json").read_bytes())
    return dict(listings.get(name) or listings.get(name.partition("/")[2]) or {})
