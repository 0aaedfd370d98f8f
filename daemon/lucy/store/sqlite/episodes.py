"""Episodes."""

from collections.abc import Collection

from sqlmodel import col, delete, select

from lucy.store.rows import Episode
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import EACH, among, driver, each


class Episodes:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._transaction = database.transaction

    def save(self, episode: Episode) -> Episode:
        """It becomes a trial of each lesson that it used."""
        with self._transaction() as session, driver(self._database) as db:
            session.add(episode)
            session.flush()
            db.execute(
                f"INSERT OR IGNORE INTO link SELECT id, 'trial', ? FROM lesson WHERE id IN {EACH}",
                (episode.id, each(episode.shown)),
            )
        return episode

    def get(self, id: int) -> Episode | None:
        with self._transaction() as session:
            return session.get(Episode, id)

    def of_event(self, event_id: int) -> Episode | None:
        found = self._database.rows("SELECT id FROM episode WHERE event_id = ?", event_id)
        return self.get(found[0][0]) if found else None

    def next_to_study(self) -> Episode | None:
        found = self._database.rows("SELECT min(id) FROM episode WHERE stage = 'ended'")
        return self.get(found[0][0]) if found[0][0] else None

    def among(self, ids: Collection[int], column: str = "id") -> list[Episode]:
        query = select(Episode).where(among(getattr(Episode, column), ids))
        with self._transaction() as session:
            return list(session.exec(query.order_by(col(Episode.id))))

    def after(self, id: int, limit: int) -> list[Episode]:
        query = select(Episode).where(Episode.id > id).order_by(col(Episode.id)).limit(limit)
        with self._transaction() as session:
            return list(session.exec(query))

    def last_id(self) -> int:
        return int(self._database.rows("SELECT coalesce(max(id), 0) FROM episode")[0][0])

    def remove(self, ids: Collection[int]) -> None:
        with self._transaction() as session:
            session.exec(delete(Episode).where(among(Episode.id, ids)))
