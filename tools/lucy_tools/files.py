"""Reading and writing within one folder, whatever a path or a link says."""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from lucy import ToolError

MOST_BYTES = 2**20
MOST_ENTRIES = 5000
_MOST_LINKS = 40
_MOST_DEPTH = 64
_FOLDER = os.O_RDONLY | os.O_DIRECTORY


def root_of(workspace: Path, granted: Sequence[Path], path: str) -> tuple[Path, str]:
    """The granted folder that a path starts with, or else the workspace; and the path in full."""
    whole = f"{Path.home()}{path[1:]}" if path.startswith("~/") else path
    for root in granted:
        if any(PurePosixPath(whole).is_relative_to(one) for one in (root, root.resolve())):
            return root, whole
    return workspace, whole


def exists(root: Path, path: str) -> bool:
    with suppress(ToolError), _reach(root, path) as (folder, name):
        return bool(os.lstat(name, dir_fd=folder))
    return False


def is_folder(root: Path, path: str) -> bool:
    with suppress(ToolError), _reach(root, path) as (folder, name):
        return stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode)
    return False


def read(root: Path, path: str) -> str:
    """The text as it is stored, with any BOM and CRLF."""
    data = read_bytes(root, path, MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise ToolError(f"{_shown(path)} is over 1 MiB. Use a command such as head or grep.")
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return data.decode()
    raise ToolError(f"{_shown(path)} is binary, or not UTF-8 text. Use a command on it.")


def read_bytes(root: Path, path: str, most: int) -> bytes:
    with _reach(root, path) as (folder, name):
        _require_file(os.lstat(name, dir_fd=folder), path)
        # It may have become a link or a FIFO since.
        handle = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        with os.fdopen(handle, "rb") as file:
            _require_file(os.fstat(handle), path)
            return file.read(most)


def write(root: Path, path: str, text: str) -> None:
    data = text.encode(errors="replace")
    if len(data) > MOST_BYTES:
        raise ToolError(f"{_shown(path)} would be over 1 MiB. Split it into smaller files.")
    write_bytes(root, path, data)


def write_bytes(root: Path, path: str, data: bytes) -> None:
    """Replace the file in one step, keeping its permissions."""
    if path.endswith("/"):
        raise ToolError(f"{_shown(path)} names a folder. Add a file name.")
    with _reach(root, path, create=True) as (folder, name):
        before = None
        with suppress(FileNotFoundError):
            before = os.lstat(name, dir_fd=folder)
            _require_file(before, path)
        with _replacing(folder, name, before) as file:
            file.write(data)


def move(root: Path, path: str, new_root: Path, new_path: str) -> None:
    """It replaces nothing."""
    with _reach(root, path) as (folder, name):
        status = os.lstat(name, dir_fd=folder)
        with _reach(new_root, new_path, create=True) as (new_folder, new_name):
            with suppress(FileNotFoundError):
                os.lstat(new_name, dir_fd=new_folder)
                raise ToolError(f"{_shown(new_path)} exists already. Choose another name.")
            try:
                return os.rename(name, new_name, src_dir_fd=folder, dst_dir_fd=new_folder)
            except OSError as error:
                if error.errno != errno.EXDEV or not stat.S_ISREG(status.st_mode):
                    raise
            handle = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
            with os.fdopen(handle, "rb") as old, _replacing(new_folder, new_name, status) as new:
                shutil.copyfileobj(old, new)
            return os.unlink(name, dir_fd=folder)


@contextmanager
def _replacing(folder: int, name: str, like: os.stat_result | None) -> Iterator[BinaryIO]:
    """A draft, which takes the name once it is whole."""
    draft = f".lucy-{secrets.token_hex(8)}"
    handle = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
    try:
        with os.fdopen(handle, "wb") as file:
            if like:
                os.fchmod(handle, like.st_mode & 0o777)
            yield file
            file.flush()
            os.fsync(handle)
        os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        os.fsync(folder)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft, dir_fd=folder)


def entries(root: Path, path: str) -> list[tuple[str, os.stat_result]]:
    """What a folder holds, by name. Links are not followed."""
    with _reach(root, path) as (parent, name):
        folder = os.open(name, _FOLDER | os.O_NOFOLLOW, dir_fd=parent)
        try:
            with os.scandir(folder) as scan:
                found = [
                    (entry.name, entry.stat(follow_symlinks=False))
                    for entry in islice(scan, MOST_ENTRIES + 1)
                ]
        finally:
            os.close(folder)
    if len(found) > MOST_ENTRIES:
        raise ToolError(f"{_shown(path)} has over {MOST_ENTRIES} entries. Use ls or find.")
    return sorted(found)


def folder(root: Path, path: str) -> Path:
    found = root.joinpath(*_resolve(root, path))
    if not found.is_dir():
        raise ToolError(f"{_shown(path)} is not a folder.")
    return found


@contextmanager
def _reach(root: Path, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
    """The path's open parent and its last name. A link made after `_resolve` is not followed."""
    try:
        *parents, name = _resolve(root, path) or ["."]
        folder = os.open(root, _FOLDER)
        try:
            for parent in parents:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(parent, dir_fd=folder)
                outer, folder = folder, os.open(parent, _FOLDER | os.O_NOFOLLOW, dir_fd=folder)
                os.close(outer)
            yield folder, name
        finally:
            os.close(folder)
    except OSError as error:
        raise ToolError(f"{_shown(path)}: {error.strerror}.") from None
    except ValueError:
        raise ToolError(f"{_shown(path)} is not a valid path.") from None


def _resolve(root: Path, path: str) -> list[str]:
    """The names that lead from the root to the path, with links read as a command reads them."""
    outside = ToolError(
        f"{_shown(path)} leads outside the workspace and any granted folder. Use a path within one."
    )
    names: list[str] = []
    ahead = [path]
    links = 0
    while ahead:
        step = PurePosixPath(ahead.pop())
        if step.is_absolute():
            tops = (root.absolute(), root.resolve(), "/workspace")
            top = next((top for top in tops if step.is_relative_to(top)), None)
            if top is None:
                raise outside
            names = []
            ahead.append(str(step.relative_to(top)))
        elif len(step.parts) != 1:
            ahead += reversed(step.parts)
        elif step.parts == ("..",):
            if not names:
                raise outside
            names.pop()
        elif (here := root.joinpath(*names, step)).is_symlink():
            ahead.append(str(here.readlink()))
            links += 1
        else:
            names.append(step.name)
        if links > _MOST_LINKS or len(names) > _MOST_DEPTH:
            raise ToolError(f"{_shown(path)} goes through too many links or folders.")
    return names


def _require_file(status: os.stat_result, path: str) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise ToolError(f"{_shown(path)} is a folder. Use list_files.")
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{_shown(path)} is not a regular file.")


def _shown(path: str) -> str:
    return repr(path[:200])
