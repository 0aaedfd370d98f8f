"""Changing the archive. Nothing here erases: what is retired stays as history, and can return."""

from dataclasses import replace
from datetime import datetime
from secrets import token_hex
from typing import Any, Literal

from lucy.clock import Clock
from lucy.memory.cause import Cause
from lucy.memory.index import Index
from lucy.memory.notes import corrected_by, notes_like, plain
from lucy.store.rows import DIGEST, PAST, Change, Digest, Fact, Record
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.records import STILL_PRIVATE

Corrects = Literal["none", "agents", "any"]  # whose notes a new one may retire


class Archive:
    def __init__(self, store: AgentStore, index: Index, clock: Clock) -> None:
        self._store = store
        self._index = index
        self._clock = clock

    def add_note(
        self, text: str, cause: Cause, speaker: str | None = None, corrects: Corrects = "none"
    ) -> Change:
        """A note that is there already is not added again. One that it corrects is retired.

        A guest is shown a template's note only if the owner wrote it, so the owner's copy stays.
        """
        is_owners = cause.author == "owner"
        with self._store.transaction():
            like = [n for n in notes_like(self._index, text, self._clock()) if n.speaker == speaker]
            copies = [note for note in like if plain(note.text) == plain(text)]
            for copy in copies:
                if (added := self._addition(copy)) and (added.author == "owner" or not is_owners):
                    return added
            open_to_it = [
                note
                for note in like
                if corrects == "any" or (corrects == "agents" and not self.is_owners(note))
                if note not in copies and not (cause.event_id and note.event_id == cause.event_id)
            ]
            change = self._new_note(text, cause, speaker)
            for old in (copies if is_owners else []) + corrected_by(text, open_to_it):
                change = self.replace(old.id, change.record_id or 0, cause)
            return change

    def rewrite_note(self, id: int, text: str, cause: Cause) -> Change:
        with self._store.transaction():
            return self.replace(id, self._new_note(text, cause).record_id or 0, cause)

    def rewrite(self, old: Record, text: str, cause: Cause) -> Change:
        """A note or a passage. A passage lasts until a new version of its file is imported."""
        if old.kind == "note":
            if not self._store.records.shared(old.id):
                cause = replace(cause, reason=STILL_PRIVATE)
            return self.rewrite_note(old.id, text, cause)
        kept = old.model_dump(include={"kind", "time", "thread", "source", "source_id"})
        fingerprint = old.fingerprint and f"{old.fingerprint.partition(':')[0]}:{token_hex(8)}"
        with self._store.transaction():
            new = self._add(text=text, fingerprint=fingerprint, **kept)
            return self.replace(old.id, new.id, cause)

    def rewrite_digest(self, digest: Digest, old: Record, text: str, cause: Cause) -> Change:
        period = digest.model_dump(include={"span", "first", "since", "until"})
        return self.add_digest(Digest(**period), text, old.time, cause, old)

    def replace(self, id: int, by: int, cause: Cause) -> Change:
        with self._store.transaction():
            self._move(id, until=self._clock(), replaced_by=by)
            return self._log("update", cause, by, id)

    def is_owners(self, note: Record) -> bool:
        """One that was imported has no history."""
        added = self._addition(note)
        return not added or added.author == "owner"

    def add_fact(
        self, fact: Fact, text: str, said: datetime, cause: Cause, replacing: Fact | None = None
    ) -> Change:
        """Gives the fact its id. One with no message is its own source."""
        with self._store.transaction():
            fact.id = self._add(kind="fact", text=text, time=said).id
            fact.message_id = fact.message_id or fact.id
            self._store.facts.save(fact)
            if not replacing:
                return self._log("add", cause, fact.id)
            self._move(replacing.id, until=said, replaced_by=fact.id)
            return self._log("update", cause, fact.id, replacing.id)

    def add_digest(
        self, digest: Digest, text: str, time: datetime, cause: Cause, replacing: Record | None
    ) -> Change:
        with self._store.transaction():
            digest.id = self._store.records.save(Record(kind=DIGEST, text=text, time=time)).id
            self._store.digests.save(digest)
            if replacing:
                return self.replace(replacing.id, digest.id, cause)
            return self._log("add", cause, digest.id)

    def retire(self, id: int, cause: Cause, until: datetime | None = None) -> Change:
        with self._store.transaction():
            self._move(id, until=until or self._clock())
            return self._log("retire", cause, id)

    def restore(self, id: int, cause: Cause, replacing: int | None = None) -> Change:
        with self._store.transaction():
            self._move(id, until=None)
            if replacing is None:
                return self._log("restore", cause, id)
            return self.replace(replacing, id, cause)

    def successors(self, fact: Fact) -> list[Fact]:
        """The fact, then each that replaced the one before. The last may be current."""
        chain = [fact]
        while chain[-1].replaced_by and (later := self._store.facts.get(chain[-1].replaced_by)):
            chain.append(later)
        return chain

    def lineage(self, id: int) -> list[int]:
        """A record's id, with those of all its other versions."""
        if digest := self._store.digests.get(id):
            return self._store.digests.versions(digest.span, digest.first)
        if not (fact := self._store.facts.get(id)):
            return self._versions(id)
        ids = [self.successors(fact)[-1].id]
        for known in ids:
            ids += [earlier.id for earlier in self._store.facts.replaced_by(known)]
        return ids

    def current_of(self, id: int) -> int | None:
        """The version of a record that is current, if any is."""
        versions = filter(None, map(self._store.records.get, self.lineage(id)))
        return next((one.id for one in versions if not one.kind.startswith(PAST)), None)

    def was_retired(self, record: Record) -> bool:
        """As against replaced."""
        changes = self._store.changes.of_records([record.id])
        return bool(changes) and changes[0].action == "retire"

    def _versions(self, id: int) -> list[int]:
        ids, new = set[int](), {id}
        while new:
            ids |= new
            changes = self._store.changes.of_records(new)
            new = {one for c in changes for one in (c.record_id, c.replaced_id) if one} - ids
        return sorted(ids)

    def _new_note(self, text: str, cause: Cause, speaker: str | None = None) -> Change:
        about = {"speaker": speaker, "event_id": cause.event_id}
        return self._log(
            "add", cause, self._add(kind="note", text=text, time=self._clock(), **about).id
        )

    def _addition(self, note: Record) -> Change | None:
        changes = self._store.changes.of_records([note.id])
        return next((c for c in changes if (c.action, c.record_id) == ("add", note.id)), None)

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
        self._index.remove([id])
        if not until and kind != DIGEST:
            self._index.add([record])
        if fact := self._store.facts.get(id):
            fact.until, fact.replaced_by = until, replaced_by
            self._store.facts.save(fact)

    def _log(self, action: str, cause: Cause, id: int, replaced: int | None = None) -> Change:
        change = cause.change(action, self._clock(), record_id=id, replaced_id=replaced)
        return self._store.changes.save(change)
