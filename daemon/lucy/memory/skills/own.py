"""Keeping the folders of an agent's own skills in line with their versions in SQLite."""

from typing import TYPE_CHECKING

from lucy.memory.skills.draft import Draft
from lucy.memory.skills.mirror import Mirror, digests_of
from lucy.memory.skills.skill import Unreadable
from lucy.store.sqlite.skill_state import SkillState

if TYPE_CHECKING:
    from lucy.store.sqlite.agent import AgentStore


class OwnSkills:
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
