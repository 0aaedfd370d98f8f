"""Episodes."""

from collections.abc import Collection

from sqlmodel import col, func, insert, literal, select

from lucy.store.rows import Episode, Lesson, Link
from lucy.store.sqlite.statements import among, param
from lucy.store.sqlite.table import Table

_IN_ORDER = select(Episode).order_by(col(Episode.id))
_OF_EVENT = select(Episode).where(Episode.event_id == param("event_id"))
_NEXT_TO_STUDY = _IN_ORDER.where(Episode.stage == "ended").limit(1)
_TRIALS = select(Lesson.id, literal("trial"), param("episode")).where(
    among(Lesson.id, param("lessons"))
)
_LINK = (
    insert(Link).prefix_with("OR IGNORE").from_select(["lesson_id", "role", "episode_id"], _TRIALS)
)


class Episodes(Table[Episode]):
    row = Episode

    def save(self, row: Episode) -> Episode:
        """It becomes a trial of each lesson that it used."""
        with self._db.transaction():
            self._db.save(row)
            self._db.write(_LINK, episode=row.id, lessons=row.shown)
        return row

    def of_event(self, event_id: int) -> Episode | None:
        return self._db.first(_OF_EVENT, event_id=event_id)

    def next_to_study(self) -> Episode | None:
        return self._db.first(_NEXT_TO_STUDY)

    def among(self, ids: Collection[int], column: str = "id") -> list[Episode]:
        return self._db.all(_IN_ORDER.where(among(getattr(Episode, column), ids)))

    def after(self, id: int, limit: int) -> list[Episode]:
        return self._db.all(_IN_ORDER.where(Episode.id > id).limit(limit))

    def last_id(self) -> int:
        return self._db.first(select(func.max(Episode.id))) or 0
