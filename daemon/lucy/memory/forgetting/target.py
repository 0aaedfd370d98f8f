"""What a request to forget names, and the records that hold it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import PurePath

from lucy.errors import InvalidInputError
from lucy.memory.agent_memory import CHAT_THREAD
from lucy.memory.cause import imported_from
from lucy.memory.forgetting.boundaries import boundary_cuts
from lucy.memory.forgetting.cuts import Cuts, Leftover, said_in
from lucy.memory.forgetting.matcher import TextMatcher
from lucy.memory.forgetting.words import cut, lost
from lucy.store.rows import WEB
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.erasure import Erasure

MOST_LISTED = 20
_OWN_LABELS = ("user", "assistant", CHAT_THREAD)


@dataclass(frozen=True, kw_only=True)
class Target:
    """Exactly one of a text, an id and a source."""

    text: str | None = None
    id: int | None = None
    source: str | None = None
    parts: bool = False  # the text goes where it is part of a word, too
    doubtful: bool = False  # so does what only may have come from the target
    id_holds: str | None = None  # in a copy of the agent, the id may be another item's

    @cached_property
    def matcher(self) -> TextMatcher | None:
        return TextMatcher(self.text, parts=self.parts) if self.text else None

    def covers(self, source: str | None) -> bool:
        return bool(source and self.source and PurePath(source).is_relative_to(self.source))

    def is_named_in(self, label: str | None) -> bool:
        """Whether a speaker's name or a sender's id holds the text, and not by chance."""
        return bool(label and label not in _OWN_LABELS and self._name and self._name(label))

    @cached_property
    def _name(self) -> TextMatcher | None:
        return name if self.text and (name := TextMatcher(self.text)).is_distinctive else None


@dataclass
class Matches:
    cuts: Cuts = field(default_factory=Cuts)
    labels: dict[int, set[str]] = field(default_factory=dict)  # the columns that name it
    sources: Collection[str] = ()  # that are erased
    paths: set[str] = field(default_factory=set)  # that hold the text, and stay
    part_count: int = 0  # of the items that still hold it as part of a word
    parts: list[Leftover] = field(default_factory=list)  # the first few

    def note_parts(self, place: str, id: int | None, text: str, loose: TextMatcher) -> None:
        if loose(text):
            self.part_count += 1
            if len(self.parts) < MOST_LISTED:
                self.parts.append(Leftover(place, id, [*lost(text, loose.redact(text)), text][0]))


def match(store: AgentStore, target: Target) -> Matches:
    erasure = store.erasure
    if matcher := target.matcher:
        loose = TextMatcher(matcher.text, parts=True)
        found = _holding(erasure, target, matcher, loose)
        for block in store.blocks.all():
            found.note_parts(f"block {block.name}", None, matcher.redact(block.text), loose)
        return found
    found = Matches(sources=_sources_named(store, target))
    for row in erasure.rows(*(("source", found.sources) if target.source else ("id", [target.id]))):
        if target.id_holds in (None, row.text):
            found.cuts.leave(row, "")
    return found


def _holding(erasure: Erasure, target: Target, matcher: TextMatcher, loose: TextMatcher) -> Matches:
    found = Matches()
    across = boundary_cuts(matcher, ((row.id, row) for row in erasure.passages()))
    named: dict[str | None, bool] = {}
    for row in erasure.rows():
        wrapped = row.kind == "document"
        if row.id in across:
            found.cuts.leave(row, cut(row.text, across[row.id], wrapped=wrapped))
        if loose(row.text):
            found.cuts.redact(row, partial(matcher.redact, wrapped=wrapped))
            if row.author != "lucy":
                found.note_parts(row.kind, row.id, said_in(row.kind, found.cuts.text(row)), loose)
        if len(named) > 10_000:
            named.clear()
        labels = {"speaker": row.speaker, "source": None if row.source == WEB else row.source}
        if row.thread != row.source:  # a document's thread is its path, and its ids are places
            labels |= {"thread": row.thread, "source_id": row.source_id}
        for column, label in labels.items():
            if label not in named:
                named[label] = target.is_named_in(label)
            if label and named[label]:
                if column == "source":
                    found.paths.add(label)
                else:
                    found.labels.setdefault(row.id, set()).add(column)
    return found


def _sources_named(store: AgentStore, target: Target) -> list[str]:
    """A source as stored, everything under a folder, or the one file of that name, however often
    it was sent."""
    if not target.source:
        return []
    of_blocks = filter(None, map(imported_from, store.changes.of_blocks()))
    of_files = {file.source: file.digest for file in store.files.received()}
    sources = sorted({*store.erasure.sources(), *of_blocks, *of_files})
    if under := [source for source in sources if target.covers(source)]:
        return under
    named = [source for source in sources if PurePath(source).name == target.source]
    if PurePath(target.source).is_absolute():  # a file that was sent brought only its name
        named = [one for one in of_files if PurePath(one).name == PurePath(target.source).name]
    if len({of_files.get(source, source) for source in named}) > 1:
        listed = " or ".join(named[-MOST_LISTED:])
        raise InvalidInputError(f"{target.source} could be {listed}. Give one of those paths.")
    return named
