"""Lessons, and their links to episodes."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlmodel import col, delete, select

from lucy.store.rows import IN_USE, Lesson
from lucy.store.sqlite.database import Database
from lucy.store.sqlite.driver import EACH, among, driver, each

_LINK = "INSERT OR IGNORE INTO link SELECT"


@dataclass
class TrackRecord:
    """How the tasks that used a lesson went. A model's verdict, often wrong, counts half."""

    uses: int = 0
    wins: float = 0
    losses: float = 0


class Lessons:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._transaction = database.transaction

    def save(self, lesson: Lesson, evidence: Iterable[int] = ()) -> Lesson:
        with self._transaction() as session, driver(self._database) as db:
            session.add(lesson)
            session.flush()
            db.execute(
                f"{_LINK} ?, 'evidence', id FROM episode WHERE id IN {EACH}",
                (lesson.id, each(evidence)),
            )
        return lesson

    def get(self, id: int) -> Lesson | None:
        with self._transaction() as session:
            return session.get(Lesson, id)

    def all(self, kinds: Collection[str] = (), states: Collection[str] = ()) -> list[Lesson]:
        query = select(Lesson).order_by(col(Lesson.id))
        for column, wanted in ((Lesson.kind, kinds), (Lesson.state, states)):
            query = query.where(among(column, wanted)) if wanted else query
        with self._transaction() as session:
            return list(session.exec(query))

    def count(self, state: str) -> int:
        return int(self._database.rows("SELECT count(*) FROM lesson WHERE state = ?", state)[0][0])

    def in_use(self, kind: str, column: str, limit: int = -1) -> list[tuple[int, str]]:
        """One column of the newest, cheaply enough for every turn."""
        query = (
            f"SELECT id, {column} FROM lesson WHERE state IN {EACH} AND kind = ? ORDER BY id DESC"
        )
        return list(self._database.rows(f"{query} LIMIT ?", each(IN_USE), kind, limit))

    def episodes(self, id: int, role: str) -> list[int]:
        query = "SELECT episode_id FROM link WHERE lesson_id = ? AND role = ? ORDER BY 1"
        return [episode for (episode,) in self._database.rows(query, id, role)]

    def linked_to(self, episodes: Collection[int], role: str) -> list[Lesson]:
        query = f"SELECT DISTINCT lesson_id FROM link WHERE role = ? AND episode_id IN {EACH}"
        ids = [id for (id,) in self._database.rows(query, role, each(episodes))]
        with self._transaction() as session:
            return list(session.exec(select(Lesson).where(among(Lesson.id, ids))))

    def records(self) -> defaultdict[int, TrackRecord]:
        query = """
            SELECT lesson_id, verdict, judge, count(*) FROM link
            JOIN episode ON episode.id = episode_id JOIN lesson ON lesson.id = lesson_id
            WHERE role = 'trial' AND episode_id > since GROUP BY 1, 2, 3
        """
        records: defaultdict[int, TrackRecord] = defaultdict(TrackRecord)
        for id, verdict, judge, count in self._database.rows(query):
            weight = count / 2 if judge == "model" else count
            records[id].uses += count
            records[id].wins += weight * (verdict == "success")
            records[id].losses += weight * (verdict == "failure")
        return records

    def remove(self, ids: Collection[int]) -> None:
        with self._transaction() as session:
            session.exec(delete(Lesson).where(among(Lesson.id, ids)))
