"""Files after forgetting. Nothing can be cut out of a file's bytes, so they go whole."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from lucy.memory.forgetting.cuts import Cuts
from lucy.memory.forgetting.matcher import TextMatcher
from lucy.memory.forgetting.repeats import terms
from lucy.memory.forgetting.target import Matches, Target
from lucy.memory.received import remove_copies
from lucy.store.rows import FileRow, InboxRow
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.erasure import Row

_UNMISTAKABLE = 8  # bytes; a shorter text turns up by chance in a picture


@dataclass
class FilePlan:
    """Rows are as they are now."""

    whole: list[FileRow] = field(default_factory=list)  # with their names and passages
    emptied: list[FileRow] = field(default_factory=list)  # only their bytes go
    sent: list[FileRow] = field(default_factory=list)  # copies of what the agent sent

    @property
    def received(self) -> list[FileRow]:
        return [*self.whole, *self.emptied]

    @property
    def all(self) -> list[FileRow]:
        return [*self.received, *self.sent]


def cut_whole_files(store: AgentStore, target: Target, found: Matches) -> list[FileRow]:
    """Those that the target names, or whose message it takes. Adds all that they led to."""
    cuts, whole = found.cuts, list[FileRow]()
    touched = {row.source for row in cuts.rows.values()}
    asked = {row.event_id: row for row in cuts.rows.values() if _is_message(row)}
    for file in store.files.received():
        message = asked.get(file.event_id)
        if (
            file.source in found.sources
            or target.is_named_in(file.name)
            or (message and not terms(cuts.text(message)))
            or (file.source in touched and _has_nothing_left(store, file, cuts))
        ):
            whole.append(file)
    for file in whole:
        for row in store.erasure.rows("thread", [file.source]):
            cuts.leave(row, "")
        _cut_turn(store, file, cuts)
    _cut_readings(store, whole, cuts)
    return whole


def plan_files(
    store: AgentStore, target: Target, cuts: Cuts, whole: list[FileRow], events: Iterable[InboxRow]
) -> FilePlan:
    """`events` are those that change, as they will be."""
    plan, matcher = FilePlan(whole), target.matcher
    touched = {row.source for row in cuts.rows.values()}
    reworded = {row.event_id for row in cuts.rows.values() if _is_message(row)}
    unopened = {event.id: event.state for event in events if not event.record_id}
    read_off = _turn_of_picture_read(store, cuts) if matcher else None
    for file in store.files.received():
        if any(file.id == one.id for one in whole):
            continue
        if unopened.get(file.event_id) == "done":
            plan.whole.append(file)
            for row in store.erasure.rows("thread", [file.source]):
                cuts.leave(row, "")
        elif file.size and (
            file.source in touched
            or (file.state == "heard" and file.event_id in reworded | unopened.keys())
            or (file.width and file.event_id == read_off)
            or (matcher and _holds(matcher, store.files.data(file.id)))
        ):
            plan.emptied.append(file)
    digests = {file.digest for file in plan.received}
    plan.sent = [
        file
        for file in store.files.sent()
        if file.digest in digests
        or file.sent_with in cuts.rows
        or (matcher and (matcher(file.name) or _holds(matcher, store.files.data(file.id))))
    ]
    return plan


def erase_files(store: AgentStore, plan: FilePlan) -> None:
    """Within the caller's commit. The workspace goes first, so that no crash can strand a copy."""
    remove_copies(store, plan.received)
    for file in plan.received:
        store.files.empty(file, whole=any(file is one for one in plan.whole))
    store.files.remove(file.id for file in plan.sent)
    store.files.remove_delivered()  # one that is compressed could hold anything


def _is_message(row: Row) -> bool:
    return row.kind == "message" and row.author == "person"


def _has_nothing_left(store: AgentStore, file: FileRow, cuts: Cuts) -> bool:
    """A picture is no more than its description."""
    left = [cuts.text(row) for row in store.erasure.rows("thread", [file.source])]
    return not (all(left) if file.width else any(left))


def _cut_turn(store: AgentStore, file: FileRow, cuts: Cuts) -> None:
    """What the agent said of a file may be in quite other words."""
    for row in store.erasure.rows("event_id", [file.event_id]):
        if _is_message(row):  # it holds what was heard, or else may be just the names of its files
            lines = [] if file.state == "heard" else cuts.text(row).split("\n")
            cuts.leave(row, "\n".join(line for line in lines if line != file.name))
        elif row.kind in ("message", "thought", "notice"):
            cuts.leave(row, "")


def _cut_readings(store: AgentStore, files: list[FileRow], cuts: Cuts) -> None:
    """The results of the calls that named a file's copy. Each call has one, in order."""
    paths = [file.path for file in files]
    calls = store.erasure.rows("kind", ["call"]) if paths else ()
    for turn in {row.event_id for row in calls if any(path in row.text for path in paths)}:
        rows = list(store.erasure.rows("event_id", [turn]))
        made, results = ([row for row in rows if row.kind == kind] for kind in ("call", "result"))
        for call, result in zip(made, results, strict=False):
            if any(path in call.text for path in paths):
                cuts.leave(result, "")


def _turn_of_picture_read(store: AgentStore, cuts: Cuts) -> int | None:
    """If the agent was the first to say the text, the turn of the last picture that it had seen."""
    first = min(cuts.rows.values(), key=lambda row: row.id, default=None)
    if not first or first.author != "agent" or not first.event_id:
        return None
    in_view = {entry.event_id for entry in store.window.entries()} | {first.event_id}
    turns = (file.event_id for file in store.files.received() if file.width)
    return max((turn for turn in turns if turn in in_view and turn <= first.event_id), default=None)


def _holds(matcher: TextMatcher, data: bytes) -> bool:
    if b"\0" not in data:
        return matcher(data.decode(errors="replace"))
    needle = matcher.text.lower().encode(errors="replace")
    return len(needle) >= _UNMISTAKABLE and needle in data.lower()
