"""Lessons, and their links to episodes."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlmodel import col, func, insert, literal, select

from lucy.store.rows import IN_USE, Episode, Lesson, Link
from lucy.store.sqlite.statements import among, param
from lucy.store.sqlite.table import Table

_IN_ORDER = select(Lesson).order_by(col(Lesson.id))
_IN_USE = {
    column: select(Lesson.id, getattr(Lesson, column))
    .where(among(Lesson.state, IN_USE), Lesson.kind == param("kind"))
    .order_by(col(Lesson.id).desc())
    .limit(param("limit"))
    for column in ("title", "text", "cue")
}


@dataclass
class TrackRecord:
    """How the tasks that used a lesson went. A model's verdict, often wrong, counts half."""

    uses: int = 0
    wins: float = 0
    losses: float = 0


class Lessons(Table[Lesson]):
    row = Lesson

    def save(self, row: Lesson, evidence: Iterable[int] = ()) -> Lesson:
        with self._db.transaction():
            self._db.save(row)
            links = select(literal(row.id), literal("evidence"), Episode.id)
            add = insert(Link).from_select(
                ["lesson_id", "role", "episode_id"], links.where(among(Episode.id, evidence))
            )
            self._db.write(add.prefix_with("OR IGNORE"))
        return row

    def all(self, kinds: Collection[str] = (), states: Collection[str] = ()) -> list[Lesson]:
        query = _IN_ORDER
        for column, wanted in ((Lesson.kind, kinds), (Lesson.state, states)):
            query = query.where(among(column, wanted)) if wanted else query
        return self._db.all(query)

    def count(self, state: str) -> int:
        return self._db.one(select(func.count()).where(Lesson.state == state))

    def in_use(self, kind: str, column: str, limit: int = -1) -> list[tuple[int, str]]:
        """The title, text or cue of the newest."""
        return self._db.all(_IN_USE[column], kind=kind, limit=limit)

    def episodes(self, id: int, role: str) -> list[int]:
        query = select(Link.episode_id).where(Link.lesson_id == id, Link.role == role)
        return self._db.all(query.order_by(col(Link.episode_id)))

    def linked_to(self, episodes: Collection[int], role: str) -> list[Lesson]:
        ids = select(Link.lesson_id).where(Link.role == role, among(Link.episode_id, episodes))
        return self._db.all(_IN_ORDER.where(col(Lesson.id).in_(ids)))

    def records(self) -> defaultdict[int, TrackRecord]:
        outcome = col(Link.lesson_id), col(Episode.verdict), col(Episode.judge)
        query = select(*outcome, func.count()).where(
            Link.lesson_id == Lesson.id,
            Link.episode_id == Episode.id,
            Link.role == "trial",
            Link.episode_id > Lesson.since,
        )
        records: defaultdict[int, TrackRecord] = defaultdict(TrackRecord)
        for id, verdict, judge, count in self._db.all(query.group_by(*outcome)):
            weight = count / 2 if judge == "model" else count
            records[id].uses += count
            records[id].wins += weight * (verdict == "success")
            records[id].losses += weight * (verdict == "failure")
        return records
