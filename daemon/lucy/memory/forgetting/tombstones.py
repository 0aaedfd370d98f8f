"""Keeping what was forgotten from coming back with an import.

The keys made here are stored only as digests. They stand for whole sentences, items and paths, and
never for the text that was typed: forgetting "hat" must not keep every later hat out of memory.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lucy.memory.agent_memory import AgentMemory
from lucy.memory.forgetting.boundaries import Fragment, boundary_cuts, split_sentences
from lucy.memory.forgetting.cuts import lead_of
from lucy.memory.forgetting.target import Matches, Target
from lucy.memory.forgetting.words import Span, cut, lost, sentence_spans, words
from lucy.store.rows import Record
from lucy.store.sqlite.erasure import Erasure

SOMEONE = "someone"  # in place of a speaker's name
_OWN_WORDS = 5  # a shorter text could be in any file, and is recognised only in its own


def tombstones_for(
    erasure: Erasure, target: Target, found: Matches, imported_blocks: Sequence[str]
) -> set[str]:
    cuts, keys = found.cuts, {f"source {source}" for source in found.sources}
    imported = [row for row in erasure.records("id", cuts.rows) if row.fingerprint]
    if target.source and any(row.kind == "document" for row in imported):
        # A file that has moved is imported from its new place, and forgotten in its old one.
        others = (row for row in erasure.passages() if row.id not in cuts.rows)
        elsewhere = {hash(text) for row in others for text in _forms(row.text, row.source)}
        imported = [
            r for r in imported if elsewhere.isdisjoint(map(hash, _forms(r.text, r.source)))
        ]
    for row in imported:
        if not cuts.left[row.id]:
            keys.add(f"item {row.fingerprint}")
        if target.source:
            keys.update(_passage_keys(row.text, row.source))
        else:
            keys.update(_sentence_key(one, row.source, target) for one in cuts.lost(row.id))
    passages = sorted(_passages(imported), key=lambda one: one[1].thread or "")
    for fragments in split_sentences(passages) if not target.source else ():
        if not any(one.text.strip() in cuts.left[imported[one.key].id] for one in fragments):
            keys.add(_sentence_key(_whole(fragments), imported[fragments[0].key].source, target))
    for text in imported_blocks if target.matcher else ():
        keys.update(_sentence_key(one, None, target) for one in _lost_to(target, text))
    return keys


@dataclass
class Admitted:
    records: list[Record]  # to be stored, unless they are known
    forgotten: int = 0  # that lost something, or all
    restored: int = 0  # that were stored in part, and are whole again


def admit(
    memory: AgentMemory,
    records: Sequence[Record],
    own: slice,
    targets: Sequence[Target],
    *,
    asked: bool,
) -> Admitted:
    """What an import may store of `records[own]`. The other records are only their neighbours.

    `targets` were forgotten while it ran. With `asked`, what was forgotten before comes back.
    """
    tombstones = memory.store.tombstones
    for target in targets:
        tombstones.add(_missed_tombstones(target, records))
        for record in records:
            _anonymise(target, record)
    candidates = list(_candidate_keys(records)) if tombstones else []
    tombstoned = tombstones.among({key for key, _, _ in candidates})
    spans: list[list[Span]] = [[] for _ in records]
    for key, at, span in candidates:
        if key in tombstoned:
            spans[at].append(span)
    hit = [(record, some) for record, some in zip(records[own], spans[own], strict=True) if some]
    if asked and not targets:
        tombstones.remove(tombstoned)
        return Admitted([*records[own]], restored=_make_whole(memory, records[own]))
    for record, some in hit:
        left = cut(record.text, some, wrapped=record.kind == "document")
        record.text = "" if left == lead_of(record.kind, record.source) else left
    return Admitted([record for record in records[own] if record.text], forgotten=len(hit))


def _make_whole(memory: AgentMemory, records: Sequence[Record]) -> int:
    erasure, whole = memory.store.erasure, {one.fingerprint: one.text for one in records}
    stored = erasure.records("fingerprint", [*filter(None, whole)])
    short = [one.id for one in stored if len(words(one.text)) < len(words(whole[one.fingerprint]))]
    indexed = erasure.indexed(short)
    memory.index.remove(indexed)
    for record in stored:
        if record.id in short:
            record.text = whole[record.fingerprint]
            erasure.rewrite(record.id, text=record.text)
    memory.index.add([record for record in stored if record.id in indexed])
    return len(short)


def _missed_tombstones(target: Target, records: Sequence[Record]) -> set[str]:
    """The tombstones that the records would have left, had they been stored in time."""
    keys = {f"source {record.source}" for record in records if target.covers(record.source)}
    if matcher := target.matcher:
        across = boundary_cuts(matcher, _passages(records))
        for at, record in enumerate(records):
            wrapped = record.kind == "document"
            left = cut(record.text, across.get(at, ()), wrapped=wrapped)
            if (left := matcher.redact(left, wrapped=wrapped)) != record.text:
                gone = lost(record.text, left, wrapped=wrapped)
                keys.update(_sentence_key(one, record.source, target) for one in gone)
    return keys


def _anonymise(target: Target, record: Record) -> None:
    if target.is_named_in(record.speaker):
        record.speaker = SOMEONE
    if record.thread != record.source:
        record.thread = None if target.is_named_in(record.thread) else record.thread
        record.source_id = None if target.is_named_in(record.source_id) else record.source_id


def _candidate_keys(records: Sequence[Record]) -> Iterator[tuple[str, int, Span]]:
    """Each key that could stand for a part of a record."""
    for at, record in enumerate(records):
        text, source = record.text, record.source
        whole = (f"source {source}", f"item {record.fingerprint}", *_passage_keys(text, source))
        yield from ((key, at, (0, len(text))) for key in whole)
        for span in sentence_spans(text, wrapped=record.kind == "document"):
            yield from ((key, at, span) for key in _either_key(text[slice(*span)], source))
    # A file that has changed is cut into passages at other places.
    for fragments in split_sentences(_passages(records)):
        for key in _either_key(_whole(fragments), records[fragments[0].key].source):
            yield from ((key, one.key, one.span) for one in fragments)


def _passages(records: Sequence[Record]) -> list[tuple[int, Record]]:
    return [(at, record) for at, record in enumerate(records) if record.kind == "document"]


def _whole(fragments: Sequence[Fragment]) -> str:
    return " ".join(one.text for one in fragments)


def _lost_to(target: Target, text: str) -> list[str]:
    return lost(text, target.matcher.redact(text)) if target.matcher else []


def _forms(text: str, source: str | None) -> set[str]:
    """A passage with and without the file's name that leads it, since files are renamed."""
    name = lead_of("document", source)
    return {text, text.removeprefix(f"{name} > "), text.removeprefix(f"{name}\n\n")}


def _passage_keys(text: str, source: str | None) -> set[str]:
    return {_key("passage", form, source) for form in _forms(text, source)}


def _key(kind: str, text: str, source: str | None) -> str:
    said = words(text)
    return f"{kind} {'' if len(said) >= _OWN_WORDS else source}\0{' '.join(said) or text.strip()}"


def _sentence_key(sentence: str, source: str | None, target: Target) -> str:
    holds_it = target.matcher and target.matcher(sentence)
    return _key("sentence", sentence, "" if holds_it else source)


def _either_key(sentence: str, source: str | None) -> set[str]:
    return {_key("sentence", sentence, ""), _key("sentence", sentence, source)}
