"""Writing a backup while the daemon may be changing every file in it."""

import io
import os
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import IO

from lucy.errors import LucyError, StorageError
from lucy.home import Home
from lucy.store.backup.contents import FORMAT, MANIFEST, Manifest, is_database, is_left_out
from lucy.store.disk import replacing
from lucy.store.sqlite.inspection import snapshot

_NO_LINKS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


@dataclass
class Saved:
    agents: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # those that stand for a part of the home


def save(home: Home, agent: str | None, file: Path, now: datetime) -> Saved:
    """The file is replaced once the backup is complete and on disk."""
    home.require_whole()
    with replacing(file) as draft:
        with tarfile.open("", "w:gz", draft, compresslevel=3) as tar:
            manifest = Manifest(format=FORMAT, time=now, agent=agent).model_dump_json().encode()
            entry = tarfile.TarInfo(MANIFEST)
            entry.size, entry.mode, entry.mtime = len(manifest), 0o600, int(now.timestamp())
            tar.addfile(entry, io.BytesIO(manifest))
            packer = _Packer(tar, home.path.resolve(), agent, file.parent)
            with _opened(home.path.resolve()) as folder:
                packer.add_entries(folder, PurePosixPath())
        if agent and agent not in packer.saved.agents:
            raise LucyError(
                f"{home.agent(agent)} is behind a link, and links are not followed. "
                "Stop the daemon and copy the folder instead."
            )
    return packer.saved


@dataclass
class _Packer:
    """Walks by descriptor, so that a folder which turns into a link meanwhile leads nowhere."""

    tar: tarfile.TarFile
    root: Path
    agent: str | None
    scratch: Path
    saved: Saved = field(default_factory=Saved)

    def add_entries(self, folder: int, within: PurePosixPath) -> None:
        for name in sorted(os.listdir(folder)):
            if self._wants(path := within / name):
                try:
                    with suppress(FileNotFoundError):  # deleted since it was listed
                        self._add(folder, path)
                except PermissionError:
                    raise LucyError(
                        f"Cannot read {self.root / path}. Fix its permissions, or remove it."
                    ) from None

    def _wants(self, path: PurePosixPath) -> bool:
        chosen = not self.agent or path.parts[:2] in (("agents",), ("agents", self.agent))
        return chosen and not is_left_out(path)

    def _add(self, folder: int, path: PurePosixPath) -> None:
        found = os.lstat(path.name, dir_fd=folder)
        entry = tarfile.TarInfo(str(path))
        entry.mode, entry.mtime = found.st_mode & 0o777, int(found.st_mtime)
        if stat.S_ISLNK(found.st_mode):
            entry.type, entry.linkname = tarfile.SYMTYPE, os.readlink(path.name, dir_fd=folder)
            self.tar.addfile(entry)
            if len(path.parts) == 1 or path.parent.parts == ("agents",) or is_database(path):
                self.saved.links.append(str(path))
        elif stat.S_ISDIR(found.st_mode):
            entry.type = tarfile.DIRTYPE
            with _opened(path.name, folder) as inner:
                self.tar.addfile(entry)
                self.add_entries(inner, path)
        elif stat.S_ISREG(found.st_mode):
            # A tar header states the size, so only a copy that holds still can be added.
            with ExitStack() as stack:
                if is_database(path):
                    content = self._copy_database(path, stack)
                else:
                    content = stack.enter_context(tempfile.TemporaryFile(dir=self.scratch))
                    with os.fdopen(os.open(path.name, _NO_LINKS, dir_fd=folder), "rb") as source:
                        shutil.copyfileobj(source, content)
                entry.size = content.seek(0, os.SEEK_END)
                content.seek(0)
                self.tar.addfile(entry, content)

    def _copy_database(self, path: PurePosixPath, stack: ExitStack) -> IO[bytes]:
        try:
            copy = stack.enter_context(snapshot(self.root / path, self.scratch))
        except StorageError:
            (self.root / path).stat()  # raises if the reason is that its agent was just deleted
            raise
        if path.parent.name:
            self.saved.agents.append(path.parent.name)
        return copy


@contextmanager
def _opened(name: str | Path, within: int | None = None) -> Iterator[int]:
    descriptor = os.open(name, _NO_LINKS | os.O_DIRECTORY, dir_fd=within)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
