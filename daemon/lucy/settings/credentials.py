"""systemd's credentials: files in $CREDENTIALS_DIRECTORY, named after settings or variables."""

import os
import re
from pathlib import Path

from lucy.errors import LucyError

_VARIABLE = re.compile(r"(?!LUCY_)[A-Z][A-Z0-9_]*")


class Credential(str):
    """A setting that only the service is given, so a command is not expected to share it."""


def private_folders() -> list[Path]:
    """Where systemd keeps the service's keys and its socket."""
    named = (os.environ.get(name) for name in ("CREDENTIALS_DIRECTORY", "RUNTIME_DIRECTORY"))
    return [Path(folder) for folder in named if folder]


def credential_settings() -> dict[str, Credential]:
    """By `section.key`. Files that name no section, such as a queue's ca.pem, are left alone."""
    if not (files := _files()):
        return {}
    from lucy.settings.schema import Settings  # slow, and most commands have no credentials

    sections = Settings.model_fields.keys() - {"queues", "chats"}
    found = {}
    for file in files:
        section, _, key = re.sub(r"^lucy_(.+?)__", r"\1.", file.name.lower()).partition(".")
        if section in sections and key and (value := _read(file)):
            found[f"{section}.{key}"] = Credential(value)
    return found


def credential_variables() -> dict[str, str]:
    """Those such as ANTHROPIC_API_KEY, which libraries look for in the environment."""
    named = (file for file in _files() if _VARIABLE.fullmatch(file.name))
    return {file.name: value for file in named if (value := _read(file))}


def _files() -> list[Path]:
    if not (folder := os.environ.get("CREDENTIALS_DIRECTORY")):
        return []
    try:
        return sorted(Path(folder).iterdir())
    except OSError:  # a shell can inherit the variable from a service that is not ours
        return []


def _read(file: Path) -> str:
    try:
        text = file.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise LucyError(f"Cannot read {file}: {error.strerror}. Check the unit.") from None
    except ValueError:  # its message would quote the secret
        text = "\0"
    if "\0" in text:
        raise LucyError(f"The credential {file.name} is not text. Save it as UTF-8.")
    return text
