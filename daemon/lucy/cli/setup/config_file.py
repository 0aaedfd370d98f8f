"""Putting answers into config.toml, all at once or not at all."""

import json
import os
import re
import signal
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lucy.cli.setup.asking import Answers
from lucy.errors import LucyError
from lucy.home import Home, shipped


def read(home: Home) -> bytes | None:
    try:
        return home.config.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise home.unusable(error) from None


def is_untouched(config: bytes | None) -> bool:
    return config is None or config == _template().encode()


def filled(**sections: Answers) -> str:
    """The commented file, with each answer in place of its example."""
    text = _template()
    for section, answers in sections.items():
        for key, value in answers.items():
            found = re.search(rf"(?ms)^\[{section}\]$.*?^(# {key} = [^\n]*\n)", text)
            assert found, key
            text = text[: found.start(1)] + _line(key, value) + text[found.end(1) :]
    return text


def with_chat(text: str, entry: Answers) -> str:
    """With the entry at its end, and no other byte changed."""
    added = "\n[[chats]]\n" + "".join(_line(key, value) for key, value in entry.items())
    added = added if text.endswith("\n") else f"\n{added}"
    text += added.replace("\n", "\r\n") if "\r\n" in text else added
    try:
        tomllib.loads(text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    except ValueError:  # it has `chats = [...]`, which no entry can follow
        raise LucyError(
            "The chat was not added. In config.toml, list chats as [[chats]]."
        ) from None
    return text


def write(home: Home, text: str, before: bytes | None) -> None:
    home.create()
    try:
        with tempfile.TemporaryDirectory(dir=home.path, prefix=".init-") as folder:
            draft = Path(folder) / home.config.name
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
            if read(home) != before:
                raise LucyError(f"{home.config} was changed meanwhile, and is left as it is.")
            draft.replace(home.config)
    except OSError as error:
        raise home.unusable(error) from None


@contextmanager
def uninterrupted() -> Iterator[None]:
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def _template() -> str:
    return shipped("config", "config.toml").read_text(encoding="utf-8")


def _line(key: str, value: str) -> str:
    return f"{key} = {json.dumps(value, ensure_ascii=False)}\n"  # printable JSON is TOML too
