"""Recall and the archive, as rows."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime

from sqlmodel import Field, col, exists, select, update

from lucy.store.rows import PAST, RECEIVED, Change, Recalled, Record, Row
from lucy.store.sqlite.chunks import Chunks, Piece
from lucy.store.sqlite.statements import among, param
from lucy.store.sqlite.table import LARGEST_ID, Table


class Tally(Row, table=True):
    """How many records there are of a kind. Triggers keep it."""

    kind: str = Field(primary_key=True)
    count: int


_ID, _TIME = col(Record.id), col(Record.time)
_COUNTS = select(Tally.kind, Tally.count)
_KNOWN = select(Record.fingerprint).where(among(Record.fingerprint, param("fingerprints")))
_OF_EVENT = select(Record).where(Record.event_id == param("event_id")).order_by(_ID)
_OF_KINDS = select(Record).where(among(Record.kind, param("kinds"))).limit(param("limit"))
_LATEST = _OF_KINDS.order_by(_TIME.desc(), _ID.desc())
_IN_THREAD = select(Record).where(Record.thread == param("thread"))
_OF_THREAD = _IN_THREAD.where(param("before") > _ID).order_by(_ID.desc()).limit(param("limit"))
_LATER_IN_THREAD = _IN_THREAD.where(param("after") < _ID).order_by(_ID).limit(param("limit"))

# A guest may see what the owner put in a template's archive. A fact, or a note that a model or the
# daemon wrote, may quote the conversation, and a file that came in a message is part of it.
SHARED_KINDS = ("note", "document")
STILL_PRIVATE = "corrected a note of Lucy's"  # the reason given when the owner edits such a note
_PRIVATE_NOTE = (col(Record.kind) == "note") & ~exists().where(
    col(Change.record_id) == _ID,
    col(Change.action) == "add",
    col(Change.author) == "owner",
    col(Change.reason) != STILL_PRIVATE,
)
_PRIVATE_NOTES = select(Record.id).where(_PRIVATE_NOTE)
_IS_RECEIVED = col(Record.thread).between(RECEIVED, f"{RECEIVED}~")
_RECEIVED = select(Record.id).where(_IS_RECEIVED)
_SHARED = select(Record).where(
    param("id") == _ID,
    among(Record.kind, SHARED_KINDS),
    ~_PRIVATE_NOTE,
    col(Record.thread).is_(None) | ~_IS_RECEIVED,
)


class Records(Table[Record]):
    row = Record

    def add(
        self, records: Sequence[Record], split: Callable[[Record], Sequence[Piece]] | None = None
    ) -> None:
        """Gives each record its id. With `split`, the same commit makes them searchable."""
        with self._db.transaction():
            for record in records:
                self.save(record)
            if split:
                Chunks(self._db).add((record, split(record)) for record in records)

    def remove(self, keys: Iterable[object]) -> None:
        with self._db.transaction():
            Chunks(self._db).remove(keys := list(keys))
            super().remove(keys)

    def shared(self, id: int) -> Record | None:
        return self._db.first(_SHARED, id=id)

    def private(self) -> list[int]:
        """Of the kinds that are otherwise shared."""
        return self._db.all(_PRIVATE_NOTES) + self._db.all(_RECEIVED)

    def known(self, fingerprints: Collection[str]) -> set[str | None]:
        return set(self._db.all(_KNOWN, fingerprints=fingerprints))

    def of_event(self, event_id: int) -> list[Record]:
        return self._db.all(_OF_EVENT, event_id=event_id)

    def nth_message(self, role: str, position: int, before: int) -> Record | None:
        """Position 1 is the role's first message and -1 its last before the record `before`."""
        return self._db.first(
            select(Record)
            .where(Record.kind == "message", Record.role == role, Record.id < before)
            .order_by(_ID if position > 0 else _ID.desc())
            .offset(min(abs(position), LARGEST_ID) - 1)
            .limit(1)
        )

    def by_time(
        self, kinds: Collection[str], since: datetime | None, until: datetime | None, limit: int
    ) -> list[Record]:
        """Oldest first from `since`; without it, newest first."""
        query = _OF_KINDS.where(since <= _TIME).order_by(_TIME, _ID) if since else _LATEST
        query = query.where(until > _TIME) if until else query
        return self._db.all(query, kinds=kinds, limit=limit)

    def has_notice(self, text: str, since: datetime) -> bool:
        same = (Record.kind == "notice", Record.time >= since, Record.text == text)
        return bool(self._db.first(select(Record.id).where(*same).limit(1)))

    def newest(
        self, kinds: Collection[str], before: int | None, limit: int, exclude: Collection[int] = ()
    ) -> list[Record]:
        query = _OF_KINDS.where(Record.id < (before or LARGEST_ID)).order_by(_ID.desc())
        query = query.where(~among(Record.id, exclude)) if exclude else query
        return self._db.all(query, kinds=kinds, limit=limit)

    def of_thread(self, thread: str, before: int | None, limit: int) -> list[Record]:
        """Newest first."""
        return self._db.all(_OF_THREAD, thread=thread, before=before or LARGEST_ID, limit=limit)

    def next_in_thread(self, thread: str, after: int) -> Record | None:
        return self._db.first(_LATER_IN_THREAD, thread=thread, after=after, limit=1)

    def later_in_thread(self, thread: str, after: int, limit: int) -> list[Record]:
        return self._db.all(_LATER_IN_THREAD, thread=thread, after=after, limit=limit)

    def counts(self) -> dict[str, int]:
        return dict(self._db.all(_COUNTS))

    def outdated_passages(self, source: str, version: str) -> list[int]:
        """A document's passages have its path as their thread, which unlike `source` is indexed."""
        query = select(Record.id, Record.kind).where(
            Record.thread == source,
            ~col(Record.fingerprint).startswith(f"{version}:", autoescape=True),
        )
        return [id for id, kind in self._db.all(query) if kind.removeprefix(PAST) == "document"]

    def recalled_successors(self, source: str, outdated: Collection[int]) -> dict[int, int]:
        """For each outdated passage that was ever recalled, the new one that is most like it."""
        texts, is_old = select(Record.id, Record.text), among(Record.id, outdated)
        recalled = texts.where(is_old, exists().where(col(Recalled.record_id) == Record.id))
        old = {id: set(text.split()) for id, text in self._db.all(recalled)}
        best: dict[int, tuple[int, int]] = {}
        for id, text in self._db.all(texts.where(Record.thread == source, ~is_old)) if old else ():
            words = set(text.split())
            for earlier, then in old.items():
                if 2 * (shared := len(words & then)) > len(then):
                    best[earlier] = max(best.get(earlier, (0, 0)), (shared, id))
        return {earlier: id for earlier, (_, id) in best.items()}

    def move_recalls(self, successors: Mapping[int, int]) -> None:
        """Forgetting a document must know which turns were shown it, in any of its versions."""
        of_old = update(Recalled).where(col(Recalled.record_id) == param("old"))
        move = of_old.values(record_id=param("new")).prefix_with("OR IGNORE")
        with self._db.transaction():
            for old, new in successors.items():
                self._db.write(move, old=old, new=new)
