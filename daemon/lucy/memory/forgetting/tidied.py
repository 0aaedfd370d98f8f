"""What tidying made of the records that are erased: digests, and clauses of core memory."""

from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence

from lucy.memory.authorship import edits_in
from lucy.memory.cause import cited_by
from lucy.memory.clauses import clauses_of
from lucy.memory.forgetting.words import sentences, words
from lucy.memory.search.english import STOP_WORDS
from lucy.store.rows import Change, Digest
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.erasure import Row


def digests_over(store: AgentStore, rows: Collection[Row]) -> list[tuple[Digest, list[Row]]]:
    """Each digest of a time in which any of the messages was said, with those messages."""
    said = sorted((row for row in rows if row.kind == "message"), key=lambda row: row.time)
    times = [row.moment for row in said]
    return [
        (digest, covered)
        for digest in (store.digests.all() if said else ())
        if (covered := said[bisect_left(times, digest.since) : bisect_left(times, digest.until)])
    ]


def carried_into_core(history: Sequence[Change], erased: Mapping[int, Row]) -> set[str]:
    """The clauses that tidying wrote from the erased records, and their later forms."""
    brought: dict[str, set[str]] = {}  # each clause, with the words that came from the record
    for edit in edits_in(history) if any(cited_by(one) in erased for one in history) else ():
        gone = [clause.key for line in edit.removed for clause in clauses_of(line)]
        for clause in edit.new_clauses():
            said = set(words(clause.text))
            if source := erased.get(cited_by(edit.change) or 0):
                new = said.intersection(words(source.text)).difference(*map(words, gone))
                if new - STOP_WORDS or said <= new:
                    brought[clause.key] = new
            elif earlier := [brought[key] for key in gone if brought.get(key, {""}) <= said]:
                brought[clause.key] = earlier[0]
    return set(brought)


def tidied_sentences(history: Sequence[Change]) -> dict[str, str | None]:
    """Each sentence that tidying wrote, with the one that it mended, if any."""
    found: dict[str, str | None] = {}
    for edit in edits_in(history):
        if cited_by(edit.change):
            before, after = (sentences("\n".join(lines)) for lines in (edit.removed, edit.added))
            mended = next((one for one in before if one not in after), None)
            found |= {one: mended for one in after if one not in before}
    return found
