"""The raw settings: config.toml, overlaid with LUCY_<SECTION>__<KEY>, then credentials."""

import hashlib
import json
import os
import tomllib
from typing import Any

from lucy.errors import LucyError
from lucy.home import Home
from lucy.settings.credentials import Credential, credential_settings

_CREDENTIAL = "credential"


def read_raw(home: Home) -> dict[str, Any]:
    try:
        raw = tomllib.loads(home.config.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raw = {}
    except (OSError, ValueError) as error:
        raise LucyError(f"Cannot read {home.config}: {error}. Fix it, as UTF-8 TOML.") from error
    raw = {name.lower(): _lower_keys(section) for name, section in raw.items()}

    def override(source: str, name: str, key: str, value: str) -> None:
        section = raw.setdefault(name, {})
        if not isinstance(section, dict):
            raise LucyError(f"{source} cannot be used: set {name} in {home.config}.")
        section[key] = value

    for variable, value in os.environ.items():
        name, nested, key = variable.removeprefix("LUCY_").lower().partition("__")
        if variable.startswith("LUCY_") and nested and value:
            override(variable, name, key, value)
    for setting, value in credential_settings().items():
        name, _, key = setting.partition(".")
        override(f"The credential {setting}", name, key, value)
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


def differences(ours: dict[str, str], theirs: dict[str, str]) -> list[str]:
    """The keys on which two sets of fingerprints disagree, credentials aside."""
    pairs = {key: (ours.get(key), theirs.get(key)) for key in ours | theirs}
    return sorted(key for key, (a, b) in pairs.items() if a != b and _CREDENTIAL not in (a, b))


def _digest(value: object) -> str:
    if isinstance(value, Credential):
        return _CREDENTIAL
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:8]


def _lower_keys(section: object) -> object:
    if isinstance(section, list):
        return [_lower_keys(item) for item in section]
    if isinstance(section, dict):
        return {key.lower(): value for key, value in section.items()}
    return section
