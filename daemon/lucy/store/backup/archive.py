"""Reading a backup, and trusting nothing in it."""

import gzip
import json
import os
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from lucy.errors import LucyError
from lucy.home import agent_name
from lucy.store.backup.contents import FORMAT, MANIFEST, Manifest, is_database, is_left_out
from lucy.store.disk import flush

_LONGEST_MANIFEST = 1 << 16
_BROKEN = (EOFError, zlib.error, gzip.BadGzipFile, tarfile.TarError)


class Archive:
    """Making one reads the whole file, and refuses it if anything is amiss."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.manifest = self._read_manifest()
        files = (path for path, entry, _ in self._entries() if entry.isreg())
        self.agents = [path.parent.name for path in files if is_database(path) and path.parent.name]

    def unpack(self, part: PurePosixPath, target: Path) -> None:
        """Writes what is under `part` into a new folder, for its owner alone, and durably."""
        target.mkdir(mode=0o700)
        folders = [target]
        for path, entry, content in self._entries():
            if part not in path.parents:
                continue
            # Each is created exclusively, so nothing is written through a link.
            place = target / path.relative_to(part)
            if entry.isdir():
                place.mkdir(mode=0o700)
                folders.append(place)
            elif content:
                with place.open("xb") as file:
                    shutil.copyfileobj(content, file)
                place.chmod(0o600 | entry.mode & 0o100)
                os.utime(place, (entry.mtime, entry.mtime))
                flush(place)
            else:
                place.symlink_to(entry.linkname)
        for folder in folders:
            flush(folder)

    def _read_manifest(self) -> Manifest:
        try:
            with gzip.open(self.file) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
                first = tar.next()
                content = tar.extractfile(first) if first and first.name == MANIFEST else None
                fields = json.loads(content.read(_LONGEST_MANIFEST) if content else "")
            if fields["format"] > FORMAT:
                raise LucyError(f"{self.file} is from a newer Lucy. Upgrade to restore it.")
            manifest = Manifest.model_validate(fields)
        except (*_BROKEN, ValueError, KeyError, TypeError):
            raise LucyError(
                f"{self.file} is not a backup. Name a file that `lucy backup` wrote; "
                "one from `lucy export` is for `lucy import`."
            ) from None
        manifest.agent = manifest.agent and agent_name(manifest.agent)
        return manifest

    def _entries(self) -> Iterator[tuple[PurePosixPath, tarfile.TarInfo, IO[bytes] | None]]:
        folders, seen = {PurePosixPath()}, {PurePosixPath()}
        try:
            with gzip.open(self.file) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
                tar.next()
                while entry := tar.next():
                    path = PurePosixPath(entry.name)
                    placed = path.parent in folders and path.name != ".." and path not in seen
                    ordinary = entry.isreg() or entry.isdir() or entry.issym()
                    if not placed or not ordinary or is_left_out(path):
                        raise LucyError(
                            f"{self.file} holds {entry.name[:80]!r}, which no backup would. "
                            "Nothing was restored; use another backup."
                        )
                    seen.add(path)
                    if entry.isdir():
                        folders.add(path)
                    yield path, entry, tar.extractfile(entry) if entry.isreg() else None
                while stream.read(1 << 20):  # gzip checks its length and checksum at the very end
                    pass
        except _BROKEN:
            raise LucyError(
                f"{self.file} is cut short or damaged. Nothing was restored; use another backup."
            ) from None
