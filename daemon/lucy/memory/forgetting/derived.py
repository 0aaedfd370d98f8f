"""What rests on the records that match: facts, the rest of their turns, and later repeats."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from lucy.memory.cause import IMPORTED, imported_from
from lucy.memory.forgetting.cuts import Cuts, Leftover, Quote, Sentences, lead_of, quotes, said_in
from lucy.memory.forgetting.propagation import Propagation, Written
from lucy.memory.forgetting.repeats import Erased, is_identifier, terms
from lucy.memory.forgetting.target import Matches, Target
from lucy.memory.forgetting.tidied import carried_into_core, digests_over, tidied_sentences
from lucy.memory.forgetting.words import lost, sentences, words
from lucy.store.rows import Digest, Fact, SkillVersion
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.erasure import Row


class Derivation:
    """Extends the cuts to whatever derives from the matching records. The constructor does it."""

    def __init__(self, store: AgentStore, target: Target, found: Matches) -> None:
        self._store, self._erasure = store, store.erasure
        self._target, self._cuts, self._sources = target, found.cuts, set(found.sources)
        self.matched = list(found.cuts.rows.values())
        # With nothing left of its messages, all that a turn did came from what is erased.
        asked = [row for row in self.matched if row.event_id and row.author == "person"]
        emptied = {row.id: row.event_id or 0 for row in asked if not terms(found.cuts.text(row))}
        self.turns = {
            turn
            for turn in set(emptied.values())
            if all(one.id in emptied for one in store.records.of_event(turn) if one.role == "user")
        }
        following = list(self.turns)
        while following:  # a turn that asked the owner goes on in another
            later = set(store.calls.answered_in(following.pop())) - self.turns
            self.turns |= later
            following += later
        self.written: defaultdict[str, Sentences] = defaultdict(Sentences)  # that go, by place
        self.redacted = Sentences()  # from records, for repeating what is erased
        self.doubts: list[Leftover] = []
        self.digests: dict[int, tuple[Digest, list[Row]]] = {}  # each with its messages that go
        # Turns, records and texts that quoted an earlier version of an erased document.
        self._stale: list[tuple[int, int, str]] = []

        writes, owners = self._writes()
        self._drop_turns(writes, owners)
        self.matched += self._redact_reminders()
        self._drop_facts()
        self._drop_digests(found)
        for row in self.matched:
            if target.id and row.kind == "note":  # the call that saved it holds it word for word
                self.written["note"] = Sentences(sentences(row.text))
        if erased := [*self._erased(), *self._erased_from_blocks()]:
            own = {row.event_id or 0 for row in asked}
            self._propagate(
                erased, [one for one in writes if one.turn not in self.turns], owners, own
            )
            self._redact_reminders()
            self._drop_facts()
            self._drop_digests(found)
        calls = [row.id for row in self._cuts.rows.values() if row.kind == "call"]
        refusals = store.calls.refusals(calls)
        self.turns.update(turn for turn, notice in refusals.items() if not notice)
        for row in self._erasure.rows("id", [*filter(None, refusals.values())]):
            self._cuts.leave(row, "")
        self.carried = carried_into_core(store.changes.of_blocks(), self._cuts.rows)

    def drop_copies(self, copied: Sentences) -> None:
        """Redacts the copies in tool results, and in notes that a full block spilled into."""
        if not (self._cuts.rows or copied or self._sources):
            return
        distinctive = Sentences(one for one in copied.texts if len(terms(one)) > 1)
        first = min((row.event_id for row in self._cuts.rows.values() if row.event_id), default=0)
        quoting = []
        for row in self._erasure.rows():
            if row.author == "lucy" and copied:
                self._cuts.redact(row, copied.redact)
            elif row.author == "agent" and distinctive and (row.event_id or 0) >= first:
                self._cuts.redact(row, distinctive.redact)
            if row.kind == "result" and "#" in row.text:
                quoting.append(row.id)
        for _ in range(2):  # a result can be read back by its own id
            for row in self._erasure.rows("id", quoting):
                self._cuts.drop_quotes(row, self._quotes_a_cut)

    def _quotes_a_cut(self, quote: Quote) -> bool:
        return any(id in self._cuts.rows for id in quote.ids) or self._quotes_a_source(quote)

    def _quotes_a_source(self, quote: Quote) -> bool:
        return quote.origin.removesuffix(", since changed") in self._sources

    def _writes(self) -> tuple[list[Written], list[Written]]:
        """What turns, and what the owner, added to blocks, skills, schedules and tasks."""
        store, seen = self._store, set[tuple[str, str]]()
        versions = [
            *((c.event_id, f"block {c.block}", c.text) for c in store.changes.of_blocks()[::-1]),
            *(
                (version.event_id, f"skill {version.name}", "\n".join(texts_of(version)))
                for version in store.skills.versions()
            ),
            *((one.event_id, f"schedule {one.id}", one.text) for one in store.schedules.soonest()),
            *((one.event_id, f"task {one.id}", one.text) for one in store.tasks.newest()),
            *((one.noted_in, f"task {one.id}", one.notes) for one in store.tasks.newest()),
        ]
        added, tidied = [], tidied_sentences(store.changes.of_blocks())
        turns: dict[str | None, int] = {}
        for turn, place, text in versions:
            scope = "" if place.startswith("block") else place  # a line may move between blocks
            for sentence in sentences(text or ""):
                if (scope, sentence) not in seen:
                    seen.add((scope, sentence))
                    # A mended sentence is still its turn's. A promoted one goes with its record.
                    is_tidied = not (turn or scope) and sentence in tidied
                    turns[sentence] = turns.get(tidied[sentence], 0) if is_tidied else turn or 0
                    if turns[sentence] or not is_tidied:
                        added.append(Written(turns[sentence], place, sentence))
        return [one for one in added if one.turn], [one for one in added if not one.turn]

    def _drop_turns(self, writes: list[Written], owners: list[Written]) -> None:
        for one in writes:
            if one.turn in self.turns:
                self.written[one.place].add(one.text)
        older = {one.text for one in (*writes, *owners) if one.turn not in self.turns}
        for row in self._erasure.rows("event_id", self.turns):
            if row.kind == "note":  # it may be lines that were moved out of a block
                new = Sentences(one for one in sentences(row.text) if one not in older)
                self._cuts.redact(row, new.redact)
            elif row.author != "person":
                self._cuts.leave(row, "")

    def _redact_reminders(self) -> list[Row]:
        """A schedule or a task that has run left its text in a notice. Returns those newly cut."""
        cuts, scheduled = self._cuts, Sentences()
        setting = ("schedule ", "task_add ")
        calls = [r for r in cuts.rows.values() if r.kind == "call" and r.text.startswith(setting)]
        for row in calls:
            for sentence in lost(said_in("call", row.text), said_in("call", cuts.text(row))):
                scheduled.add(sentence)
        known, first = set(cuts.rows), min((row.id for row in calls), default=0)
        for row in self._erasure.rows("kind", ["notice"]) if scheduled else ():
            if row.id > first:
                cuts.redact(row, scheduled.redact)
        return [row for row in cuts.rows.values() if row.id not in known]

    def _drop_facts(self) -> None:
        cuts = self._cuts
        facts = self._store.facts.from_messages(cuts.rows)
        gone = [fact.id for fact in facts if _rests_on_erased(fact, fact.message_id, cuts)]
        asked = self._store.facts.from_questions(cuts.rows)
        gone += [fact.id for fact in asked if _rests_on_erased(fact, fact.question_id or 0, cuts)]
        for row in self._erasure.rows("id", gone):
            cuts.leave(row, "")

    def _drop_digests(self, found: Matches) -> None:
        """A digest may put a message in other words, so it goes whole, and is made afresh."""
        changed = [*self._cuts.rows.values(), *self._erasure.rows("id", found.labels)]
        self.digests = {one[0].id: one for one in digests_over(self._store, changed)}
        for row in self._erasure.rows("id", self.digests):
            self._cuts.leave(row, "")

    def _erased(self) -> Iterator[Erased]:
        """The sentences that matched, each with the turns that were shown it or what it led to."""
        cuts, shown = self._cuts, self._shown()
        led_to: defaultdict[int, list[int]] = defaultdict(list)
        for fact in self._store.facts.from_messages(cuts.rows):
            led_to[fact.message_id].append(fact.id)
        for id, (_, said) in self.digests.items():
            held = terms(cuts.rows[id].text) if shown[id] else set()
            for row in said:
                led_to[row.id] += [id] if held and held & terms(row.text) else []
        of_turn: defaultdict[int | None, list[int]] = defaultdict(list)
        for row in cuts.rows.values():
            of_turn[row.event_id].append(row.id)
        for row in filter(self._is_origin, self.matched):
            ids = [row.id, *led_to[row.id], *(of_turn[row.event_id] if row.event_id else ())]
            turns = {turn: at for id in ids for turn, at in shown[id].items()}
            turns |= {row.event_id: row.id} if row.event_id else {}
            since = min(turns.values(), default=None)
            wrapped = row.kind == "document"
            left = cuts.text(row) or lead_of(row.kind, row.source)
            before, after = (said_in(row.kind, text) for text in (row.text, left))
            for sentence in lost(before, after, wrapped=wrapped):
                # In imported files that no turn was shown, only identifiers are worth tracing.
                if turns or not self._sources or any(map(is_identifier, terms(sentence))):
                    yield Erased(sentence, since, set(turns))
        for turn, at, quote in self._stale:
            yield from (Erased(sentence, at, {turn}) for sentence in sentences(quote))

    def _is_origin(self, row: Row) -> bool:
        """Whether the text entered memory here. The agent's own words around it are not traced."""
        if not self._target.text:
            return True
        if row.kind == "notice":
            return self._erasure.is_reminder(row.id)
        return row.author in ("person", "tool") and row.kind != "fact"

    def _shown(self) -> defaultdict[int, dict[int, int]]:
        """For each record, the turns that recalled or looked it up, and from which record on."""
        shown: defaultdict[int, dict[int, int]] = defaultdict(dict)
        for id, turn, at in self._erasure.recalled_in(self._cuts.rows):
            shown[id][turn] = at
        for row in self._erasure.rows("kind", ["result"]) if self._cuts.rows else ():
            for quote in quotes(row.text) if row.event_id else ():
                for id in (cut := [id for id in quote.ids if id in self._cuts.rows]):
                    shown[id].setdefault(row.event_id or 0, row.id)
                if not cut and self._quotes_a_source(quote):
                    self._stale.append((row.event_id or 0, row.id, quote.text))
        return shown

    def _erased_from_blocks(self) -> Iterator[Erased]:
        """The erased sentences that the owner put in blocks, where every later turn saw them."""
        matcher, seen = self._target.matcher, set[str]()
        for change in self._store.changes.of_blocks()[::-1]:
            text, place = change.text or "", f"block {change.block}"
            new = set(lost(text, matcher.redact(text))) - seen if matcher else set()
            # An earlier release did not note which file a block came from.
            may_be = change.reason == IMPORTED and any(s.endswith(".af") for s in self._sources)
            if imported_from(change) in self._sources or (may_be and self._target.doubtful):
                for sentence in (new := set(sentences(text))):
                    self.written[place].add(sentence)
            elif may_be:
                self.doubts += [Leftover(place, None, sentence) for sentence in sentences(text)]
            seen |= new
            later = self._store.records.by_time(["message"], change.time, None, 1) if new else []
            if later and change.author == "owner":
                yield from (Erased(sentence, later[0].id) for sentence in new)

    def _propagate(
        self, erased: list[Erased], writes: Iterable[Written], owners: list[Written], own: set[int]
    ) -> None:
        matcher = self._target.matcher
        propagation = Propagation(self._cuts, erased, own, doubtful=self._target.doubtful)
        propagation.run(
            self._erasure.rows(),
            (
                one
                for one in (*owners, *writes)
                if not (matcher and matcher(one.text)) and self.written[one.place].redact(one.text)
            ),
        )
        self.doubts += propagation.doubts
        self.redacted = propagation.redacted
        for one in propagation.repeating:
            self.written[one.place].add(one.text)


def _rests_on_erased(fact: Fact, source: int, cuts: Cuts) -> bool:
    """Whether an erased sentence supports the fact better than any that is kept."""
    gone, left = cuts.lost(source), cuts.left[source]
    value, about = set(words(fact.value)), terms(f"{fact.subject} {fact.attribute}")

    def support(sentence: str) -> tuple[int, int]:
        return len(value.intersection(words(sentence))), len(about & terms(sentence))

    if not left or terms(fact.value) & terms("\n".join(gone)) - terms(left):
        return True
    return max(map(support, gone), default=(0, 0)) > max(map(support, sentences(left)))


def texts_of(version: SkillVersion) -> list[str]:
    return [version.description, version.body, *version.files.values(), *version.files]
