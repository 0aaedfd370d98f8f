"""The folders of an agent's own skills: copies of what SQLite holds, until a person edits them."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lucy.errors import InvalidInputError
from lucy.memory.skills import files
from lucy.memory.skills.draft import Draft
from lucy.memory.skills.skill import Unreadable
from lucy.store.disk import flush
from lucy.store.sqlite.skill_state import SkillState

if TYPE_CHECKING:
    from lucy.store.sqlite.agent import AgentStore

Digests = dict[str, str]
_FOREIGN = "foreign"  # a link or the like, which only a person can have put there


def digests_of(contents: dict[str, bytes]) -> Digests:
    return {path: hashlib.sha256(data).hexdigest() for path, data in contents.items()}


class Mirror:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._temporary = root / ".writing"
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
        self._temporary.unlink(missing_ok=True)
        for path in found.keys() - wanted.keys():
            (folder / path).unlink()
            flush((folder / path).parent)
        _prune(folder)
        for path, data in contents.items():
            if found.get(path) != wanted[path]:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                self._temporary.write_bytes(data)
                self._temporary.chmod(0o755 if data.startswith(b"#!") else 0o644)
                flush(self._temporary)
                self._temporary.replace(folder / path)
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


class OwnSkills:
    """Keeps the mirror in step with the versions in SQLite."""

    def __init__(self, store: "AgentStore", mirror: Mirror) -> None:
        self._database = store.database
        self._rows = store.skills
        self._mirror = mirror
        self.failures: tuple[Unreadable, ...] = ()

    def current(self, name: str) -> Draft | None:
        version = self._rows.version(name, self._rows.state().latest.get(name, 0))
        return Draft.of(version) if version else None

    def sync(self) -> SkillState:
        """Inside a transaction nothing is written, since that may yet be rolled back."""
        state = self._rows.state()
        if self._database.in_transaction:
            return state
        behind = [
            name
            for name in state.latest | state.written
            if name not in state.written
            or state.written[name][0] != state.latest.get(name)
            or not self._mirror.digests(name)
        ]
        self.failures = ()
        for name in behind:
            try:
                self._catch_up(name, state)
            except OSError as error:
                problem = f"Its newest version cannot be written: {error.strerror}."
                self.failures += (Unreadable(self._mirror.root / name, problem),)
        return self._rows.state() if behind else state

    def _catch_up(self, name: str, state: SkillState) -> None:
        draft = self.current(name)
        contents = draft.contents() if draft else {}
        _, before = state.written.get(name, (0, {}))
        found, wanted = self._mirror.digests(name), digests_of(contents)
        if before and not found:
            # Else a crash while the folder is put back would look like a person's deletions.
            self._rows.note_written(name, 0, before := {})
        paths = found | before | wanted
        if all(found.get(path) in (before.get(path), wanted.get(path)) for path in paths):
            self._mirror.write(name, contents)
            if draft:
                self._rows.note_written(name, state.latest[name], wanted)
        if not draft:
            self._rows.drop_written(name)
