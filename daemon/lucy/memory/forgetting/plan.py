"""What a request to forget covers: what matches, and what was derived from that."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from lucy.memory.cause import IMPORTED, imported_from
from lucy.memory.clauses import without_all
from lucy.memory.forgetting.context import plan_entries, plan_events
from lucy.memory.forgetting.cuts import Cuts, Leftover, Redact, Sentences, redact_arguments, said_in
from lucy.memory.forgetting.derived import Derivation
from lucy.memory.forgetting.files import FilePlan, cut_whole_files, plan_files
from lucy.memory.forgetting.learned import plan_experience, plan_skills
from lucy.memory.forgetting.target import Matches, Target, match
from lucy.memory.forgetting.tasks import plan_tasks
from lucy.memory.forgetting.tombstones import tombstones_for
from lucy.memory.forgetting.unsaved import EditCut, unless_kept
from lucy.memory.forgetting.words import lost, sentences
from lucy.store.rows import (
    DIGEST,
    Block,
    Change,
    Digest,
    Entry,
    InboxRow,
    Schedule,
    SkillVersion,
    Task,
    UnsavedEdit,
)
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.erasure import Row

_DISTINCTIVE = 20  # characters; a shorter line of a skill, such as a heading, could be anything's


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Rows are as they will be."""

    target: Target
    found: Matches  # its cuts include all that was derived
    matched: list[Row]
    doubts: list[Leftover]
    entries: dict[int, Entry | None]
    events: list[InboxRow]
    unanswered: int
    files: FilePlan
    blocks: list[Block]
    unsaved: list[UnsavedEdit]
    edit_cut: EditCut
    lines: list[Leftover]  # that go from blocks, unsaved edits and schedules
    versions: list[Change]
    schedules: list[Schedule]  # one with no text goes
    tasks: list[Task]  # likewise
    approvals: list[int]
    skills: dict[str, list[SkillVersion]]  # the versions left of each one that changes
    pins: list[str]
    episodes: list[int]
    lessons: list[int]
    progress: bool  # a suite's saved runs hold the text
    summary: bool
    redigested: list[Digest]  # whose periods are owed a new digest
    tombstones: set[str]

    def __bool__(self) -> bool:
        said = (self.found.cuts.rows, self.found.labels, self.entries, self.events, self.summary)
        learned = (self.skills, self.pins, self.episodes, self.lessons, self.progress)
        planned = (self.schedules, self.tasks, self.approvals, self.unsaved)
        return any((*said, *learned, *planned, self.blocks, self.versions, self.files.all))


def plan(store: AgentStore, target: Target) -> Plan:
    """Reads every row, so it belongs in a thread."""
    erasure, matcher = store.erasure, target.matcher
    holds: Callable[[str], bool] = matcher or (lambda _: False)
    found = match(store, target)
    whole_files = cut_whole_files(store, target, found)
    derived = Derivation(store, target, found)
    cuts, turns, written = found.cuts, derived.turns, derived.written

    def without(*gone: Sentences) -> Redact:
        def redact(text: str) -> str:
            for some in gone:
                text = some.redact(text)
            return matcher.redact(text) if matcher else text

        return redact

    changed = [row for row in cuts.rows.values() if row.author != "lucy"]
    episodes, lessons = plan_experience(store, matcher, turns, changed)
    workflows = [lesson for lesson in lessons if lesson.kind == "workflow"]
    versions = store.skills.versions()
    whole = {lesson.title for lesson in workflows if "skill" in lesson.details}
    whole |= {version.name for version in versions if holds(version.name)}
    skills = plan_skills(
        versions, lambda name, text: without(written[f"skill {name}"])(text), turns, whole
    )
    skills.lines.update(line for lesson in workflows for line in lesson.text.split("\n"))
    removed = {name for name, left in skills.histories.items() if not left}

    in_blocks = Sentences(_placed(written, "block"))
    in_skills = [*_placed(written, "skill"), *sentences("\n".join(skills.lines))]
    copied = Sentences([*in_blocks.texts, *_placed(written, "schedule"), *written["note"].texts])
    for sentence in in_skills:
        if len(sentence) >= _DISTINCTIVE:
            copied.add(sentence)
    history = store.changes.of_blocks()
    for version in history if derived.carried else ():
        for sentence in lost(version.text or "", without_all(version.text or "", derived.carried)):
            copied.add(sentence)
    derived.drop_copies(copied)

    def from_blocks(text: str) -> str:
        return without()(without_all(in_blocks.redact(text), derived.carried))

    imported = [change.text or "" for change in history if change.reason.startswith(IMPORTED)]
    unsourced = [change for change in history if imported_from(change) in found.sources]
    for change in unsourced:
        change.reason = IMPORTED
    shown = store.window.entries() + store.window.entries(evicted=True)
    inbox = plan_events(erasure, target, cuts, turns)
    files = plan_files(store, target, cuts, whole_files, inbox.events)
    in_view = {entry.file_id for entry in shown}
    halted = {*turns, *(row.event_id for row in cuts.rows.values() if row.kind == "call")}
    summary, blocks = store.state().summary, store.blocks.all()
    for block in blocks:
        block.shown = block.text
    schedules = store.schedules.soonest()
    for schedule in schedules:
        if schedule.event_id in turns:
            written[f"schedule {schedule.id}"] = Sentences(sentences(schedule.text))
    edits, before = store.blocks.unsaved(), _by_place(blocks, schedules)
    cut_blocks = [block for block in blocks if _redact(block, from_blocks)]
    cut_schedules = [s for s in schedules if _redact(s, without(written[f"schedule {s.id}"]))]
    erased = [*in_blocks.texts, *(one for row in derived.matched for one in cuts.lost(row.id))]
    edit_cut = EditCut(matcher, unless_kept(erased, (b.text for b in blocks)), derived.carried)
    cut_edits = [(edit, left) for edit in edits if _differs(edit, left := edit_cut.applied(edit))]
    after = _by_place(blocks, schedules)
    lines = [Leftover(at, None, one) for at in before for one in lost(before[at], after[at])]
    lines += (
        Leftover(f"unsaved edit of {edit.block}", None, one)
        for edit, left in cut_edits
        for one in lost(edit.text, f"{left.text}\n{edit.base}")
    )
    return Plan(
        target=target,
        found=found,
        matched=derived.matched,
        doubts=_still_there(derived.doubts, cuts),
        entries=plan_entries(
            shown + store.window.parked(),
            cuts,
            turns,
            without(copied, derived.redacted),
            inbox.named,
        ),
        events=inbox.events,
        unanswered=inbox.unanswered,
        files=files,
        blocks=cut_blocks,
        unsaved=[left for _, left in cut_edits],
        edit_cut=edit_cut,
        lines=lines,
        versions=[
            change for change in history if _redact(change, from_blocks) or change in unsourced
        ],
        schedules=cut_schedules,
        tasks=plan_tasks(
            store, turns, cuts, lambda id: without(written[f"task {id}"], derived.redacted)
        ),
        approvals=[
            one.id
            for one in store.approvals.all()
            if one.event_id in halted or redact_arguments(one.arguments, without()) != one.arguments
        ],
        skills=skills.histories,
        pins=[name for name in store.skills.state().pins if holds(name) or name in removed],
        episodes=episodes,
        lessons=[lesson.id for lesson in lessons],
        progress=bool(matcher and erasure.progress_holding(matcher)),
        # A summary may put it in other words, so one that has read it goes whole.
        summary=bool(summary)
        and (
            holds(summary)
            or _summarised(cuts.rows.values(), shown)
            or any(one.state != "new" and one.id not in in_view for one in files.received)
        ),
        redigested=[
            digest
            for digest, _ in derived.digests.values()
            if (record := store.records.get(digest.id)) and record.kind == DIGEST
        ],
        tombstones=tombstones_for(erasure, target, found, imported) | inbox.tombstones,
    )


def _placed(written: defaultdict[str, Sentences], kind: str) -> list[str]:
    return [
        text for place, some in written.items() if place.startswith(kind) for text in some.texts
    ]


def _by_place(blocks: list[Block], schedules: list[Schedule]) -> dict[str, str]:
    texts = {f"block {block.name}": block.text for block in blocks}
    return texts | {f"schedule {one.id}": one.text for one in schedules}


def _differs(edit: UnsavedEdit, other: UnsavedEdit) -> bool:
    return (edit.text, edit.base) != (other.text, other.base)


def _redact(row: Block | Change | Schedule, redact: Redact) -> bool:
    """Whether that changed it."""
    before = row.text or ""
    if (after := redact(before)) != before:
        row.text = after
    return after != before


def _summarised(rows: Iterable[Row], entries: list[Entry]) -> bool:
    """Whether any has left the context: with its whole turn, or as a result in a long one."""
    turns, shown = {e.event_id for e in entries}, {e.record_id for e in entries}
    return any(
        row.event_id not in turns or (row.kind == "result" and row.id not in shown)
        for row in rows
        if row.event_id
    )


def _still_there(doubts: list[Leftover], cuts: Cuts) -> list[Leftover]:
    """Each sentence once, where it matters most: a call only repeats what it wrote."""
    left: dict[str, Leftover] = {}
    for doubt in sorted(doubts, key=lambda doubt: doubt.place in ("call", "thought")):
        if doubt.id not in cuts.rows or doubt.text in said_in(
            doubt.place, cuts.left[doubt.id or 0]
        ):
            left.setdefault(doubt.text, doubt)
    return list(left.values())
