"""Episodes, the lessons drawn from them, and the progress of long learning jobs."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlmodel import Field, col, delete, func, insert, select

from lucy.store.rows import IN_USE, Episode, Lesson, Link, Row
from lucy.store.sqlite.statements import among, param
from lucy.store.sqlite.table import Queries, Table

_LESSONS = select(Lesson).order_by(col(Lesson.id))
LOOK_BACK = 200  # episodes
_EPISODES = select(Episode).order_by(col(Episode.id))
_OF_EVENT = select(Episode).where(Episode.event_id == param("event_id"))
_NEXT_TO_STUDY = _EPISODES.where(Episode.stage == "ended").limit(1)
_LINK = (
    insert(Link)
    .from_select(
        ["lesson_id", "role", "episode_id"],
        select(Lesson.id, param("role"), Episode.id).where(
            among(Lesson.id, param("lessons")), among(Episode.id, param("episodes"))
        ),
    )
    .prefix_with("OR IGNORE")
)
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
            self._db.write(_LINK, lessons=[row.id], role="evidence", episodes=evidence)
        return row

    def all(self, kinds: Collection[str] = (), states: Collection[str] = ()) -> list[Lesson]:
        query = _LESSONS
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
        return self._db.all(_LESSONS.where(col(Lesson.id).in_(ids)))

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


class Episodes(Table[Episode]):
    row = Episode

    def save(self, row: Episode) -> Episode:
        """It becomes a trial of each lesson that it used."""
        with self._db.transaction():
            self._db.save(row)
            self._db.write(_LINK, lessons=row.shown, role="trial", episodes=[row.id])
        return row

    def of_event(self, event_id: int) -> Episode | None:
        return self._db.first(_OF_EVENT, event_id=event_id)

    def next_to_study(self) -> Episode | None:
        return self._db.first(_NEXT_TO_STUDY)

    def among(self, ids: Collection[int], column: str = "id") -> list[Episode]:
        return self._db.all(_EPISODES.where(among(getattr(Episode, column), ids)))

    def owners_notes(self) -> list[tuple[int, str]]:
        noted = select(Episode.id, Episode.note).where(Episode.judge == "owner", Episode.note != "")
        return self._db.all(noted)

    def after(self, id: int, limit: int) -> list[Episode]:
        return self._db.all(_EPISODES.where(Episode.id > id).limit(limit))

    def leading_to(self, id: int) -> list[Episode]:
        """That one and those shortly before it, among which a routine may recur."""
        return self.after(id - LOOK_BACK, LOOK_BACK)

    def last_id(self) -> int:
        return self._db.first(select(func.max(Episode.id))) or 0


class FinishedPart(Row, table=True):
    __tablename__ = "progress"

    job: str = Field(primary_key=True)
    part: str = Field(primary_key=True)
    result: str


class Progress(Queries):
    def get(self, job: str, part: str) -> str | None:
        finished = self._db.get(FinishedPart, job, part)
        return finished.result if finished else None

    def put(self, job: str, part: str, result: str) -> None:
        self._db.put(FinishedPart(job=job, part=part, result=result))

    def clear(self, job: str | None = None) -> None:
        every = delete(FinishedPart)
        self._db.write(every if job is None else every.where(col(FinishedPart.job) == job))
