"""Changing the archive. Nothing here erases: what is retired stays as history, and can return."""

from datetime import datetime
from typing import Any

from lucy.clock import Clock
from lucy.memory.cause import Cause
from lucy.memory.index import Index
from lucy.store.rows import PAST, Change, Fact, Record
from lucy.store.sqlite.agent import AgentStore


class Archive:
    def __init__(self, store: AgentStore, index: Index, clock: Clock) -> None:
        self._store = store
        self._index = index
        self._clock = clock

    def add_note(self, text: str, cause: Cause, speaker: str | None = None) -> Change:
        about = {"speaker": speaker, "event_id": cause.event_id}
        with self._store.transaction():
            record = self._add(kind="note", text=text, time=self._clock(), **about)
            return self._log("add", cause, record.id)

    def add_fact(
        self, fact: Fact, text: str, said: datetime, cause: Cause, replacing: Fact | None = None
    ) -> Change:
        """Gives the fact its id."""
        with self._store.transaction():
            fact.id = self._add(kind="fact", text=text, time=said).id
            self._store.facts.save(fact)
            if not replacing:
                return self._log("add", cause, fact.id)
            self._move(replacing.id, until=said, replaced_by=fact.id)
            return self._log("update", cause, fact.id, replacing.id)

    def retire(self, id: int, cause: Cause, until: datetime | None = None) -> Change:
        with self._store.transaction():
            self._move(id, until=until or self._clock())
            return self._log("retire", cause, id)

    def restore(self, id: int, cause: Cause, replacing: int | None = None) -> Change:
        with self._store.transaction():
            self._move(id, until=None)
            if replacing is None:
                return self._log("restore", cause, id)
            self._move(replacing, until=self._clock(), replaced_by=id)
            return self._log("update", cause, id, replacing)

    def successors(self, fact: Fact) -> list[Fact]:
        """The fact, then each that replaced the one before. The last may be current."""
        chain = [fact]
        while chain[-1].replaced_by and (later := self._store.facts.get(chain[-1].replaced_by)):
            chain.append(later)
        return chain

    def lineage(self, id: int) -> list[int]:
        """A record's id; for a fact, with those of all its earlier and later versions."""
        if not (fact := self._store.facts.get(id)):
            return [id]
        ids = [self.successors(fact)[-1].id]
        for known in ids:
            ids += [earlier.id for earlier in self._store.facts.replaced_by(known)]
        return ids

    def _add(self, **columns: Any) -> Record:
        self._index.keep([record := Record(**columns)])
        return record

    def _move(self, id: int, *, until: datetime | None, replaced_by: int | None = None) -> None:
        """Moves the record into history if `until` is set, and otherwise back out of it."""
        record = self._store.records.get(id)
        assert record
        kind = record.kind.removeprefix(PAST)
        record.kind = PAST + kind if until else kind
        self._store.records.save(record)
        if until:
            self._index.remove([id])
        else:
            self._index.add([record])
        if fact := self._store.facts.get(id):
            fact.until, fact.replaced_by = until, replaced_by
            self._store.facts.save(fact)

    def _log(self, action: str, cause: Cause, id: int, replaced: int | None = None) -> Change:
        change = cause.change(action, self._clock(), record_id=id, replaced_id=replaced)
        return self._store.changes.save(change)
