"""The folders of an agent's own skills: copies of what SQLite holds, until a person edits them."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from lucy.errors import InvalidInputError
from lucy.memory.skills import files
from lucy.store.disk import flush
from lucy.store.sqlite.skill_state import SkillState

Digests = dict[str, str]
_FOREIGN = "foreign"  # a link or the like, which only a person can have put there


def digests_of(contents: dict[str, bytes]) -> Digests:
    return {path: hashlib.sha256(data).hexdigest() for path, data in contents.items()}


class Mirror:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._staged = root / ".writing"
        self._known: dict[str, tuple[object, Digests]] = {}

    def untouched(self, state: SkillState) -> set[str]:
        return {name for name, (_, then) in state.written.items() if self.digests(name) == then}

    def digests(self, name: str) -> Digests:
        folder = self.root / name
        try:
            if folder.is_symlink():
                return {"": _FOREIGN}
            entries = dict(files.entries(folder))
            stamps = {p: files.stamp(e.stat(follow_symlinks=False)) for p, e in entries.items()}
        except OSError:
            return {"": _FOREIGN} if os.path.lexists(folder) else {}
        if name not in self._known or self._known[name][0] != stamps:
            self._known[name] = stamps, {p: _digest(folder, p, e) for p, e in entries.items()}
        return self._known[name][1]

    def write(self, name: str, contents: dict[str, bytes]) -> None:
        """Each file changes whole and durably, so a crash leaves every one either old or new."""
        folder, found, wanted = self.root / name, self.digests(name), digests_of(contents)
        self._staged.unlink(missing_ok=True)
        for path in found.keys() - wanted.keys():
            (folder / path).unlink()
            flush((folder / path).parent)
        _prune(folder)
        for path, data in contents.items():
            if found.get(path) != wanted[path]:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                self._staged.write_bytes(data)
                self._staged.chmod(0o755 if data.startswith(b"#!") else 0o644)
                flush(self._staged)
                self._staged.replace(folder / path)
                for parent in Path(name, path).parents:
                    flush(self.root / parent)


def _digest(folder: Path, path: str, entry: os.DirEntry[str]) -> str:
    with suppress(InvalidInputError):
        if not entry.is_symlink():
            return digests_of({path: files.read_bytes(folder, path)})[path]
    return _FOREIGN


def _prune(folder: Path) -> None:
    """An empty folder's name may have been forgotten, or be wanted for a file."""
    with suppress(OSError):
        for inner in folder.iterdir():
            if not inner.is_symlink() and not files.is_clutter(inner.name):
                _prune(inner)
        folder.rmdir()
