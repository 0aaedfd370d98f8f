"""Naming a file in a chat, and saving those that an agent sends."""

import os.path
import re
from itertools import count
from pathlib import Path

import platformdirs

from lucy.client import Client, Json
from lucy.errors import LucyError
from lucy.media import plain_name

LONGEST_STEM = 200  # bytes
# As a terminal writes a file that is dropped on it: in quotes, or with its spaces escaped.
_PATH = re.compile(r"""'[^']+'|"[^"]+"|(?P<bare>(?:\\.|\S)+)""")


def path_and_text(argument: str) -> tuple[str, str]:
    """Of the command /file."""
    if not (found := _PATH.match(argument)):
        raise LucyError("Say which file: /file PATH, and then any message.")
    path = re.sub(r"\\(.)", r"\1", found["bare"]) if found["bare"] else found[0][1:-1]
    text = argument[found.end() :].strip()
    if os.path.isfile(os.path.expanduser(argument)):  # noqa: PTH111, PTH113 (Path would raise)
        path, text = argument, ""
    return path, text


def save(client: Client, file: Json, folder: Path | None = None) -> Path:
    """It replaces nothing. By default it goes where no program would run or read it unasked."""
    folder = folder or platformdirs.user_downloads_path() / "Lucy"
    name, data = Path(plain_name(file["name"]).lstrip(". ")), client.file(file["id"])
    stem, suffix = name.stem.encode()[:LONGEST_STEM].decode(errors="ignore"), name.suffix[:10]
    paths = (folder / f"{stem}{f' ({n})' if n > 1 else ''}{suffix}" for n in count(1))
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = next(path for path in paths if not (path.exists() or path.is_symlink()))
        with path.open("xb") as written:
            written.write(data)
    except OSError as error:
        raise LucyError(f"Cannot save {name} in {folder}: {error.strerror}.") from None
    return path


def saved(client: Client, answer: Json) -> list[str]:
    """Saves the files of a result or an event, and says what became of each."""
    lines = []
    for file in answer.get("files", ()):
        try:
            lines.append(f"Saved {save(client, file)}")
        except LucyError as error:
            lines.append(str(error))
    return lines
