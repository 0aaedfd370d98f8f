"""What a request to forget covers: what matches, and what was derived from that."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePath

from lucy.errors import InvalidInputError
from lucy.memory.forgetting.experience import plan_experience
from lucy.memory.forgetting.needle import Needle
from lucy.memory.forgetting.skills import plan_skills
from lucy.store.agent import AgentStore
from lucy.store.erasure import Erasure
from lucy.store.tables import Block, Change, Entry, InboxEvent, Record, SkillVersion

_DISTINCTIVE = 20  # characters


@dataclass(frozen=True, kw_only=True)
class Target:
    """Exactly one of these."""

    text: str | None = None
    id: int | None = None
    source: str | None = None


@dataclass(frozen=True, kw_only=True)
class Plan:
    records: list[Record]
    entries: list[Entry]
    events: list[InboxEvent]
    blocks: list[Block]
    versions: list[Change]
    schedules: list[int]
    approvals: list[int]
    skills: dict[str, list[SkillVersion]]  # the versions left of each one that changes
    pins: list[str]
    episodes: list[int]
    lessons: list[int]
    progress: bool  # a suite's saved runs hold the text
    summary: bool
    holds: Callable[[str], bool]
    strike: Callable[[str], str]  # a block's text without what is to be forgotten

    def __bool__(self) -> bool:
        found = (self.records, self.entries, self.events, self.blocks, self.versions, self.summary)
        learned = (self.skills, self.pins, self.episodes, self.lessons, self.progress)
        return any((*found, *learned, self.schedules, self.approvals))


def plan(store: AgentStore, target: Target) -> Plan:
    """Reads every row, so it belongs in a thread."""
    erasure = Erasure(store.database)
    matched, needle = _matches(erasure, target)
    holds: Callable[[str], bool] = needle or (lambda _: False)

    # A turn's replies, thoughts, calls, notes and edits all follow from the message that began it.
    turns = {record.event_id for record in matched if record.role == "user" and record.event_id}
    records = {record.id: record for record in matched + erasure.records("event_id", turns)}
    facts = [fact.id for fact in store.facts.from_messages(records)]
    records |= {record.id: record for record in erasure.records("id", facts)}

    versions = store.changes.of_blocks()
    written = {
        line
        for change in versions
        if change.event_id in turns
        for line in _new_lines(store.changes.text_before(change), change.text or "")
    }
    if written:  # the results of later edits show the whole block, these lines included
        shown = erasure.records("id", erasure.records_holding(_has_line(written)))
        records |= {r.id: r for r in shown if r.kind in ("result", "note")}

    episodes, lessons = plan_experience(store, needle, turns, records.values())
    workflows = [lesson for lesson in lessons if lesson.kind == "workflow"]
    published = {lesson.title for lesson in workflows if "skill" in lesson.details}
    skills = plan_skills(store.skills.versions(), needle, turns, published)
    skills.lines.update(line for lesson in workflows for line in lesson.text.split("\n"))
    # Viewing a skill shows its lines too. A short one, such as a heading, could be anything's.
    if telling := {line for line in skills.lines if len(line) >= _DISTINCTIVE}:
        shown = erasure.records("id", erasure.records_holding(_has_line(telling)))
        records |= {r.id: r for r in shown if r.kind == "result"}
    removed = {name for name, left in skills.histories.items() if not left}

    def strike(text: str) -> str:
        kept = "\n".join(line for line in text.split("\n") if line not in written)
        return needle.strike(kept) if needle else kept

    window = store.window.entries()
    backlog = store.window.entries(evicted=True)
    summary = store.state().summary
    return Plan(
        records=sorted(records.values(), key=lambda record: record.id),
        entries=[
            entry
            for entry in window + backlog + store.window.parked()
            if entry.event_id in turns
            or entry.record_id in records
            or holds("\0".join([entry.text, *(v for call in entry.calls for v in call.values())]))
            or (entry.record_id is None and _has_line(written)(entry.text))
        ],
        events=erasure.events({*turns, *(erasure.events_holding(needle) if needle else ())}),
        blocks=[
            b for b in store.blocks.all() if (strike(b.text), strike(b.shown)) != (b.text, b.shown)
        ],
        versions=[change for change in versions if strike(change.text or "") != change.text],
        schedules=[s.id for s in store.schedules.soonest() if holds(s.text) or s.event_id in turns],
        approvals=[
            a.id for a in store.approvals.all() if holds(a.arguments) or a.event_id in turns
        ],
        skills=skills.histories,
        pins=[name for name in store.skills.state().pins if holds(name) or name in removed],
        episodes=episodes,
        lessons=[lesson.id for lesson in lessons],
        progress=bool(needle and erasure.progress_holding(needle)),
        # A summary may put it in other words, so one that has read it goes whole.
        summary=bool(summary) and (holds(summary) or _summarised(records, window + backlog)),
        holds=holds,
        strike=strike,
    )


def _summarised(records: dict[int, Record], entries: list[Entry]) -> bool:
    """Whether any has left the context: with its whole turn, or as a result in a long one."""
    turns, shown = {e.event_id for e in entries}, {e.record_id for e in entries}
    return any(
        record.event_id not in turns or (record.kind == "result" and record.id not in shown)
        for record in records.values()
        if record.event_id
    )


def _matches(erasure: Erasure, target: Target) -> tuple[list[Record], Needle | None]:
    if target.text:
        needle = Needle(target.text)
        return erasure.records("id", erasure.records_holding(needle)), needle
    if target.source:
        found = erasure.records("source", _sources_named(erasure, target.source))
    else:
        found = erasure.records("id", [target.id])
    # A search shows an item as "#id", so such results hold copies of it.
    ids = {f"#{record.id}" for record in found}
    quoting = erasure.records_holding(lambda text: "#" in text and not ids.isdisjoint(text.split()))
    return found + [r for r in erasure.records("id", quoting) if r.kind == "result"], None


def _sources_named(erasure: Erasure, name: str) -> list[str]:
    """A source as stored, everything under a folder, or the one file of that name."""
    sources = erasure.sources()
    if under := [source for source in sources if PurePath(source).is_relative_to(name)]:
        return under
    named = [source for source in sources if Path(source).name == name]
    if len(named) > 1:
        raise InvalidInputError(f"{name} could be {named[0]} or {named[1]}. Give the whole path.")
    return named


def _new_lines(before: str, after: str) -> set[str]:
    return {line for line in after.split("\n") if line.strip()} - set(before.split("\n"))


def _has_line(lines: set[str]) -> Callable[[str], bool]:
    return lambda text: not lines.isdisjoint(text.removesuffix("]").split("\n"))
