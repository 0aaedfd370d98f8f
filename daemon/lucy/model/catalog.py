"""What is known about a model before it is called, without importing litellm."""

import json
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lucy.settings.schema import Settings

EMBEDDED_WINDOW = 3072
UNKNOWN_WINDOW = 8192
LARGEST_DEFAULT_WINDOW = 32000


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
    )


def litellm_file(path: str) -> Path:
    spec = find_spec("litellm")
    assert spec and spec.origin
    return Path(spec.origin).parent / path


@cache
def _listing(name: str) -> dict[str, Any]:
    listings = json.loads(litellm_file("model_prices_and_context_window_backup.json").read_bytes())
    return dict(listings.get(name) or listings.get(name.partition("/")[2]) or {})
