"""The files of a skill's folder, and nothing beyond it."""

import os
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from lucy.errors import InvalidInputError

MAIN = "SKILL.md"
LARGEST_FILE = 1 << 20
_CLUTTER = ("__pycache__", "node_modules")
_CLOCK_TICK = 20_000_000  # nanoseconds


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER


def stamp(status: os.stat_result) -> object:
    """Equal only while a file is unchanged. A second write within one tick of the kernel's clock
    would leave the same times, so the stamp of a file that new equals nothing."""
    if abs(time.time_ns() - status.st_ctime_ns) < _CLOCK_TICK:
        return object()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def entries(folder: Path | str, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All but the folders under a folder, by relative path. No link is followed."""
    with os.scandir(folder) as scan:
        found = sorted((e for e in scan if not is_clutter(e.name)), key=lambda e: e.name)
    for entry in found:
        if entry.is_dir(follow_symlinks=False) and prefix.count("/") < 16:
            yield from entries(entry.path, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry


def locate(folder: Path, file: str) -> Path:
    path = Path(os.path.realpath(folder / file))
    if Path(file).is_absolute() or not path.is_relative_to(os.path.realpath(folder)):
        raise InvalidInputError(f"{file[:80]!r} leads outside the skill's folder. Use one inside.")
    return path


def read_bytes(folder: Path, file: str) -> bytes:
    try:
        path = locate(folder, file)
        if not stat.S_ISREG(path.stat().st_mode):
            raise InvalidInputError(f"{file[:80]!r} is not a regular file.")
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
            data = opened.read(min(os.fstat(opened.fileno()).st_size, LARGEST_FILE) + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", "No such file")
        raise InvalidInputError(f"Cannot read {file[:80]!r}: {cause}.") from None
    if len(data) > LARGEST_FILE:
        raise InvalidInputError(f"{file[:80]!r} is larger than 1 MiB. Split it.")
    return data


def read_text(folder: Path, file: str) -> str:
    return decode(read_bytes(folder, file), file)


def decode(data: bytes, file: str) -> str:
    try:
        if b"\0" not in data:
            return clean(data.decode())
    except UnicodeDecodeError:
        pass
    raise InvalidInputError(f"{file[:80]!r} is not UTF-8 text. If it is text, save it as UTF-8.")


def clean(text: str) -> str:
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
