"""The raw settings: config.toml, overlaid with LUCY_<SECTION>__<KEY> variables."""

import hashlib
import json
import os
import tomllib
from typing import Any

from lucy.errors import LucyError
from lucy.home import Home


def read_raw(home: Home) -> dict[str, Any]:
    try:
        raw = tomllib.loads(home.config.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raw = {}
    except (OSError, ValueError) as error:
        raise LucyError(f"Cannot read {home.config}: {error}. Fix it, as UTF-8 TOML.") from error
    raw = {name.lower(): _lower_keys(section) for name, section in raw.items()}
    for variable, value in os.environ.items():
        name, nested, key = variable.removeprefix("LUCY_").lower().partition("__")
        if variable.startswith("LUCY_") and nested and value:
            section = raw.setdefault(name, {})
            if not isinstance(section, dict):
                raise LucyError(f"{variable} cannot be used: set {name} in {home.config}.")
            section[key] = value
    return raw


def fingerprints(raw: dict[str, Any]) -> dict[str, str]:
    """A digest for each key that is set, to compare two processes' settings without secrets."""
    flat: dict[str, Any] = {}
    for name, section in raw.items():
        if isinstance(section, dict):
            flat |= {f"{name}.{key}": value for key, value in section.items()}
        else:
            flat[name] = section
    return {key: _digest(value) for key, value in flat.items()}


def _digest(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:8]


def _lower_keys(section: object) -> object:
    if isinstance(section, list):
        return [_lower_keys(item) for item in section]
    if isinstance(section, dict):
        return {key.lower(): value for key, value in section.items()}
    return section
