"""The versions of an agent's own skills, and the owner's pins."""

from typing import Any

from sqlalchemy import JSON
from sqlmodel import Field, col, func, select

from lucy.store.rows import Row, SkillPin, SkillVersion
from lucy.store.sqlite.skill_state import SkillState
from lucy.store.sqlite.table import Queries

_IN_ORDER = select(SkillVersion).order_by(col(SkillVersion.name), col(SkillVersion.number))


class SkillFolder(Row, table=True):
    __tablename__ = "skill_folder"

    name: str = Field(primary_key=True)
    number: int
    digests: dict[str, str] = Field(sa_type=JSON)


class SkillRows(Queries):
    def state(self) -> SkillState:
        return SkillState.read(self._db.all)

    def versions(self, name: str | None = None) -> list[SkillVersion]:
        query = _IN_ORDER if name is None else _IN_ORDER.where(SkillVersion.name == name)
        return self._db.all(query)

    def version(self, name: str, number: int) -> SkillVersion | None:
        return self._db.get(SkillVersion, name, number)

    def append(self, **columns: Any) -> int:
        last = select(func.max(SkillVersion.number)).where(SkillVersion.name == columns["name"])
        return self._db.save(SkillVersion(number=(self._db.first(last) or 0) + 1, **columns)).number

    def rewrite(self, name: str, versions: list[SkillVersion]) -> None:
        """Replace a skill's whole history. With no versions, the skill is removed."""
        with self._db.transaction():
            self._db.remove(SkillVersion, [name])
            for version in versions:
                self._db.put(version)
            self._db.update(SkillFolder, name, number=0)

    def note_written(self, name: str, number: int, digests: dict[str, str]) -> None:
        self._db.put(SkillFolder(name=name, number=number, digests=digests))

    def drop_written(self, name: str) -> None:
        self._db.remove(SkillFolder, [name])

    def pin(self, name: str) -> None:
        self._db.put(SkillPin(name=name))

    def unpin(self, name: str) -> None:
        self._db.remove(SkillPin, [name])
