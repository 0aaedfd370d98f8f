"""The versions of an agent's own skills, and the owner's pins."""

import json
from typing import Any

from sqlmodel import col, delete, func, select

from lucy.store.rows import SkillPin, SkillVersion
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import driver
from lucy.store.sqlite.skill_state import SkillState

_IN_ORDER = select(SkillVersion).order_by(col(SkillVersion.name), col(SkillVersion.number))


class SkillRows:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._transaction = database.transaction

    def state(self) -> SkillState:
        return SkillState.read(self._database.rows)

    def versions(self, name: str | None = None) -> list[SkillVersion]:
        query = _IN_ORDER if name is None else _IN_ORDER.where(SkillVersion.name == name)
        with self._transaction() as session:
            return list(session.exec(query))

    def version(self, name: str, number: int) -> SkillVersion | None:
        with self._transaction() as session:
            return session.get(SkillVersion, (name, number))

    def append(self, **columns: Any) -> int:
        version = SkillVersion(**columns)
        last = select(func.max(SkillVersion.number)).where(SkillVersion.name == version.name)
        with self._transaction() as session:
            version.number = (session.exec(last).one() or 0) + 1
            session.add(version)
            session.flush()
        return version.number

    def rewrite(self, name: str, versions: list[SkillVersion]) -> None:
        """Replace a skill's whole history. With no versions, the skill is removed."""
        with self._transaction() as session, driver(self._database) as db:
            session.exec(delete(SkillVersion).where(col(SkillVersion.name) == name))
            session.add_all(versions)
            session.flush()
            db.execute("UPDATE skill_folder SET number = 0 WHERE name = ?", (name,))

    def note_written(self, name: str, number: int, digests: dict[str, str]) -> None:
        row = name, number, json.dumps(digests)
        with driver(self._database) as db:
            db.execute("REPLACE INTO skill_folder VALUES (?, ?, ?)", row)

    def drop_written(self, name: str) -> None:
        with driver(self._database) as db:
            db.execute("DELETE FROM skill_folder WHERE name = ?", (name,))

    def pin(self, name: str) -> None:
        with self._transaction() as session:
            session.merge(SkillPin(name=name))
            session.flush()

    def unpin(self, name: str) -> None:
        with self._transaction() as session:
            session.exec(delete(SkillPin).where(col(SkillPin.name) == name))
